import Foundation
import ZoneLog
import ZoneLogBytes

/// Takes snapshots, trims the log, takes erased data out of both, and collects assets. One node does it for all, but two at
/// once would do no harm.
final class Housekeeping: Sendable {
    private let cluster: UInt64
    private let copy: NodeCopy
    private let bucket: Bucket
    private let standing: Standing
    private let session: Locked<Session>
    private let snapshotBytes: Int?

    /// For the other nodes to read the rows that are about to go. One that has not has to rebuild.
    private static var grace: Duration { .seconds(2) }

    init(of cluster: UInt64, copy: NodeCopy, primary: Primary, bucket: Bucket, standing: Standing, snapshotBytes: Int?)
    {
        (self.cluster, self.copy, self.bucket, self.standing) = (cluster, copy, bucket, standing)
        (session, self.snapshotBytes) = (Locked(Session(primary)), snapshotBytes)
    }

    /// Until the task is cancelled.
    func run() async {
        var (pause, lastProblem) = (Duration.zero, "")
        var (nextCheck, nextCollection) = (ContinuousClock.now, ContinuousClock.now)
        while (try? await Task.sleep(for: max(pause, .seconds(1)))) != nil {
            guard !standing.isFailing else { continue }
            do {
                // First, as the rest may fail for as long as the snapshot is lost.
                if .now >= nextCheck {
                    nextCheck = .now + .seconds(60)
                    try await replaceSnapshotIfLost()
                }
                // However much users write or purge, this takes a tenth of the time at most.
                pause = try await tend() * 9
                if .now >= nextCollection {
                    try await collect()
                    nextCollection = .now + .seconds(3_600)
                }
                lastProblem = ""
            } catch {
                guard !Task.isCancelled, !standing.isClosed else { return }
                if exchange(&lastProblem, with: "\(error)") != "\(error)" {
                    standing.report("The cluster's upkeep failed, and will be tried again: \(error)")
                }
                pause = .seconds(5)
            }
        }
    }

    /// Does whatever the log's growth, or an erasure, calls for.
    /// - Returns: How long it was at work.
    @discardableResult
    func tend() async throws -> Duration {
        let (row, total, erased) = try await asking { [cluster] session in
            let growth = try LogTable(session: session).growth()
            return (try ClusterRow(in: session, id: cluster), growth.total, growth.erased)
        }
        let (growth, start) = (total - row.snapshot.total, ContinuousClock.now)
        let isDue =
            growth >= snapshotBytes ?? max(64 << 20, row.snapshot.file.size / 4)
            || growth > 0 && row.snapshotAge > 86_400
        var latest = row.snapshot
        if isDue || erased > latest.end.group { latest = try await takeSnapshot(having: erased, after: latest) }
        guard erased > row.scrubbed else { return .now - start }
        guard erased <= latest.end.group else { throw ZoneLogError.behind }
        try await Task.sleep(for: Self.grace)
        try await copy.collectAssets()
        try await asking { [self, latest] session in
            try latest.removeOthers(from: bucket)
            try LogTable(session: session).scrub(upTo: latest.end.group, of: cluster)
        }
        return .now - start - Self.grace
    }

    private func takeSnapshot(having group: Int, after last: Snapshot) async throws -> Snapshot {
        try await asking { [self] session in
            _ = try standing.wait(for: group)
            try ClusterRow.record(Snapshot.upload(copy, to: bucket), in: session)
            let latest = try session.fenced { try ClusterRow(in: session, id: cluster) }.snapshot
            try latest.removeOthers(from: bucket)
            // The rows since the one before stay, so that a node that is a little behind need not rebuild.
            try LogTable(session: session).trim(before: last.end.group)
            return latest
        }
    }

    /// Otherwise nothing would show it until a node needed one.
    private func replaceSnapshotIfLost() async throws {
        try await asking { [self] session in
            let latest = try ClusterRow(in: session, id: cluster).snapshot
            guard try !latest.exists(in: bucket) else { return }
            standing.report("The cluster's snapshot is missing from \(bucket.name). Another is being taken.")
            _ = try standing.wait(for: latest.end.group)
            try ClusterRow.record(Snapshot.upload(copy, to: bucket), replacing: latest, in: session)
        }
    }

    private func collect() async throws {
        try await copy.collectAssets()
        try await asking { try ClusterNotes.removeExpired(in: $0) }
    }

    private func asking<Output: Sendable>(_ work: @escaping @Sendable (Session) throws -> Output) async throws -> Output
    {
        try await Lanes.blocking { [session] in try session.withLock { try work($0) } }
    }
}
