import Foundation
import ZoneLog
import ZoneLogBytes

/// What a replica knows of its syncing that need not outlast it.
final class SyncProgress: Sendable {
    struct State {
        var isSyncing: Bool = false
        var hasCaughtUp: Bool = false
        var error: ZoneLogError?
        /// Zones that have failed since the last exchange began. They hold up no others.
        var troubles: [ZoneID: ZoneLogError] = [:]
        /// By edit number.
        var heldEdits: [Int: HeldEdit] = [:]
        /// A sync may have read the edits up to this one, so later saves must not be added to them.
        var lastClaimedEdit: Int = 0
        fileprivate var isClosed: Bool = false
        fileprivate var isDue: Bool = true
        fileprivate var sleepers: [UUID: (alarm: Alarm, isLight: Bool)] = [:]
        fileprivate var queue: [CheckedContinuation<Void, Never>] = []

        var trouble: ZoneLogError? { troubles.values.first ?? heldEdits.min { $0.key < $1.key }?.value.error }
    }

    private let locked: Locked<State> = Locked(State())

    var state: State { locked.withLock { $0 } }

    func update(_ change: (inout State) -> Void) {
        locked.withLock(change)
    }

    /// Says that there may be something to send or fetch.
    /// - Parameter forGood: Whether the replica has closed.
    func wake(forGood: Bool = false) {
        let woken = locked.withLock { state in
            (state.isDue, state.isClosed) = (true, state.isClosed || forGood)
            return state.sleepers.values.filter { $0.isLight || forGood }
        }
        for sleeper in woken { sleeper.alarm.ring() }
    }

    /// Whether `wake` has been called since this last was.
    func takeWakeUp() -> Bool {
        locked.withLock { state in
            defer { state.isDue = false }
            return state.isDue
        }
    }

    /// Closing ends it.
    /// - Parameter isLight: Whether `wake` does too.
    func sleep(for duration: Duration?, isLight: Bool) async {
        let (alarm, number) = (Alarm(), UUID())
        locked.withLock { state in
            if state.isClosed || (isLight && state.isDue) {
                alarm.ring()
            } else {
                state.sleepers[number] = (alarm, isLight)
            }
        }
        defer { locked.withLock { $0.sleepers[number] = nil } }
        let timer = duration.map { duration in
            Task {
                try await Task.sleep(for: duration)
                alarm.ring()
            }
        }
        await alarm.wait()
        timer?.cancel()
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
