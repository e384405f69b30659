import ZoneLogState

/// How an export is replayed.
public struct ReplayOptions: Sendable {
    /// The last commit to apply. A sequence number needs an export of one zone.
    public var until: Point?
    /// Paces commits by their times: at 60, an hour of history takes a minute. If nil, as fast as it can.
    public var speed: Double?

    /// By default, the whole export, as fast as it can.
    public init(until: Point? = nil, speed: Double? = nil) {
        self.until = until
        self.speed = speed
    }
}

/// What a replay has done.
public struct ReplayResult: Sendable {
    /// The commits applied, of every kind, without those that were skipped.
    public internal(set) var commitCount: Int = 0
    /// The saves and deletions in the commits that were applied.
    public internal(set) var eventCount: Int = 0
    /// The commits that the store already had.
    public internal(set) var skippedCount: Int = 0
    /// How `until` was rounded, if it is a sequence number at which no commit ends.
    package internal(set) var rounding: Rounding?
}

/// Applies another store's groups of commits, many to a transaction, or one at a time when they are paced.
package struct Replay {
    /// The groups of one transaction, and what has come of them.
    private struct Batch: Sendable {
        var groups: ArraySlice<[ExportedCommit]>
        var result: ReplayResult
        var failure: (line: Int, error: ZoneLogError)?
        var cycles: CycleCheck = CycleCheck()

        /// The commits of the next group that the store lacks. Nil at the end, or at a group that it cannot take whole.
        mutating func next(in context: DecisionContext) throws -> [PlannedCommit]? {
            guard let group = groups.popFirst() else { return nil }
            var (admission, commits): (Admission, [PlannedCommit]) = (try Admission(to: context.tables), [])
            for exported in group {
                do {
                    guard try admission.admits(exported.commit) else { continue }
                    if commits.isEmpty { try context.requireRoom(for: 0) }
                    try cycles.admit(exported.commit, in: context.tables)
                    commits.append(exported.commit)
                } catch let error as ZoneLogError {
                    failure = (exported.line, error)
                    return nil
                }
            }
            result.commitCount += commits.count
            result.skippedCount += group.count - commits.count
            result.eventCount += commits.reduce(0) { $0 + ($1.records?.events.count ?? 0) }
            return commits
        }
    }

    package private(set) var result: ReplayResult = ReplayResult()
    package private(set) var failedLine: Int?
    private let engine: Engine

    private var cutoff: Cutoff
    private var folding: ViewFolding = ViewFolding()
    private var pending: [[ExportedCommit]] = []
    private var pendingBytes: Int = 0
    /// The groups that the writer has, while the next are being read.
    private var writing: Task<Batch, any Error>?
    private var pace: Pace?

    package init(_ options: ReplayOptions, into store: Store) throws {
        (engine, pace, cutoff) = try (store.engine, Pace(speed: options.speed), Cutoff(options.until))
    }

    /// Whether no later group is wanted.
    package var isDone: Bool { cutoff.isReached }

    /// - Returns: Whether `result` has moved on.
    package mutating func add(_ whole: [ExportedCommit]) async throws -> Bool {
        let group = try cutoff.admitted(of: whole).compactMap { exported -> ExportedCommit? in
            var kept = exported
            guard let commit = folding.fold(exported.commit) else { return nil }
            kept.commit = commit
            return kept
        }
        guard let last = group.last else { return false }
        pending.append(group)
        pendingBytes += group.reduce(0) { $0 + 256 + ($1.commit.records?.byteCount ?? 0) }
        if pace != nil, let time = group.time, try engine.read({ try $0.journal.end().position < last.position }) {
            try await pace?.wait(for: time)
            try await flush()
            return true
        }
        guard pendingBytes >= 1 << 20 else { return false }
        let wasWriting = writing != nil
        try await sendPending()
        return wasWriting
    }

    /// Returns once all the groups so far are on disk.
    package mutating func flush() async throws {
        try await sendPending()
        try await finishWriting()
    }

    package mutating func finishWriting() async throws {
        guard let task = writing.take() else { return }
        let outcome = await withTaskCancellationHandler(operation: { await task.result }, onCancel: { task.cancel() })
        // Nothing may follow a group that was not applied.
        let next = (exchange(&pending, with: []), exchange(&pendingBytes, with: 0))
        let batch = try outcome.get()
        (result, failedLine) = (batch.result, batch.failure?.line)
        if let error = batch.failure?.error { throw error }
        (pending, pendingBytes) = next
    }

    private mutating func sendPending() async throws {
        try await finishWriting()
        try Task.checkCancellation()
        guard !pending.isEmpty else { return }
        let start = Batch(groups: pending[...], result: result)
        (pending, pendingBytes) = ([], 0)
        // The caller's thread may be blocked on its input, and so cannot be counted on to run this.
        writing = Task(executorPreference: engine.lanes["replaying"]) { [engine] in
            try await engine.write(advancing: start) { try $0.next(in: $1) }
        }
    }

    /// Throws if the groups that were applied do not make up the point that was asked for.
    package func finish() async throws -> ReplayResult {
        try cutoff.finish()
        var step = (folding: folding, isDone: !folding.hasShares, count: 0)
        while !step.isDone {
            step = try await engine.write(advancing: (folding: step.folding, isDone: false, count: 0)) {
                step, context in
                guard step.count < 64 else { return nil }
                let commits = try step.folding.nextGroup(in: context.tables)
                (step.isDone, step.count) = (commits == nil, step.count + 1)
                return commits
            }
        }
        var finished = result
        finished.rounding = cutoff.rounding
        return finished
    }
}
