#if Benchmarks
import ZoneLog

/// The same records under histories of one to ten times the length.
enum ScalingSuite {
    static func run(_ session: Session) async throws {
        let settings = session.settings
        var histories: [(length: Int, side: ZoneLogSide)] = []
        for length in [1, 2, 5, 10].map({ settings.events / 10 * $0 }) {
            histories.append((length, try await session.makeStore(events: length, records: settings.records / 10)))
        }
        /// Each history must give the same answer.
        func medians(_ name: String, repeats: Int = 1, _ read: @escaping (Int, ZoneLogSide) async throws -> Int)
            async throws -> [Double]
        {
            let contenders = histories.map { history in
                {
                    var sum = 0
                    for _ in 0..<repeats { sum += try await read(history.length, history.side) }
                    return sum
                }
            }
            return try await race(name, runs: 2 * settings.runs, contenders).seconds.map { $0 / Double(repeats) }
        }

        let token = try await medians("token-now", repeats: 10_000) { try $1.zones[0].currentToken().head - $0 }
        let firstScreen = try await medians("first screen", repeats: 50) { _, side in
            let zone = side.zones[0]
            return min(40, try zone.backfill(before: zone.currentToken(), limit: 50).records.count)
        }
        let bootstrap = try await medians("bootstrap") { try $1.changes().count }
        let playback = try await medians("playback") { try await $1.playBack().count - $0 }
        var peaks: [Double] = []
        for history in histories {
            var heap = HeapGauge()
            _ = try await history.side.playBack { heap.sample() }
            peaks.append(Double(heap.peak))
        }

        session.report.add("token-now/10x", token[3], token[0], unit: "s", target: .atMost(1.3))
        session.report.add("bootstrap/10x", bootstrap[3], bootstrap[0], unit: "s", target: .atMost(2))
        session.report.add("memory/10x", peaks[3], peaks[0], unit: "B", target: .atMost(1.3))
        guard let file = settings.chart else { return }
        let chart = WaitChart(
            recordCount: settings.records / 10, lengths: histories.map(\.length),
            lines: [
                ("Full playback", playback), ("Changes", bootstrap), ("Token at now, and the newest 50", firstScreen),
            ])
        try chart.svg.write(to: file, atomically: true, encoding: .utf8)
    }
}

extension Session {
    /// A store of one zone, with a history of exactly this length.
    /// - Parameter timed: Told the seconds that each write took.
    func makeStore(events: Int, records: Int, suffix: String = "", timed: (Double) -> Void = { _ in }) async throws
        -> ZoneLogSide
    {
        let side = try await ZoneLogSide(at: url("zonelog-\(events)" + suffix))
        var workload = Workload(events: events, records: records)
        var batches = workload.chats().shares(for: 1 + records / 250 / Workload.batchSize)
        while !batches.isEmpty {
            Status.show("writing \(events) events", done: try side.zones[0].currentToken().head, of: events)
            timed(try await seconds { try await side.write(batches: batches) })
            batches = workload.nextBatches(count: settings.sliceSize)
        }
        return side
    }
}
#endif
