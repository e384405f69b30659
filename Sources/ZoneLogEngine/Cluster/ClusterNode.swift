import Foundation
import ZoneLogState
import ZoneLogStorage

/// What the engine and the web layers need of a cluster, beside its `CommitLog`.
package protocol ClusterNode: Sendable {
    var assets: any AssetStorage { get }
    var notes: any SharedNotes { get }
    /// The last group that the copy has, and how many more the log is known to have.
    var progress: (applied: Int, lag: Int) { get }

    /// Blocks, briefly, until the copy has the commits that were in that state at that time.
    /// - Returns: The last group that it has.
    /// - Throws: `serviceUnavailable`.
    @discardableResult func reach(_ commits: Reach, asOf time: ContinuousClock.Instant) throws -> Int
    /// Called on the writer thread after a transaction that used the log, and before any of its callers is answered.
    func endTurn()
    /// Runs `work` whenever this node is the one to, until it ends by itself or the task is cancelled.
    func runAlone(as job: String, _ work: @escaping @Sendable () async -> Void) async
    func close()
}

package typealias AssetStorage = RemoteBlobs

package enum Reach: Sendable {
    /// Those whose writer has been answered.
    case acknowledged
    /// Also those that any node may have shown a reader, which costs more to learn.
    case shown
}

/// What nodes tell each other outside the log. A failover may lose the latest. Its calls block.
package protocol SharedNotes: Sendable {
    /// Makes a text, safe in a URL, that only the cluster's nodes can read or could have made.
    func seal(_ bytes: ByteString) -> String
    func unseal(_ text: String) -> Data?

    /// A note goes after an hour without use, or when its owner has more than `limit` newer ones.
    func add(_ value: ByteString, as key: UInt64, of owner: String, keeping limit: Int) throws
    func has(_ key: UInt64) throws -> Bool
    /// Makes the caller its only holder.
    func take(_ key: UInt64) throws -> (value: Data, hold: Int)?
    /// - Returns: False, and changes nothing, if another caller has taken it since.
    func put(_ value: ByteString, as key: UInt64, hold: Int) throws -> Bool
}

extension Store {
    package var node: (any ClusterNode)? { engine.node }
    package var isNode: Bool { engine.node != nil }
    package var isCopyWithoutCluster: Bool { get throws { try !isNode && engine.state.read { try $0.mark() } != nil } }

    /// As `ClusterNode.reach`. An ordinary store always has every commit.
    package func reach(_ commits: Reach) throws {
        if let node { try NodeRequest.inHand.reach(commits, on: node) }
    }

    /// As `ClusterNode.runAlone`. An ordinary store just runs it.
    package func onOneNode(as job: String, _ work: @escaping @Sendable () async -> Void) async {
        if let node { await node.runAlone(as: job, work) } else { await work() }
    }
}
