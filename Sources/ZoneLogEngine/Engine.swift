import Foundation
import ZoneLogState
import ZoneLogStorage

/// What a store and all its handles share: the state, the writer thread and the watchers.
final class Engine: Sendable {
    let limits: Limits
    let state: StoreState
    let watchers: Watchers
    let lastAssetCollection: Locked<ContinuousClock.Instant?> = Locked(nil)
    let indexRequests: IndexRequests
    let users: KnownUsers = KnownUsers()
    let lanes: Lanes = Lanes()
    let gates: ZoneGates = ZoneGates()
    let recentSnapshots: RecentSnapshots = RecentSnapshots()
    let writer: Writer
    let refusals: RefusalRings
    let validator: Validator?
    let node: (any ClusterNode)?
    /// For decisions that are made off the writer thread.
    let options: Store.Options

    private static let sizeRange: ClosedRange<Int> = (1 << 20)...(1 << 46)

    init(directory: URL, options: Store.Options) throws {
        try options.limits.validate()
        let path = try directory.filePath()
        guard Self.sizeRange.contains(options.maximumSize) else {
            throw ZoneLogError(.invalidArguments, "maximumSize is \(options.maximumSize). Use 1 MiB to 64 TiB.")
        }
        state = try StoreState(
            path: path, mapSize: options.mapSize, createsIfMissing: options.createsIfMissing,
            bufferLimit: options.bufferLimit, remoteBlobs: options.node?.assets,
            migrationProgress: options.migrationProgress ?? { _ in })
        (limits, node, refusals) = (options.limits, options.node, RefusalRings(inStore: path))
        indexRequests = IndexRequests(isEnabled: options.buildsIndexes, clock: options.clock)
        watchers = Watchers(of: state)
        // The closure may hold anything of the host's, and the writer thread has no use for it.
        var options = options
        options.migrationProgress = nil
        self.options = options
        writer = Writer(of: state, options: options, watchers: watchers, lanes: lanes, refusals: refusals)
        validator = options.validator.map { [writer, gates] _ in
            Validator(patience: options.validatorPatience, gates: gates) { [weak writer] in
                writer?.failWaiting(with: $0)
            }
        }
    }

    deinit {
        close()
    }

    func close() {
        writer.stop()
        node?.close()
        state.close()
        watchers.wakeAll()
    }

    /// - Parameter ifBehind: Whether a node that cannot catch up may give that answer. It may never give the last page of a
    ///   feed, which a device takes for proof that it has its own writes.
    func read<Output: Sendable>(ifBehind: ((Output) -> Bool)? = nil, _ body: @Sendable (Tables) throws -> Output) throws
        -> Output
    {
        try validator?.refuseIfCaller()
        guard let node else { return try state.read(body) }
        return try NodeRequest.inHand.read(on: node, ifBehind: ifBehind) { try state.read(body) }
    }

    /// For a long read that takes up from where its last transaction stopped.
    func read<Place: Sendable, Output: Sendable>(
        advancing place: inout Place, _ body: @Sendable (inout Place, Tables) throws -> Output
    ) throws -> Output {
        try validator?.refuseIfCaller()
        return try state.read(advancing: &place, body)
    }

    /// A read that a user has asked for, which `Limits.scanSteps` binds.
    func scan<Output: Sendable>(ifBehind: ((Output) -> Bool)? = nil, _ body: @Sendable (Tables) throws -> Output) throws
        -> Output
    {
        guard let steps = limits.scanSteps else { return try read(ifBehind: ifBehind, body) }
        do {
            return try read(ifBehind: ifBehind) { tables in
                try tables.withBudget(of: steps) { try body(tables) }
            }
        } catch is Budget.Exhausted {
            throw ZoneLogError.overLimit(
                "scanSteps", of: steps, "The read goes through too much",
                "Narrow it, or raise the limit. If it is a query that lacks its index, try again once that is built.")
        }
    }

    /// `write(for:)` in a user's turn, and within the quotas.
    func write<Output: Sendable>(
        by author: Author, decide: @escaping @Sendable (DecisionContext) throws -> Decision<Output>
    ) async throws -> Output {
        do {
            return try await write(for: .user(author.user)) { context in
                try context.tables.refuseIfBeingErased(author.user)
                let decision = try decide(context)
                try context.requireQuota(for: decision.commits, by: author)
                return decision
            }
        } catch {
            noteRefusals([error], of: author, in: nil)
            throw error
        }
    }

    /// Has the writer thread run `decide`, and returns its output once its commits are on disk, as one group.
    /// - Parameter weight: Roughly the bytes that the write will dirty.
    func write<Output: Sendable>(
        for claimant: Claimant = .upkeep(.other), weight: Int = 0,
        decide: @escaping @Sendable (DecisionContext) throws -> Decision<Output>
    ) async throws -> Output {
        try validator?.refuseIfCaller()
        if node != nil { try NodeRequest.current.get()?.requireNoFailure() }
        return try await writer.perform(for: claimant, weight: weight) { turn in
            try turn.beginLog()
            let decision: Decision<Output>
            do { decision = try decide(turn.context) } catch { return .failure(error) }
            try turn.commit(decision.commits)
            return .success(decision.output)
        }
    }

    /// Decides one group after another in one transaction, until `decide` returns nil. Each sees those before it.
    func write<Place: Sendable>(
        advancing start: Place, decide: @escaping @Sendable (inout Place, DecisionContext) throws -> [PlannedCommit]?
    ) async throws -> Place {
        try validator?.refuseIfCaller()
        return try await writer.perform(for: .upkeep(.other), weight: .max) { turn in
            try turn.beginLog()
            var place = start
            while let commits = try decide(&place, turn.context) { try turn.commit(commits) }
            return .success(place)
        }
    }

    /// For what is local to this copy of the store, and changes no answer. If `body` throws, none of it is kept.
    func changeCache<Output: Sendable>(
        as chore: Chore = .other, _ body: @escaping @Sendable (DecisionContext, LocalCache) throws -> Output
    )
        async throws -> Output
    {
        try validator?.refuseIfCaller()
        return try await writer.perform(for: .upkeep(chore), weight: .max) { .success(try body($0.context, $0.cache)) }
    }
}
