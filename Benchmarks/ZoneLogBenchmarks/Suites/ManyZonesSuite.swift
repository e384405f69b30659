#if Benchmarks
/// The same history, interleaved over many zones, as a server with many users has it.
enum ManyZonesSuite {
    static func run(_ session: Session) async throws {
        let settings = session.settings
        let zoneCount = min(settings.zones, settings.records / 4)
        let ours = try await ZoneLogSide(at: session.url("zonelog"), zoneCount: zoneCount)
        let sqlite = try SQLiteLog(at: session.url("sqlite"), zoneCount: zoneCount)
        var workload = Workload(events: settings.events, records: settings.records, zones: zoneCount)
        let chats = workload.chats()
        try await ours.write(shares: chats.shares(for: Workload.batchSize))
        try sqlite.write(chats)

        var rates = RateLog()
        while case let batches = workload.nextBatches(count: settings.sliceSize), !batches.isEmpty {
            Status.show("zones-write", done: rates.total, of: settings.events)
            let events = batches.flatMap(\.self)
            let shares = events.shares(for: Workload.batchSize)
            try await rates.time(
                count: events.count, { try await ours.write(shares: shares) },
                { for batch in batches { try sqlite.write(batch) } })
        }
        session.report.add(
            "zones-write/sqlite", rates.ours(), rates.median(1), unit: "events/s", target: .atLeast(2.5))
        try sqlite.database.checkpoint()
        session.report.add(
            "zones-disk/sqlite", try session.size(of: "zonelog/data.mdb"), try session.size(of: "sqlite"), unit: "B")

        try await requireAgreement(
            "the whole history", ours.playBack(from: .thorough), sqlite.playBack(from: .thorough))
        let playback = try await race(
            "zones-playback", runs: settings.runs, [{ try await ours.playBack() }, { try sqlite.playBack() }])
        session.report.addRates(
            "zones-playback/sqlite", count: playback.answer.count, playback.seconds, unit: "events/s", atLeast: 2)
    }
}
#endif
