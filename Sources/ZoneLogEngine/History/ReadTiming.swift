/// How long one way of reading some zones took.
public struct ReadTiming: Sendable {
    /// `token` is the token at now and the newest 50 records, and `changes` a whole fetch without a token. `backfill` is every
    /// record from the newest back, `playback` every event, and `snapshot` the records at the middle of the history.
    public let name: String
    /// The events or records that it read.
    public let eventCount: Int
    /// Of its second run.
    public let duration: Duration

    /// Times each way in, over all these zones. It writes nothing.
    public static func ofReading(_ zones: [Zone]) async throws -> [ReadTiming] {
        let ways: [(String, (Zone) async throws -> Int)] = [
            (
                "token",
                {
                    try $0.backfill(before: $0.currentToken(), limit: min(50, $0.engine.limits.pageRecords)).records
                        .count
                }
            ),
            ("changes", { try await $0.changePages().reduce(0) { $0 + $1.changes.count } }),
            ("backfill", { try await $0.backfillPages(before: $0.currentToken()).reduce(0) { $0 + $1.records.count } }),
            ("playback", { try await $0.historyPages().reduce(0) { $0 + $1.events.count } }),
            (
                "snapshot",
                { zone in
                    let middle = try (zone.earliestToken().head + zone.currentToken().head) / 2
                    return try await zone.snapshot(at: .sequence(middle)).recordPages().reduce(0) { $0 + $1.count }
                }
            ),
        ]
        var timings: [ReadTiming] = []
        for (name, read) in ways {
            // A first read also loads pages and the write buffer's index, which a running server has done long before.
            for zone in zones { _ = try await read(zone) }
            let start = ContinuousClock.now
            var count = 0
            for zone in zones { count += try await read(zone) }
            timings.append(ReadTiming(name: name, eventCount: count, duration: .now - start))
        }
        return timings
    }
}
