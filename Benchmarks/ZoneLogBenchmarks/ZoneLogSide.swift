#if Benchmarks
import Foundation
import ZoneLog

/// ZoneLog as a user has it: the public API, with default settings.
struct ZoneLogSide: Sendable {
    let store: Store
    let zones: [Zone]

    init(at directory: URL, zoneCount: Int = 1) async throws {
        store = try Store(at: directory)
        var zones: [Zone] = []
        for zone in 0..<zoneCount {
            zones.append(try await store.privateDatabase(for: "ann").createZone(named: Workload.zoneName(zone)))
        }
        self.zones = zones
    }

    /// One commit, of events in one zone.
    func write(_ batch: [Workload.Event]) async throws {
        try await zones[batch[0].zone].modify(batch.map(\.modification))
    }

    func write(batches: [[Workload.Event]]) async throws {
        for batch in batches { try await write(batch) }
        // What the writer put off would otherwise run in a baseline's turn.
        await store.settle()
    }

    /// A commit for each event, from a caller for each share, all at once.
    /// - Returns: The seconds that each took.
    @discardableResult func write(shares: [[Workload.Event]], withRequestIDs: Bool = false) async throws -> [Double] {
        let waits = try await timeEach(of: shares) { event in
            let options = ModifyOptions(requestID: withRequestIDs ? event.requestID : nil)
            try await zones[event.zone].modify([event.modification], options: options)
        }
        await store.settle()
        return waits
    }

    func playBack(from empty: Tally = Tally(), afterEachPage: () -> Void = {}) async throws -> Tally {
        var tally = empty
        for zone in zones {
            for try await page in zone.historyPages() {
                for event in page.events { tally.add(event.change) }
                withExtendedLifetime(page, afterEachPage)
            }
        }
        return tally
    }

    func changes(since start: ChangeToken? = nil, from empty: Tally = Tally()) throws -> Tally {
        var (tally, token) = (empty, start)
        while true {
            let page = try zones[0].changes(since: token)
            for change in page.changes { tally.add(change) }
            guard page.moreComing else { return tally }
            token = page.token
        }
    }
}
#endif
