#if Benchmarks
import CHeap
import Foundation
import ZoneLog

/// Plays a history back with none of it in the page cache, against reading the store's file from start to end.
enum ColdSuite {
    static func run(_ session: Session) async throws {
        let (events, runs) = (session.settings.events, session.settings.runs)
        let directory = session.url("zonelog-\(events)")
        let file = directory.appendingPathComponent("data.mdb")
        let written = try await session.makeStore(events: events, records: session.settings.records)
        let (expected, zone) = (try await written.playBack(), written.zones[0].id.name)
        var eventBytes = 0
        for try await page in written.zones[0].historyPages() {
            eventBytes += page.events.reduce(0) { $0 + ($1.change.record?.stored?.bytes.view.count ?? 0) }
        }
        written.store.close()

        var times: [[Double]] = [[], []]
        for run in 0..<runs {
            Status.show("cold-playback", done: run, of: runs)
            guard evict_from_page_cache(file.path) else {
                return Status.note("No cold-playback: this system or disk keeps the file in memory.")
            }
            var opened: Store?
            times[0].append(
                try await seconds {
                    let store = try Store(at: directory)
                    opened = store
                    var tally = Tally()
                    for try await page in store.privateDatabase(for: "ann").zone(named: zone).historyPages() {
                        for event in page.events { tally.add(event.change) }
                    }
                    try requireAgreement("cold playback", expected, tally)
                })
            opened?.close()
            _ = evict_from_page_cache(file.path)
            times[1].append(try await seconds { try readThrough(file) })
        }
        session.report.add(
            "cold-playback/read", Double(eventBytes) / times[0].median,
            try session.size(of: "zonelog-\(events)/data.mdb") / times[1].median, unit: "bytes/s",
            target: .atLeast(0.5))
    }

    private static func readThrough(_ file: URL) throws {
        let input = try FileHandle(forReadingFrom: file)
        var buffer = [UInt8](repeating: 0, count: 1 << 20)
        while read(input.fileDescriptor, &buffer, buffer.count) > 0 {}
        try input.close()
    }
}
#endif
