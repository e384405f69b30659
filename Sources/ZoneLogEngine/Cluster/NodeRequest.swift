import ZoneLogBytes

/// One request to a node. However many reads it makes, the node asks its cluster once.
package final class NodeRequest: Sendable {
    /// Without one, each read is a request of its own.
    package static let current: TaskLocal<NodeRequest?> = TaskLocal(wrappedValue: nil)
    static var inHand: NodeRequest { current.get() ?? NodeRequest() }

    private let start: ContinuousClock.Instant = .now
    private let failure: Locked<(any Error)?> = Locked(nil)

    package init() {}

    /// A request that the node could not catch up for may have been let in by a credential that has been revoked. So it
    /// gets no second chance, to read or to write.
    func requireNoFailure() throws {
        if let failure = failure.withLock({ $0 }) { throw failure }
    }

    @discardableResult
    func reach(_ commits: Reach, on node: any ClusterNode) throws -> Int {
        try requireNoFailure()
        do { return try node.reach(commits, asOf: start) } catch {
            failure.withLock { $0 = error }
            throw error
        }
    }

    /// - Parameter isSafe: As `ifBehind` of `Engine.read`.
    func read<Output>(on node: any ClusterNode, ifBehind isSafe: ((Output) -> Bool)?, _ read: () throws -> Output)
        throws -> Output
    {
        let applied: Int
        do { applied = try reach(.acknowledged, on: node) } catch {
            guard let isSafe, let output = try? read(), isSafe(output) else { throw error }
            return output
        }
        do { return try read() } catch let error as ZoneLogError where error.code != .limitExceeded {
            // The caller may have a token or a name from a node that is a moment ahead, and would give up on a refusal.
            guard try reach(.shown, on: node) > applied else { throw error }
            return try read()
        }
    }
}
