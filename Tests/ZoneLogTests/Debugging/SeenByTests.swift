import Foundation
import Testing
import ZoneLogReplica

struct SeenByTests {
    @Test(arguments: seeds(count: 8, inFull: 30))
    func itIsWhatTheirDeviceHeld(seed: UInt64) async throws {
        let history = try await RandomHistory(seed: seed)
        let (zone, folder) = (history.zone, history.fixture.scratch.url.appending(path: "tablet"))
        let tablet = try Replica(at: folder, transport: StoreTransport(history.store, user: "bo"))
        var held: [(points: [Point], records: [Record])] = []
        for _ in 0..<40 {
            let shares = try zone.shares()
            switch history.random.int(0...9) {
            case 0...3:
                try? await history.share(history.random.chance(10) ? nil : history.random.pick(RandomHistory.names))
            case 4 where !shares.isEmpty: _ = try? await zone.remove("bo", from: history.random.pick(shares))
            case 5 where !shares.isEmpty: try await zone.stopSharing(history.random.pick(shares))
            default: break
            }
            let writes = history.random.chance(70)
            let count = history.past.count
            if writes { try await history.write(commits: 1) }
            try await tablet.sync()
            let theirs = try? history.store.sharedDatabase(for: "bo").zone(zone.id).currentToken()
            let points: [Point?] = [
                theirs.map(Point.token), history.past.count > count ? .token(try zone.currentToken()) : nil,
                .time(history.store.now),
            ]
            held.append((points.compactMap(\.self), try tablet.chats.records()))
            try await Task.sleep(for: .milliseconds(3))
        }
        #expect(held.contains { !$0.records.isEmpty })
        for (points, records) in held {
            for point in points {
                let seen = try await zone.recordPages(seenBy: "bo", at: point, limit: 2).all().joined()
                #expect(seen.sorted { $0.id < $1.id } == records, "\(point)")
            }
        }
        let report = try ReplicaReport(at: folder)
        for state in report.zones { #expect(try await report.differences(in: state, from: history.store).isEmpty) }
    }

    @Test func aQuietSharesTokenOutlastsCompaction() async throws {
        let history = try await RandomHistory(seed: 0)
        try await history.zone.modify(saving: [note("top"), note("root", parent: "top"), note("leaf", parent: "root")])
        try await history.share("root")
        let token = try history.store.sharedDatabase(for: "bo").zone(history.zone.id).currentToken()
        try await history.zone.save(note("private"))
        try await history.store.compact(before: .distantFuture)
        for point in [Point.token(token), .sequence(.max), .sequence(4)] {
            let seen = try await history.zone.recordPages(seenBy: "bo", at: point).all().joined()
            #expect(seen.map { [$0.id, $0.parent] } == [["root", nil], ["leaf", "root"]])
        }
        await expectError(.invalidArguments) { try history.zone.recordPages(seenBy: "cy", at: .token(token)) }
    }
}
