import ZoneLog
import ZoneLogBytes

/// Asks PostgreSQL for the log's head on behalf of readers, who share each answer.
final class HeadCheck: Sendable {
    /// No writer is answered sooner than this after its commit. So a head that was read this long before a request arrived
    /// has every write that the request's sender can know of. The wait mostly passes during the writer's own sync.
    static var window: Duration { .milliseconds(1) }
    /// A primary that has been replaced still answers reads, but cannot commit. No failover is quicker than this.
    private static var proofLifetime: Duration { .seconds(1) }

    private let session: Locked<Session>
    private let latest: Locked<(asked: ContinuousClock.Instant, head: Int)?> = Locked(nil)
    private let standing: Standing

    init(of primary: Primary, standing: Standing) {
        (session, self.standing) = (Locked(Session(primary)), standing)
    }

    /// The head at that time or later.
    func head(asOf time: ContinuousClock.Instant, for copy: NodeCopy) throws -> Int {
        func known() throws -> Int? {
            try standing.requireSound()
            return latest.withLock { $0.flatMap { $0.asked >= time ? $0.head : nil } }
        }
        return try known()
            ?? session.withLock { session in
                if let head = try known() { return head }
                let (own, asked) = (try copy.place().end, ContinuousClock.now)
                standing.note(applied: own.group)
                do {
                    let isProven = session.lastProof.map { asked - $0 < Self.proofLifetime } ?? false
                    var head = try isProven ? LogTable(session: session).head() : nil
                    // Reading may have made a new connection.
                    if session.lastProof == nil { head = nil }
                    let found = try head ?? session.fenced(LogTable(session: session).head)
                    guard found.group > own.group || found == own else { throw ZoneLogError.behind }
                    latest.withLock { $0 = (asked, found.group) }
                    return found.group
                } catch {
                    throw standing.fail(error)
                }
            }
    }
}
