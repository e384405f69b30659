#if Benchmarks
import ZoneLogBytes

/// Writes one long history to ZoneLog and the baselines, reads it back each way, and then writes single records on top.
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
        try await suite.writeAndPlayBack()
        try await suite.catchUp()
        try await suite.writeConcurrently()
        try await suite.writeWithRequestIDs()
        try await suite.writeAlone()
        try await suite.readWhileWriting()
        try suite.sqlite.prepareForChanges()
        try requireAgreement(
            "the final state", suite.ours.changes(from: .thorough), suite.sqlite.changes(from: .thorough))
        try await requireAgreement(
            "the whole history", suite.ours.playBack(from: .thorough), suite.sqlite.playBack(from: .thorough))
    }

    private mutating func writeAndPlayBack() async throws {
        let rocks = try RocksLog(at: session.url("rocksdb"))
        try await writeInBatches(rocks)
        try await playBack(rocks)
    }

    private mutating func writeInBatches(_ rocks: RocksLog) async throws {
        let chats = workload.chats()
        for start in stride(from: 0, to: chats.count, by: Workload.batchSize) {
            let batch = Array(chats[start...].prefix(Workload.batchSize))
            try await writeEverywhere(batch)
            try rocks.write(batch)
        }
        var rates = RateLog()
        let sliceSize = session.settings.sliceSize
        while case let batches = workload.nextBatches(count: sliceSize), !batches.isEmpty {
            Status.show("batch-write", done: rates.total, of: session.settings.events)
            try await rates.time(
                count: batches.reduce(0) { $0 + $1.count },
                { [ours] in try await ours.write(batches: batches) },
                { [sqlite] in for batch in batches { try sqlite.write(batch) } },
                { for batch in batches { try rocks.write(batch) } })
            rocks.settle()
            try lmdb.write(batches.flatMap(\.self))
        }
        report.add("batch-write/sqlite", rates.ours(), rates.median(1), unit: "events/s", target: .atLeast(3.5))
        report.add("batch-write/rocksdb", rates.ours(), rates.median(2), unit: "events/s", target: .atLeast(2))

        try sqlite.database.checkpoint()
        report.add(
            "disk/sqlite", try session.size(of: "zonelog/data.mdb"), try session.size(of: "sqlite"), unit: "B",
            target: .atMost(1.05))
    }

    private func playBack(_ rocks: RocksLog) async throws {
        rocks.compact()
        try requireAgreement("RocksDB's history", sqlite.playBack(from: .thorough), rocks.playBack(from: .thorough))
        let expected = try sqlite.playBack()
        let playback = try await race(
            "playback", runs: runs,
            [
                { try await ours.playBack() }, { try sqlite.playBack() }, { try rocks.playBack() },
                { try lmdb.scan() == expected.count ? expected : Tally() },
            ])
        let rates = playback.seconds.map { Double(playback.answer.count) / $0 }
        report.add("playback/sqlite", rates[0], rates[1], unit: "events/s", target: .atLeast(5))
        report.add("playback/rocksdb", rates[0], rates[2], unit: "events/s", target: .atLeast(2.5))
        report.add("playback/lmdb", rates[0], rates[3], unit: "events/s", target: .atLeast(0.7))

        try sqlite.prepareForChanges()
        let bootstrap = try await race("bootstrap", runs: runs, [{ try ours.changes() }, { try sqlite.changes() }])
        report.addRates(
            "bootstrap/sqlite", count: bootstrap.answer.count, bootstrap.seconds, unit: "records/s", atLeast: 3)
    }

    private mutating func catchUp() async throws {
        let (token, position) = (try ours.zones[0].currentToken(), sqlite.head)
        try await writeEverywhere(workload.extraEvents(count: 100))
        try sqlite.prepareForChanges()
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

    /// Enough for 64 callers to write one record at a time.
    private mutating func nextShares() -> [[Workload.Event]] {
        workload.extraEvents(count: max(128, min(6_400, session.settings.events / 100))).shares(for: 64)
    }

    private mutating func writeConcurrently() async throws {
        let grouped = GroupCommit(sqlite)
        var (rates, waits): (RateLog, [[Double]]) = (RateLog(), [[], []])
        for run in 0..<runs {
            Status.show("concurrent-write", done: run, of: runs)
            let shares = nextShares()
            try await rates.time(
                count: shares.joined().count, { [ours] in waits[0] += try await ours.write(shares: shares) },
                { waits[1] += try await timeEach(of: shares) { try await grouped.write($0) } })
        }
        report.add("concurrent-write/sqlite", rates.ours(), rates.median(1), unit: "writes/s", target: .atLeast(1.5))
        reportWaits("concurrent", waits)
    }

    private mutating func writeWithRequestIDs() async throws {
        var rates = [RateLog(), RateLog()]
        for run in 0..<2 * runs {
            Status.show("request-id-write", done: run, of: 2 * runs)
            let shares = nextShares()
            try await rates[run % 2].time(
                count: shares.joined().count,
                { [ours] in try await ours.write(shares: shares, withRequestIDs: run % 2 == 0) })
            try sqlite.write(Array(shares.joined()))
        }
        report.add(
            "request-id-write/none", rates[0].median(0), rates[1].median(0), unit: "writes/s", target: .atLeast(0.8))
    }

    private mutating func writeAlone() async throws {
        var (rates, waits): (RateLog, [[Double]]) = (RateLog(), [[], []])
        for run in 0..<3 * runs {
            Status.show("single-write", done: run, of: 3 * runs)
            let events = workload.extraEvents(count: max(10, min(300, session.settings.events / 1_000)))
            try await rates.time(
                count: events.count, { [ours] in waits[0] += try await ours.write(shares: [events]) },
                { [lmdb] in for event in events { try lmdb.write([event]) } },
                { [sqlite] in for event in events { waits[1].append(try await seconds { try sqlite.write([event]) }) } }
            )
        }
        report.add("single-write/lmdb", rates.ours(), rates.median(1), unit: "writes/s", target: .atLeast(0.6))
        report.add("single-write/sqlite", rates.ours(), rates.median(2), unit: "writes/s")
        reportWaits("single", waits)
    }

    /// Plays the history back on an idle store, and again while batches are being written to it.
    private mutating func readWhileWriting() async throws {
        var rates: [[Double]] = [[], []]
        for run in 0..<runs {
            Status.show("read-while-writing", done: run, of: runs)
            let batches = workload.extraBatches(count: session.settings.sliceSize)
            let isWriting = Locked(true)
            func rate() async throws -> Double {
                var count = 0
                let time = try await seconds { [ours] in
                    repeat { count += try await ours.playBack().count } while isWriting.withLock({ $0 })
                }
                return Double(count) / time
            }
            let writing = Task { [ours] in
                defer { isWriting.withLock { $0 = false } }
                try await ours.write(batches: batches)
            }
            rates[0].append(try await rate())
            try await writing.value
            rates[1].append(try await rate())
            try sqlite.write(batches.flatMap(\.self))
        }
        report.add("read-while-writing/idle", rates[0].median, rates[1].median, unit: "events/s")
    }

    private func reportWaits(_ name: String, _ waits: [[Double]]) {
        report.add("\(name)-median/sqlite", waits[0].median, waits[1].median, unit: "s")
        report.add("\(name)-p99/sqlite", waits[0].percentile99, waits[1].percentile99, unit: "s")
    }

    private func writeEverywhere(_ batch: [Workload.Event]) async throws {
        try await ours.write(batch)
        try sqlite.write(batch)
        try lmdb.write(batch)
    }
}
#endif
