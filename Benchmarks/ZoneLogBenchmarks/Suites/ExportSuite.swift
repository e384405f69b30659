#if Benchmarks
import Foundation
import ZoneLog

/// Exports a history to a file and replays it, at one size and at ten times the events and records.
enum ExportSuite {
    private struct Run {
        let writeRate: Double
        let exportRate: Double
        let replayRate: Double
        let exportHeap: Double
        let replayHeap: Double
    }

    static func run(_ session: Session) async throws {
        let (events, records) = (session.settings.events, session.settings.records)
        let small = try await measure(events: events / 10, records: records / 10, in: session)
        let large = try await measure(events: events, records: records, in: session)
        session.report.add(
            "replay/batch-write", large.replayRate, large.writeRate, unit: "events/s", target: .atLeast(1))
        session.report.add("export/10x", large.exportRate, small.exportRate, unit: "events/s")
        session.report.add("replay/10x", large.replayRate, small.replayRate, unit: "events/s")
        session.report.add("export-memory/10x", large.exportHeap, small.exportHeap, unit: "B", target: .atMost(1.3))
        session.report.add("replay-memory/10x", large.replayHeap, small.replayHeap, unit: "B", target: .atMost(1.3))
    }

    private static func measure(events: Int, records: Int, in session: Session) async throws -> Run {
        var writeTime = 0.0
        let original = try await session.makeStore(events: events, records: records) { writeTime += $0 }
        let file = session.url("export-\(events)")
        try Data().write(to: file)
        let output = try FileHandle(forWritingTo: file)
        var exportHeap = HeapGauge()
        let exportTime = try await seconds {
            try original.store.export {
                exportHeap.sample()
                try output.write(contentsOf: $0)
            }
        }

        let (input, copy) = (try FileHandle(forReadingFrom: file), try Store(at: session.url("copy-\(events)")))
        var replayHeap = HeapGauge()
        let replayTime = try await seconds {
            try await copy.replay { progress in
                Status.show("replaying", done: progress.eventCount, of: events)
            } from: {
                replayHeap.sample()
                return try input.read(upToCount: 1 << 16)
            }
        }
        let replayed = try await ZoneLogSide(at: session.url("copy-\(events)"))
        try await requireAgreement("the replay", original.playBack(from: .thorough), replayed.playBack(from: .thorough))
        try requireAgreement("the replay's token", original.zones[0].currentToken(), replayed.zones[0].currentToken())
        return Run(
            writeRate: Double(events) / writeTime,
            exportRate: Double(events) / exportTime, replayRate: Double(events) / replayTime,
            exportHeap: Double(exportHeap.peak),
            replayHeap: Double(replayHeap.peak))
    }
}
#endif
