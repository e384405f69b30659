#if Benchmarks
import ZoneLog

/// ZoneLog's side of the other suites with no baseline beside it, for a profiler to watch.
enum ProfileSuite {
    static func run(_ session: Session) async throws {
        let settings = session.settings
        func report(_ name: String, count: Int, _ work: () async throws -> Void) async throws {
            session.report.add(name, Double(count) / (try await seconds(work)), unit: "events/s")
        }
        let ours = try await ZoneLogSide(at: session.url("one"))
        var workload = Workload(events: settings.events, records: settings.records)
        let batches = [workload.chats()] + workload.nextBatches(count: settings.events)
        let shares = workload.extraEvents(count: settings.events / 10).shares(for: 64)
        let lone = workload.extraEvents(count: settings.events / 200)
        let many = try await ZoneLogSide(at: session.url("many"), zoneCount: settings.zones)
        var spread = Workload(events: settings.events / 5, records: settings.records / 5, zones: settings.zones)
        try await many.write(shares: spread.chats().shares(for: Workload.batchSize))
        let spreadShares = spread.nextBatches(count: settings.events).flatMap(\.self).shares(for: Workload.batchSize)

        try await report("batch-write", count: settings.events) { try await ours.write(batches: batches) }
        try await report("playback", count: 20 * settings.events) { for _ in 0..<20 { _ = try await ours.playBack() } }
        try await report("bootstrap", count: 40 * ours.changes().count) { for _ in 0..<40 { _ = try ours.changes() } }
        try await report("concurrent-write", count: shares.joined().count) { try await ours.write(shares: shares) }
        try await report("single-write", count: lone.count) { try await ours.write(shares: [lone]) }
        try await report("zones-write", count: spreadShares.joined().count) {
            try await many.write(shares: spreadShares)
        }
        // Or freeing them would fall within one of the above.
        withExtendedLifetime((batches, shares, lone)) {}
    }
}
#endif
