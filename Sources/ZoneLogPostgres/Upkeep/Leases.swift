import ZoneLog
import ZoneLogBytes

/// Lets one node at a time have each job. A lease runs out by PostgreSQL's clock, and its holder stops well before that.
final class Leases: Sendable {
    private let node: UInt64
    private let standing: Standing
    private let session: Locked<Session>

    private static var seconds: Int { 8 }
    private static var renewal: Duration { .seconds(1) }

    init(for node: UInt64, at primary: Primary, standing: Standing) {
        (self.node, self.standing, session) = (node, standing, Locked(Session(primary)))
    }

    /// As `ClusterNode.runAlone`.
    func runAlone(as job: String, _ work: @escaping @Sendable () async -> Void) async {
        repeat {
            guard await claim(job) == true else { continue }
            let hasEnded = await withTaskGroup { group in
                group.addTask {
                    await work()
                    return true
                }
                group.addTask {
                    await self.keep(job)
                    return false
                }
                defer { group.cancelAll() }
                return await group.next() == true
            }
            guard hasEnded || Task.isCancelled else { continue }
            _ = await run("DELETE FROM zonelog_leases WHERE job = $1 AND node = $2", job)
            return
        } while (try? await Task.sleep(for: Self.renewal)) != nil
    }

    /// Returns once the lease is another's, or might soon be.
    private func keep(_ job: String) async {
        var renewed = ContinuousClock.now
        while .now - renewed < .seconds(Self.seconds) / 2, (try? await Task.sleep(for: Self.renewal)) != nil {
            let start = ContinuousClock.now
            guard let isHeld = await claim(job) else { continue }
            guard isHeld else { return }
            renewed = start
        }
    }

    private func claim(_ job: String) async -> Bool? {
        await run(
            """
            INSERT INTO zonelog_leases AS l VALUES ($1, $2, now() + interval '\(Self.seconds) seconds')
            ON CONFLICT (job) DO UPDATE SET node = $2, until = excluded.until WHERE l.node = $2 OR l.until < now()
            """, job
        ).map { $0 == "INSERT 0 1" }
    }

    /// - Returns: The statement's tag, or nil if PostgreSQL could not be asked.
    private func run(_ sql: String, _ job: String) async -> String? {
        try? await Lanes.blocking { [self] in
            try standing.requireSound()
            return try session.withLock { try $0.run(sql, .text(job), .bits(node)).tag }
        }
    }
}
