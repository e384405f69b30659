import Foundation
import ZoneLogState
import ZoneLogStorage

/// The one thread that writes. Users take turns at it, and small requests share a transaction and its syncs.
///
/// LMDB needs a write to end on the thread that began it, which no actor promises. The thread runs none of the
/// host's code but its validator, and keeps nothing between transactions, so other processes may write too.
final class Writer: Sendable {
    /// Returns the request's own outcome. Throwing undoes the whole transaction.
    typealias Work<Output> = @Sendable (WriteTurn) throws -> Result<Output, any Error>

    private struct Queue {
        var waiting: Turns<PendingWrite> = Turns()
        var load: WriterLoad = WriterLoad()
        var tidying: Task<Void, Never>?
        /// Whether a write has left something to tidy since that last began to look.
        var isUntidy: Bool = false
        var isStopping: Bool = false
        var hasStopped: Bool = false
        /// Set while the thread waits for LMDB's lock on behalf of a write that has given up.
        var lockFailure: StorageError?
    }

    let state: StoreState
    private let lanes: Lanes
    private let options: Store.Options
    private let refusals: RefusalRings
    private let watchers: Watchers
    private let queue: Locked<Queue> = Locked(Queue())

    /// A transaction takes no more requests past this weight, which keeps it far from LMDB's limit on dirty pages.
    private static let maximumWeight: Int = 64 << 20
    private static let minimumRequestWeight: Int = 16 << 10
    /// A heavier request starts a transaction, or those before it would wait for it to be answered.
    private static let maximumJoiningWeight: Int = 2 << 20
    /// Nor does a transaction take more once it is this old.
    private static let patience: Duration = .milliseconds(25)
    private static let readerCheckInterval: Duration = .seconds(5)

    init(of state: StoreState, options: Store.Options, watchers: Watchers, lanes: Lanes, refusals: RefusalRings) {
        self.state = state
        self.refusals = refusals
        self.lanes = lanes
        self.options = options
        self.watchers = watchers
        Thread.detachNewThread {
            Thread.current.name = "zonelog-writer"
            self.run()
        }
    }

