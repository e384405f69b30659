import ZoneLogState

/// What a write has settled on: the commits to apply, and what its caller gets once they are on disk.
struct Decision<Output> {
    var commits: [PlannedCommit] = []
    var output: Output
}

extension Decision: Sendable where Output: Sendable {}

extension Decision {
    init(upkeep: [Upkeep], output: Output) {
        self.init(commits: upkeep.map(PlannedCommit.init), output: output)
    }
}

/// All that a decision may depend on. It can only read, so a request that fails leaves nothing to undo.
struct DecisionContext {
    let tables: Tables
    let options: Store.Options
    /// Whether other writes wait for this decision, and no budget ends it.
    var isHoldingOthers: Bool = false
    /// Whether `tables` is a snapshot, and not the transaction that will apply the decision.
    var isAside: Bool = false

    var limits: Limits { options.limits }

    func now() throws -> Instant {
        guard let now = Instant(options.clock()) else {
            throw ZoneLogError(.serviceUnavailable, "The system clock is outside the years 1 to 9999. Set it.")
        }
        return now
    }

    /// Deleting records adds events, so it has a limit too, but a higher one.
    func requireRoom(for bytes: Int, isDeleting: Bool = false) throws {
        guard try tables.usesMore(than: (isDeleting ? options.deletionCeiling : options.maximumSize) - bytes) else {
            return
        }
        throw ZoneLogError(
            .storeFull,
            "The store has reached its maximumSize of \(options.maximumSize) bytes. Reopen it with a larger one, or purge zones."
        )
    }

    func plan(_ content: PlannedCommit.Content) -> PlannedCommit {
        PlannedCommit(id: options.randomID(), content: content)
    }

    func plan(_ kind: ZoneEvent.Kind, of zone: ZoneAddress, incarnation: UInt64, stamp: Stamp) -> PlannedCommit {
        plan(.zone(zone.id, ZoneEvent(kind: kind, incarnation: incarnation, stamp: stamp)))
    }
}
