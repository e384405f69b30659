import ZoneLogState

/// Where groups of commits are put in order, between being decided and being applied.
///
/// The writer thread calls `begin`, then `append` for each group that it decides, and then `commit` or `abort`. All of
/// that is within one transaction of the state, which becomes visible only after `commit` has returned.
package protocol CommitLog: Sendable {
    /// Keeps other writers out, and passes on in order the groups that they have added since this place.
    func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) throws
    func append(_ group: CommitGroup) throws
    /// - Returns: What the state is to keep of its new place, if the groups now stand even if its transaction fails.
    /// - Throws: `serviceUnavailable` if they were not kept, and anything else if that is unknown. The requests are not tried again.
    func commit() throws -> LogPlace.Mark?
    func abort()
}

/// The log of a store on one machine is the state's own journal and zone logs, which `apply` writes. LMDB's lock orders
/// the writers and its sync keeps the groups, so nothing is left to do here.
struct EmbeddedLog: CommitLog {
    func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) throws {
        if place.mark != nil { throw ZoneLogError.copyWithoutCluster }
    }

    func append(_ group: CommitGroup) {}
    func commit() -> LogPlace.Mark? { nil }
    func abort() {}
}

extension ZoneLogError {
    static var copyWithoutCluster: ZoneLogError {
        ZoneLogError(
            .serviceUnavailable,
            "This is a node's copy, which can only be read without its cluster. Open it with the cluster's options. A backup of it is an ordinary store."
        )
    }
}

/// What the requests in one transaction of the writer thread can do.
final class WriteTurn {
    let context: DecisionContext
    /// Work that is only on the local cache never asks the log, which may be far away.
    private(set) var hasBegunLog: Bool = false
    private let applier: Applier
    private let refusals: RefusalRings

    init(_ applier: Applier, options: Store.Options, refusals: RefusalRings) {
        self.refusals = refusals
        (self.applier, context) = (applier, DecisionContext(tables: applier.tables, options: options))
    }

    var cache: LocalCache { LocalCache(beside: applier) }

    /// It has to come before any decision.
    func beginLog() throws {
        guard !exchange(&hasBegunLog, with: true) else { return }
        try context.options.log.begin(
            at: LogPlace(group: applier.lastGroup(), mark: applier.tables.mark()), missed: apply)
    }

    /// Makes them the next group.
    func commit(_ commits: [PlannedCommit]) throws {
        guard !commits.isEmpty else { return }
        let group = CommitGroup(number: try applier.lastGroup() + 1, commits: commits)
        try context.options.log.append(group)
        try apply(group)
    }

    private func apply(_ group: CommitGroup) throws {
        refusals.follow(group)
        try applier.apply(group)
    }
}
