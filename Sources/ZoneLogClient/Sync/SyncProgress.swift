import Foundation
import ZoneLogBytes
import ZoneLogModel

/// The kinds of work that go on side by side, so that none holds up another.
enum Job: CaseIterable, Sendable {
    /// Fetching what is new, and sending edits.
    case exchange
    case upload
    /// Fetching what is older.
    case backfill
}

/// What a replica knows of its syncing that need not outlast it.
final class SyncProgress: Sendable {
    struct State {
        var hasCaughtUp: Bool = false
        var errors: [Job: ZoneLogError] = [:]
        /// Zones that have failed since the job last began. They hold up no others.
        var troubles: [Job: [ZoneID: ZoneLogError]] = [:]
        /// By edit number.
        var heldEdits: [Int: HeldEdit] = [:]
        /// By asset ID, until an edit that names it has been rejected or held.
        var refusedUploads: [String: ZoneLogError] = [:]
        /// A sync may have read the edits up to this one, so later saves must not be added to them.
        var lastClaimedEdit: Int = 0
        /// The jobs whose turn is taken, with those who wait for each.
        fileprivate(set) var working: [Job: [CheckedContinuation<Void, Never>]] = [:]
        fileprivate var isClosed: Bool = false
        fileprivate var due: Set<Job> = []
        fileprivate var sleepers: [UUID: (alarm: Alarm, wokenFor: Job?)] = [:]

        var error: ZoneLogError? { Job.allCases.lazy.compactMap { errors[$0] }.first }
        var trouble: ZoneLogError? {
            Job.allCases.lazy.compactMap { troubles[$0]?.values.first }.first
                ?? heldEdits.min { $0.key < $1.key }?.value.error
        }
    }

    private let locked: Locked<State> = Locked(State())

    var state: State { locked.withLock { $0 } }

    @discardableResult
    func update<Output>(_ change: (inout State) -> Output) -> Output {
        locked.withLock(change)
    }

    /// Says that the job may have something to do.
    func wake(_ job: Job) {
        let woken = locked.withLock { state in
            state.due.insert(job)
            return state.sleepers.values.filter { $0.wokenFor == job }
        }
        for sleeper in woken { sleeper.alarm.ring() }
    }

    /// For a job that is about to look for work.
    func clearWakeUp(of job: Job) {
        locked.withLock { _ = $0.due.remove(job) }
    }

    func close() {
        let woken = locked.withLock { state in
            state.isClosed = true
            return Array(state.sleepers.values)
        }
        for sleeper in woken { sleeper.alarm.ring() }
    }

    /// Closing ends it, and so does waking that job.
    func sleep(for duration: Duration?, unlessWoken job: Job? = nil) async {
        let (alarm, number) = (Alarm(), UUID())
        locked.withLock { state in
            if state.isClosed || job.map(state.due.contains) == true {
                alarm.ring()
            } else {
                state.sleepers[number] = (alarm, job)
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

    /// Pages have to be applied in the order they were fetched, so each job's callers take turns. An actor would let them overlap.
    func beginTurn(at job: Job) async {
        await withCheckedContinuation { continuation in
            locked.withLock { state in
                guard state.working[job] == nil else { return state.working[job, default: []].append(continuation) }
                state.working[job] = []
                continuation.resume()
            }
        }
    }

    func endTurn(at job: Job) {
        locked.withLock { state in
            if state.working[job]?.isEmpty == false {
                state.working[job]?.removeFirst().resume()
            } else {
                state.working[job] = nil
            }
        }
    }
}