    /// A request cancelled before its turn writes nothing. After that, it finishes.
    func perform<Output: Sendable>(for claimant: Claimant, weight: Int, _ work: @escaping Work<Output>) async throws
        -> Output
    {
        // Held back until the commit, as it may rest on writes not yet on disk.
        let outcome = Outcome<Output>()
        let request = PendingWrite(
            of: claimant, weight: min(max(weight, Self.minimumRequestWeight), Self.maximumWeight)
        ) {
            outcome.result = try work($0)
        }
        try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { continuation in
                request.state.withLock { $0.caller = continuation }
                enqueue(request)
            }
        } onCancel: {
            request.state.withLock { $0.isCancelled = true }
        }
        guard request.state.withLock({ $0.hasRun }), let result = outcome.result else { throw CancellationError() }
        return try result.mapError(ZoneLogError.translating).get()
    }

    var load: WriterLoad {
        queue.withLock { queue in
            queue.load.queueLength = queue.waiting.count
            return queue.load
        }
    }

    /// Returns once the work that earlier writes put off has been done.
    func settle() async {
        await queue.withLock(\.tidying)?.value
    }

    /// Returns once the requests already queued are done, or have given up on the lock.
    func stop() {
        queue.withLock { $0.isStopping = true }
        queue.wakeWaiters()
        queue.wait(until: { $0.hasStopped || $0.lockFailure != nil }, then: { _ in })
    }

    /// Throws if writes have given up on the lock. Otherwise it has the lock tried, so that a later call can tell even
    /// if nobody writes.
    func checkLock() throws {
        let (failure, isIdle) = queue.withLock { ($0.lockFailure, $0.waiting.isEmpty) }
        if let failure { throw failure }
        try state.requireWriteLockNotStuck()
        if isIdle { enqueue(PendingWrite(of: .upkeep(.other), weight: Self.minimumRequestWeight) { _ in }) }
    }

    /// Fails the requests that have yet to have their turn.
    func failWaiting(with error: any Error) {
        let waiting = queue.withLock { queue in (0..<queue.waiting.count).compactMap { _ in queue.waiting.take() } }
        for request in waiting { request.fail(error) }
    }

    private func enqueue(_ request: PendingWrite) {
        let refusal: (any Error)? = queue.withLock { queue in
            if queue.isStopping { return ZoneLogError(.storeClosed, "The store is closed.") }
            if let failure = queue.lockFailure { return ZoneLogError.translating(failure) }
            queue.waiting.append(request, for: request.claimant.name)
            return nil
        }
        if let refusal { return request.fail(refusal) }
        queue.wakeWaiters()
    }

    private func run() {
        var nextReaderCheck = ContinuousClock.now + Self.readerCheckInterval
        while let first = queue.wait(
            until: { !$0.waiting.isEmpty || $0.isStopping }, then: { Self.takeNext(from: &$0) })
        {
            if .now >= nextReaderCheck {
                state.releaseDeadReaders()
                nextReaderCheck = .now + Self.readerCheckInterval
            }
            let (claimant, start) = (first.claimant, ContinuousClock.now)
            commit(startingWith: first)
            if case .upkeep(let chore) = claimant {
                queue.withLock { $0.load.upkeep[chore, default: .zero] += .now - start }
            }
        }
        // A process that makes one write and exits would otherwise never get that far. A failure leaves it for the next.
        if queue.withLock(\.tidying) != nil { try? state.tidy { self.giveUp([], with: $0) } }
        queue.withLock { $0.hasStopped = true }
        queue.wakeWaiters()
    }

    private static func takeNext(from queue: inout Queue, weighingAtMost weight: Int = .max) -> PendingWrite? {
        guard let next = queue.waiting.take(if: { $0.weight <= weight }) else { return nil }
        queue.load.requestCount += 1
        queue.load.wait += .now - next.arrival
        return next
    }

    /// Fails `taken`, all that waits behind it, and all that comes until the thread is free.
    private func giveUp(_ taken: ArraySlice<PendingWrite>, with failure: StorageError) {
        queue.withLock { $0.lockFailure = failure }
        queue.wakeWaiters()
        for request in taken { request.fail(ZoneLogError.translating(failure)) }
        failWaiting(with: ZoneLogError.translating(failure))
    }

    /// - Parameter retries: `first` and those after it, where a batch's requests are each being tried alone.
    private func commit(startingWith first: PendingWrite, retries: ArraySlice<PendingWrite>? = nil) {
        let taken = retries ?? [first]
        var batch = [first]
        var (changedZones, usesLog, mayBeLogged, isUntidy): ([ZoneAddress], Bool, Bool, Bool) = (
            [], false, false, false
        )
        do {
            let number = try state.write(onLockTimeout: { self.giveUp(taken, with: $0) }) { applier in
                let turn = WriteTurn(applier, options: options, refusals: refusals)
                defer { (changedZones, usesLog) = (applier.changedZones, turn.hasBegunLog) }
                do {
                    try run(&batch, in: turn, takingMore: retries == nil)
                    isUntidy = try LocalCache(beside: applier).isUntidy()
                } catch {
                    if turn.hasBegunLog { options.log.abort() }
                    throw error
                }
                guard turn.hasBegunLog else { return }
                mayBeLogged = true
                if let mark = try options.log.commit() { try applier.set(mark) } else { mayBeLogged = false }
            }
            noteCommit(number, to: changedZones, isUntidy: isUntidy)
            if usesLog { options.node?.endTurn() }
            // Let go of first, so that each caller's thread frees its own request.
            let callers = batch.map { $0.takeCaller() }
            batch = []
            for caller in callers { caller?.resume() }
        } catch {
            queue.withLock { $0.lockFailure = nil }
            if usesLog { options.node?.endTurn() }
            // One request may be to blame, so each gets its own try, unless the transaction may have been stored.
            if batch.count > 1 && !mayBeLogged && (error as? StorageError)?.kind != .failed {
                for index in batch.indices { commit(startingWith: batch[index], retries: batch[index...]) }
            } else {
                let failure = ZoneLogError.translating(error)
                let isUnknown = mayBeLogged && (failure as? ZoneLogError)?.code != .serviceUnavailable
                for request in batch { request.fail(isUnknown ? ZoneLogError.unknownOutcome(failure) : failure) }
            }
        }
    }

    /// For once a transaction is on disk.
    /// - Parameter number: Nil if it wrote nothing.
    func noteCommit(_ number: Int?, to zones: [ZoneAddress], isUntidy: Bool) {
        if let number { watchers.noteCommit(number, to: zones) }
        if isUntidy { startTidying() }
    }

    private func startTidying() {
        queue.withLock { queue in
            queue.isUntidy = true
            guard queue.tidying == nil else { return }
            queue.tidying = Task(executorPreference: lanes["tidying"]) {
                // If this fails, the next write meets the cause.
                while self.takeUntidiness() { try? await self.tidy() }
            }
        }
    }

    /// A writer that is stopping keeps its task, which tells it to finish the job.
    private func takeUntidiness() -> Bool {
        queue.withLock { queue in
            if !queue.isUntidy && !queue.isStopping { queue.tidying = nil }
            return exchange(&queue.isUntidy, with: false)
        }
    }

    private func run(_ batch: inout [PendingWrite], in turn: WriteTurn, takingMore: Bool) throws {
        var weight = 0
        let deadline = ContinuousClock.now + Self.patience
        while let request = batch.last {
            try request.run(in: turn)
            weight += request.weight
            guard takingMore, weight < Self.maximumWeight, .now < deadline,
                let next = queue.withLock({ Self.takeNext(from: &$0, weighingAtMost: Self.maximumJoiningWeight) })
            else { return }
            batch.append(next)
        }
    }
}

/// How busy the writer is, and has been since the store was opened.
package struct WriterLoad: Sendable {
    package fileprivate(set) var queueLength: Int = 0
    /// The requests that have had their turn, and their total wait for it.
    package fileprivate(set) var requestCount: Int = 0
    package fileprivate(set) var wait: Duration = .zero
    package fileprivate(set) var upkeep: [Chore: Duration] = [:]
}

extension ZoneLogError {
    fileprivate static func unknownOutcome(_ cause: any Error) -> ZoneLogError {
        ZoneLogError(
            .storageFailure, "The change may or may not be stored. \((cause as? ZoneLogError)?.message ?? "\(cause)")")
    }
}
