import Foundation
import ZoneLog
import ZoneLogBytes

/// One process's part in a cluster. It joins the other pieces, and is what the engine calls.
final class Node: ClusterNode {
    private struct Running {
        let copy: NodeCopy
        let housekeeping: Housekeeping
        var task: Task<Void, Never>?
    }

    let log: PostgresLog
    let assets: any AssetStorage
    let notes: any SharedNotes

    private let id: UInt64 = .random(in: 0...UInt64.max)
    private let clusterID: UInt64
    private let cluster: Cluster
    private let primary: Primary
    private let bucket: Bucket
    private let standing: Standing
    private let headCheck: HeadCheck
    private let leases: Leases
    private let running: Locked<Running?> = Locked(nil)

    init(of row: ClusterRow, at primary: Primary, bucket: Bucket, cluster: Cluster) {
        (clusterID, self.cluster, self.primary, self.bucket) = (row.id, cluster, primary, bucket)
        standing = Standing(report: cluster.report)
        log = PostgresLog(of: row.id, for: id, at: primary, standing: standing)
        assets = AssetObjects(bucket: bucket, report: cluster.report)
        notes = ClusterNotes(secret: row.secret, at: primary, standing: standing)
        headCheck = HeadCheck(of: primary, standing: standing)
        leases = Leases(for: id, at: primary, standing: standing)
    }

    /// Returns once the copy has caught up.
    func start(with copy: NodeCopy) throws {
        let follower = Follower(of: clusterID, for: id, into: copy, from: primary, and: bucket, standing: standing)
        try follower.catchUp()
        let housekeeping = Housekeeping(
            of: clusterID, copy: copy, primary: primary, bucket: bucket, standing: standing,
            snapshotBytes: cluster.snapshotBytes)
        running.withLock { running in
            running = Running(copy: copy, housekeeping: housekeeping)
            guard cluster.doesUpkeep else { return }
            running?.task = Task.detached(executorPreference: Lanes()["upkeep"]) { [leases] in
                try? await Lanes.blocking(copy.removeUnfinishedSnapshot)
                await leases.runAlone(as: "upkeep") { await housekeeping.run() }
            }
        }
        Thread.detachNewThread {
            Thread.current.name = "zonelog-follow"
            follower.run()
        }
    }

    var progress: (applied: Int, lag: Int) { standing.progress }

    func reach(_ commits: Reach, asOf time: ContinuousClock.Instant) throws -> Int {
        guard let copy = running.withLock({ $0?.copy }) else { throw ZoneLogError.behind }
        return try standing.wait(
            for: headCheck.head(asOf: commits == .shown ? time : time - HeadCheck.window, for: copy))
    }

    func endTurn() {
        if let group = try? running.withLock({ $0?.copy })?.place().group { standing.note(applied: group) }
        standing.promise(0)
        log.awaitWindow()
    }

    func runAlone(as job: String, _ work: @escaping @Sendable () async -> Void) async {
        await leases.runAlone(as: job, work)
    }

    func finishErasures(ofOthersToo: Bool) async throws {
        guard ofOthersToo || log.hasErased.withLock({ $0 }) else { return }
        try await running.withLock { $0?.housekeeping }?.tend()
    }

    func close() {
        standing.close()
        running.withLock { $0?.task }?.cancel()
    }
}
