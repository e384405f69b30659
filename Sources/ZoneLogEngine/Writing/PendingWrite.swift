import ZoneLogState

/// Whose turn at the writer a request takes.
enum Claimant: Sendable {
    case user(String)
    case upkeep(Chore)

    /// A user who had a chore's name would only share its turns.
    var name: String {
        switch self {
        case .user(let name): name
        case .upkeep(let chore): "\0" + chore.rawValue
        }
    }
}

/// The store's own work.
package enum Chore: String, CaseIterable, Sendable {
    case merging, debris, indexing, compaction, erasure, other
}

/// The writer sets it before it takes the caller from its request, and the caller reads it after locking that.
final class Outcome<Output>: @unchecked Sendable {
    @exclusivity(unchecked) var result: Result<Output, any Error>?
}

final class PendingWrite: Sendable {
    typealias Work = @Sendable (WriteTurn) throws -> Void

    struct State {
        var caller: CheckedContinuation<Void, any Error>?
        var isCancelled: Bool = false
        /// False if it was cancelled before its last try, which may follow one that was undone.
        var hasRun: Bool = false
    }

    let claimant: Claimant
    let weight: Int
    let arrival: ContinuousClock.Instant = .now
    let state: Locked<State> = Locked(State())
    private let work: Work

    init(of claimant: Claimant, weight: Int, work: @escaping Work) {
        self.claimant = claimant
        self.weight = weight
        self.work = work
    }

    func run(in turn: WriteTurn) throws {
        let isWanted = state.withLock { state in
            state.hasRun = !state.isCancelled
            return state.hasRun
        }
        if isWanted { try work(turn) }
    }

    func takeCaller() -> CheckedContinuation<Void, any Error>? {
        state.withLock { $0.caller.take() }
    }

    /// It will not run after this.
    func fail(_ error: any Error) {
        state.withLock { $0.isCancelled = true }
        takeCaller()?.resume(throwing: error)
    }
}
