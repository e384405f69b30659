import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

/// What a node knows of its copy and the log. Its follower, its writer and its readers all add to it.
final class Standing: Sendable {
    private struct State {
        var applied: Int = 0
        var head: Int = 0
        /// The last group of a commit that this node's writer is in the middle of, and will apply itself.
        var promised: Int = 0
        /// What callers are told at once, until the follower has caught up.
        var failure: ZoneLogError?
        var lastReport: String?
        var isClosed: Bool = false
    }

    let followersPipe: WakeUpPipe = WakeUpPipe()
    let report: @Sendable (String) -> Void
    private let state: Locked<State> = Locked(State())

    init(report: @escaping @Sendable (String) -> Void) {
        self.report = report
    }

    var progress: (applied: Int, lag: Int) { state.withLock { ($0.applied, max(0, $0.head - $0.applied)) } }
    var isClosed: Bool { state.withLock(\.isClosed) }
    var isFailing: Bool { state.withLock { $0.failure != nil } }
    /// Whether the log is known to have groups that only the follower will fetch.
    var needsFollower: Bool { state.withLock { $0.head > max($0.applied, $0.promised) } }

    func requireSound() throws {
        if let failure = state.withLock(\.failure) { throw failure }
    }

    func note(head: Int) {
        state.withLock { $0.head = max($0.head, head) }
    }

    func note(applied: Int) {
        state.withLock { $0.applied = max($0.applied, applied) }
        state.wakeWaiters()
    }

    func promise(_ group: Int) {
        state.withLock { $0.promised = group }
    }

    /// For a copy that has been replaced, and may now end sooner.
    func startAgain(at group: Int) {
        state.withLock { ($0.applied, $0.head) = (group, group) }
    }

    /// For the follower, when it has reached the head.
    func noteSound() {
        let wasReported = state.withLock { state in
            if !state.isClosed { state.failure = nil }
            return state.lastReport.take() != nil
        }
        if wasReported { report("The node is following the cluster's log again.") }
    }

    /// Tells the operator, once for a run of like failures.
    /// - Returns: What a caller may be told.
    @discardableResult
    func fail(_ error: any Error) -> ZoneLogError {
        let known = error as? ZoneLogError
        let message =
            known.map {
                $0.code == .serviceUnavailable ? $0.message : "This node cannot follow its cluster's log (\($0.code))."
            }
            ?? "This node cannot reach PostgreSQL, or commit there."
        let (failure, text) = (ZoneLogError(.serviceUnavailable, message, retryAfter: 1), known?.message ?? "\(error)")
        let (wasSound, isNews) = state.withLock { state in
            guard !state.isClosed else { return (false, false) }
            return (exchange(&state.failure, with: failure) == nil, exchange(&state.lastReport, with: text) != text)
        }
        if isNews { report(text) }
        if wasSound { followersPipe.wake() }
        state.wakeWaiters()
        return failure
    }

    /// Waits briefly for the copy to have that group.
    /// - Returns: The last that it has.
    func wait(for group: Int) throws -> Int {
        note(head: group)
        if needsFollower { followersPipe.wake() }
        let (applied, failure) = state.wait(atMost: 2, until: { $0.applied >= group || $0.failure != nil }) {
            ($0.applied, $0.failure)
        }
        guard applied >= group else { throw failure ?? ZoneLogError.behind }
        return applied
    }

    func close() {
        state.withLock { ($0.isClosed, $0.failure) = (true, ZoneLogError(.storeClosed, "The store is closed.")) }
        state.wakeWaiters()
        followersPipe.wake()
    }
}

extension ZoneLogError {
    static var behind: ZoneLogError {
        ZoneLogError(.serviceUnavailable, "This node is catching up with its cluster. Try again, here or on another.")
    }
}
