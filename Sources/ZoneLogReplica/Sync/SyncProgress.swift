import ZoneLog
import ZoneLogStorage

/// What a replica knows of its syncing that need not outlast it.
final class SyncProgress: Sendable {
    struct State {
        var isSyncing: Bool = false
        var hasCaughtUp: Bool = false
        var error: ZoneLogError?
        fileprivate var isDue: Bool = true
        fileprivate var sleepers: [Alarm] = []
        fileprivate var queue: [CheckedContinuation<Void, Never>] = []
        fileprivate var lastClaimedEdit: Int = 0
    }

    private let locked: Locked<State> = Locked(State())

    var state: State { locked.withLock { $0 } }

    /// A sync may have read the edits up to this one, so later saves must not be added to them.
    var lastClaimedEdit: Int { locked.withLock(\.lastClaimedEdit) }

    func claimEdits(through number: Int) {
        locked.withLock { $0.lastClaimedEdit = number }
    }

    func update(_ change: (inout State) -> Void) {
        locked.withLock(change)
    }

    /// Says that there may be something to send or fetch.
    func wake() {
        let sleepers = locked.withLock { state in
            defer { (state.isDue, state.sleepers) = (true, []) }
            return state.sleepers
        }
        for alarm in sleepers { alarm.ring() }
    }

    /// Whether `wake` has been called since this last was.
    func takeWakeUp() -> Bool {
        locked.withLock { state in
            defer { state.isDue = false }
            return state.isDue
        }
    }

    func sleepUntilWoken() async {
        let alarm = Alarm()
        locked.withLock { if $0.isDue { alarm.ring() } else { $0.sleepers.append(alarm) } }
        await alarm.wait()
    }

    /// Pages have to be applied in the order they were fetched, so syncs take turns. An actor would let them overlap.
    func beginTurn() async {
        await withCheckedContinuation { continuation in
            locked.withLock { state in
                if state.isSyncing { state.queue.append(continuation) } else { continuation.resume() }
                state.isSyncing = true
            }
        }
    }

    func endTurn() {
        locked.withLock { state in
            if state.queue.isEmpty { state.isSyncing = false } else { state.queue.removeFirst().resume() }
        }
    }
}
