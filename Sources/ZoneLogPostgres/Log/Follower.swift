import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// Applies what other nodes add to the log, and rebuilds a copy that cannot follow it. It is for one thread at a time.
final class Follower: @unchecked Sendable {
    private let (cluster, node): (UInt64, UInt64)
    private let copy: NodeCopy
    private let bucket: Bucket
    private let standing: Standing
    private let session: Session

    /// Notifications can be lost, as behind a pooler.
    private static var pollInterval: Duration { .seconds(1) }

    init(
        of cluster: UInt64, for node: UInt64, into copy: NodeCopy, from primary: Primary, and bucket: Bucket,
        standing: Standing
    ) {
        (self.cluster, self.node, self.copy, self.bucket, self.standing) = (cluster, node, copy, bucket, standing)
        session = Session(primary, greeting: "LISTEN \(LogTable.channel)")
    }

    /// Until the node closes.
    func run() {
        var nextPoll = ContinuousClock.now + Self.pollInterval
        while !standing.isClosed {
            do {
                let isDue = standing.isFailing || .now >= nextPoll
                let heard = try session.notifications(
                    waiting: isDue ? .zero : nextPoll - .now, orFor: standing.followersPipe)
                let announced = heard.compactMap(Announcement.init).filter { $0.node != node }.map(\.end).max {
                    $0.group < $1.group
                }
                if isDue {
                    try catchUp()
                    nextPoll = .now + Self.pollInterval
                } else if announced?.group ?? 0 > standing.progress.applied || standing.needsFollower,
                    try !follow(announced)
                {
                    nextPoll = .now
                }
            } catch {
                if (error as? ZoneLogError)?.code == .storeClosed { return }
                standing.fail(error)
                usleep(error is Outage ? 100_000 : 1_000_000)
            }
        }
    }

    /// Returns once the copy has all that the log had, on a server that has shown itself to be the primary.
    func catchUp() throws {
        let table = LogTable(session: session)
        while !standing.isClosed {
            let own = try copy.place()
            let (row, head, stretch) = try session.fenced {
                try (ClusterRow(in: session, id: cluster), table.head(), table.stretch(after: own.group))
            }
            standing.note(head: head.group)
            standing.note(applied: own.group)
            if own.end == head && own.mark != nil { break }
            if try own.mark != nil && stretch.end != nil && apply(stretch) {
                if standing.progress.applied >= head.group { break }
            } else if try copy.place() == own {
                try rebuild(from: row.snapshot, replacing: own)
            }
        }
        standing.noteSound()
    }

    /// The quick way, which needs no fence if a writer has vouched for the last row.
    /// - Returns: False if there is more to it.
    private func follow(_ announced: LogEnd?) throws -> Bool {
        let (table, own) = (LogTable(session: session), try copy.place())
        standing.note(applied: own.group)
        var stretch = try announced.map { try table.stretch(after: own.group, upTo: $0.group) }
        if try stretch?.end != announced || announced == nil {
            stretch = try session.fenced { try table.stretch(after: own.group) }
        }
        guard let stretch, let end = try stretch.end else { return !standing.needsFollower }
        standing.note(head: max(end.group, announced?.group ?? 0))
        return try apply(stretch) && !standing.needsFollower
    }

    /// - Returns: False if it does not follow from the copy.
    private func apply(_ stretch: LogTable.Stretch) throws -> Bool {
        var reached: LogEnd?
        // The writer may have applied some of it meanwhile.
        try copy.follow { place, apply in
            reached = try stretch.apply(after: place.end, apply)
            return reached == place.end ? nil : reached?.mark(in: cluster)
        }
        if let reached { standing.note(applied: reached.group) }
        return reached != nil
    }

    private func rebuild(from snapshot: Snapshot, replacing own: LogPlace) throws {
        if own.mark?.hash ?? 0 != 0 {
            let finding =
                own.group < snapshot.end.group
                ? "The log no longer reaches back to this node's copy"
                : "This node's copy has commits that the log lacks, as when PostgreSQL has lost some"
            standing.report("\(finding). It is being rebuilt from the latest snapshot.")
            standing.fail(ZoneLogError.behind)
        }
        guard own.end != snapshot.end || own.mark == nil else {
            throw ZoneLogError(.storeDamaged, "The log in PostgreSQL does not follow from the latest snapshot.")
        }
        try copy.replaceTables { file in
            do { try snapshot.download(from: bucket, to: file) } catch {
                // It may have given way to a newer one.
                guard try ClusterRow(in: session, id: cluster).snapshot.name != snapshot.name else { throw error }
                return nil
            }
            return LogPlace(group: snapshot.end.group, mark: snapshot.end.mark(in: cluster))
        }
        standing.startAgain(at: try copy.place().group)
    }
}
