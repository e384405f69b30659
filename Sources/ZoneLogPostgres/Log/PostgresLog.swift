import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// The writer's side of the log. One transaction of the writer thread is one of PostgreSQL, and one row.
final class PostgresLog: CommitLog {
    private struct Turn {
        let session: Session
        var head: LogEnd = LogEnd(group: 0, hash: 0)
        var groups: ByteString = ByteString()
        var lastGroup: Int = 0
        var erases: Bool = false
        var began: ContinuousClock.Instant = .now
        var committed: ContinuousClock.Instant?
        var heartbeat: (any DispatchSourceTimer)?

        var table: LogTable { LogTable(session: session) }
    }

    /// Whether any of this process's commits has erased something.
    let hasErased: Locked<Bool> = Locked(false)

    private let (cluster, node): (UInt64, UInt64)
    private let standing: Standing
    private let turn: Locked<Turn>

    private static var settlingTime: Duration { .seconds(5) }
    /// A writer that is stuck, on its disk or in a validator, must not keep the others out for good.
    private static var longestTurn: Duration { .seconds(60) }

    init(of cluster: UInt64, for node: UInt64, at primary: Primary, standing: Standing) {
        (self.cluster, self.node, self.standing, turn) = (
            cluster, node, standing, Locked(Turn(session: Session(primary)))
        )
        // A large commit may take longer to apply than PostgreSQL lets a transaction be idle.
        let heartbeat = DispatchSource.makeTimerSource(queue: DispatchQueue(label: "ZoneLog heartbeat"))
        heartbeat.setEventHandler { [weak self] in
            self?.turn.withLock {
                if $0.session.isInTransaction && .now - $0.began < Self.longestTurn { $0.session.send("SELECT") }
            }
        }
        heartbeat.schedule(deadline: .now(), repeating: Session.idleLimit / .seconds(4))
        heartbeat.resume()
        turn.withLock { $0.heartbeat = heartbeat }
    }

    deinit {
        turn.withLock { $0.heartbeat?.cancel() }
    }

    func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) throws {
        try standing.requireSound()
        let (head, missed) = try failing {
            try turn.withLock { turn in
                (turn.head, turn.began) = (try turn.table.lock(for: cluster), .now)
                return (turn.head, try turn.head == place.end ? nil : turn.table.stretch(after: place.group))
            }
        }
        standing.note(head: head.group)
        guard let missed else { return }
        // Catching up from afar is the follower's job, as it keeps nobody waiting for the lock.
        guard try missed.end == head, try missed.apply(after: place.end, apply) == head else {
            throw standing.fail(ZoneLogError.behind)
        }
    }

    func append(_ group: CommitGroup) {
        let (encoded, erases) = (group.encoded, group.erases)
        turn.withLock { turn in
            if turn.groups.count == 0 { turn.groups = encoded } else { turn.groups.append(encoded) }
            (turn.lastGroup, turn.erases) = (group.number, turn.erases || erases)
        }
    }

    func commit() throws -> LogPlace.Mark? {
        defer { abort() }
        return try turn.withLock { turn in
            defer { turn.committed = .now }
            guard turn.groups.count > 0 else {
                // Its answers rest on what it read.
                try failing(turn.session.commitFence)
                return turn.head.mark(in: cluster)
            }
            let end = turn.groups.withView { turn.head.followed(by: $0, endingAt: turn.lastGroup) }
            try failing {
                guard try turn.table.insert(turn.groups, endingAt: end, erases: turn.erases, after: turn.head) else {
                    throw ZoneLogError.behind
                }
            }
            standing.promise(end.group)
            if turn.erases { hasErased.withLock { $0 = true } }
            do { try turn.session.commit(patience: LogTable.patience(forBytes: turn.groups.count)) } catch {
                try settle(end, after: error, in: turn.table)
            }
            // Within the transaction, it would hold a lock of the whole server's while the standby is waited for.
            turn.session.send("NOTIFY \(LogTable.channel), '\(Announcement(node: node, end: end).text)'")
            return end.mark(in: cluster)
        }
    }

    func abort() {
        turn.withLock { turn in
            if turn.session.isInTransaction { turn.session.rollBack() }
            (turn.groups, turn.erases) = (ByteString(), false)
        }
    }

    /// Lets `HeadCheck.window` pass since the last commit.
    func awaitWindow() {
        guard let committed = turn.withLock({ $0.committed.take() }) else { return }
        while case let left = committed + HeadCheck.window - .now, left > .zero {
            usleep(UInt32(left / .microseconds(1)) + 1)
        }
    }

    /// Returns if a commit that was not confirmed is in the log after all, and safe there.
    private func settle(_ end: LogEnd, after cause: any Error, in table: LogTable) throws {
        let deadline = ContinuousClock.now + Self.settlingTime
        var isKept: Bool?
        while .now < deadline, !standing.isClosed {
            do {
                // The lock is free only once the first try has ended, one way or the other.
                _ = try table.lock(for: cluster)
                let found = try table.has(end)
                try table.session.commitFence()
                isKept = found
                break
            } catch {
                table.session.rollBack()
                standing.fail(error)
                usleep(100_000)
            }
        }
        if isKept == true { return }
        guard isKept == nil else {
            throw ZoneLogError(.serviceUnavailable, "PostgreSQL did not keep the change. Try again.")
        }
        standing.fail(cause)
        throw ZoneLogError(.networkFailure, "\(cause)")
    }

    private func failing<Output>(_ work: () throws -> Output) throws -> Output {
        do { return try work() } catch let outage as Outage where outage.isLockTimeout {
            standing.report("A write was refused, as another node has kept the log locked for five seconds.")
            throw ZoneLogError(
                .serviceUnavailable, "Another node is keeping the cluster's log busy. Try again.", retryAfter: 1)
        } catch {
            throw standing.fail(error)
        }
    }
}

/// A writer's word that a row is in the log, and replicated.
struct Announcement {
    let node: UInt64
    let end: LogEnd

    var text: String { "\(node) \(end.group) \(end.hash)" }
}

extension Announcement {
    init?(_ text: String) {
        let numbers = text.split(separator: " ").compactMap { UInt64($0) }
        guard numbers.count == 3 else { return nil }
        self.init(node: numbers[0], end: LogEnd(group: Int(clamping: numbers[1]), hash: numbers[2]))
    }
}
