#if Benchmarks
/// Writes one long history to ZoneLog and both baselines, reads it back each way, and then writes single records on top.
struct OneZoneSuite {
    private let session: Session
    private let ours: ZoneLogSide
    private let sqlite: SQLiteLog
    private let lmdb: RawLMDB
    private var workload: Workload

    private var runs: Int { session.settings.runs }
    private var report: Report { session.report }

    static func run(_ session: Session) async throws {
        var suite = OneZoneSuite(
            session: session, ours: try await ZoneLogSide(at: session.url("zonelog")),
            sqlite: try SQLiteLog(at: session.url("sqlite")), lmdb: try RawLMDB(at: session.url("lmdb")),
            workload: Workload(events: session.settings.events, records: session.settings.records))
        try await suite.writeInBatches()
        try await suite.playBack()
        try await suite.catchUp()
        try await suite.writeConcurrently()
        try await suite.writeAlone()
        try requireAgreement(
            "the final state", suite.ours.changes(from: .thorough), suite.sqlite.changes(from: .thorough))
        try await requireAgreement(
            "the whole history", suite.ours.playBack(from: .thorough), suite.sqlite.playBack(from: .thorough))
    }

    private mutating func writeInBatches() async throws {
        let chats = workload.chats()
        for start in stride(from: 0, to: chats.count, by: Workload.batchSize) {
            try await writeEverywhere(Array(chats[start...].prefix(Workload.batchSize)))
        }
        var rates = RateLog()
        let sliceSize = session.settings.sliceSize
        while case let batches = workload.nextBatches(count: sliceSize), !batches.isEmpty {
            Status.show("batch-write", done: rates.total, of: session.settings.events)
            try await rates.time(
                count: batches.reduce(0) { $0 + $1.count },
                { [ours] in try await ours.write(batches: batches) },
                { [sqlite] in for batch in batches { try sqlite.write(batch) } })
            try lmdb.write(batches.flatMap(\.self))
        }
        report.add("batch-write/sqlite", rates.ours(), rates.median(1), unit: "events/s", target: .atLeast(1.2))
        try sqlite.database.checkpoint()
        report.add(
            "disk/sqlite", try session.size(of: "zonelog/data.mdb"), try session.size(of: "sqlite"), unit: "B",
            target: .atMost(1.15))
    }

    private func playBack() async throws {
        let expected = try sqlite.playBack()
        let playback = try await race(
            "playback", runs: runs,
            [
                { try await ours.playBack() }, { try sqlite.playBack() },
                { try lmdb.scan() == expected.count ? expected : Tally() },
            ])
        let rates = playback.seconds.map { Double(playback.answer.count) / $0 }
        report.add("playback/sqlite", rates[0], rates[1], unit: "events/s", target: .atLeast(2.5))
        report.add("playback/lmdb", rates[0], rates[2], unit: "events/s", target: .atLeast(0.7))

        let bootstrap = try await race("bootstrap", runs: runs, [{ try ours.changes() }, { try sqlite.changes() }])
        report.addRates(
            "bootstrap/sqlite", count: bootstrap.answer.count, bootstrap.seconds, unit: "records/s", atLeast: 2)
    }

    private mutating func catchUp() async throws {
        let (token, position) = (try ours.zones[0].currentToken(), sqlite.head)
        try await writeEverywhere(workload.extraEvents(count: 100))
        try sqlite.database.checkpoint()
        let fetches = max(50, session.settings.events / 200)
        func repeated(_ fetch: @escaping () throws -> Tally) -> () throws -> Tally {
            {
                for _ in 1..<fetches { _ = try fetch() }
                return try fetch()
            }
        }
        let times = try await race(
            "catch-up", runs: runs,
            [
                repeated { [ours] in try ours.changes(since: token) },
                repeated { [sqlite] in try sqlite.changes(since: position) },
            ])
        report.addRates("catch-up/sqlite", count: fetches, times.seconds, unit: "fetches/s", atLeast: 3)
    }

    private mutating func writeConcurrently() async throws {
        var rates = RateLog()
        for run in 0..<runs {
            Status.show("concurrent-write", done: run, of: runs)
            let events = workload.extraEvents(count: max(128, min(6_400, session.settings.events / 100)))
            let shares = events.shares(for: 64)
            try await rates.time(
                count: events.count, { [ours] in try await ours.write(shares: shares) },
                { [sqlite] in for event in events { try sqlite.write([event]) } })
        }
        report.add("concurrent-write/sqlite", rates.ours(), rates.median(1), unit: "writes/s", target: .atLeast(4))
    }

    private mutating func writeAlone() async throws {
        var rates = RateLog()
        for run in 0..<3 * runs {
            Status.show("single-write", done: run, of: 3 * runs)
            let events = workload.extraEvents(count: max(10, min(300, session.settings.events / 1_000)))
            try await rates.time(
                count: events.count, { [ours] in try await ours.write(shares: [events]) },
                { [lmdb] in for event in events { try lmdb.write([event]) } },
                { [sqlite] in for event in events { try sqlite.write([event]) } })
        }
        report.add("single-write/lmdb", rates.ours(), rates.median(1), unit: "writes/s", target: .atLeast(0.55))
        report.add("single-write/sqlite", rates.ours(), rates.median(2), unit: "writes/s")
    }

    private func writeEverywhere(_ batch: [Workload.Event]) async throws {
        try await ours.write(batch)
        try sqlite.write(batch)
        try lmdb.write(batch)
    }
}
#endif
