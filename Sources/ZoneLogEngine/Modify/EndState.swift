import ZoneLogState

/// The zone as a batch would leave it. Links are judged against this, so the order of the items never matters.
struct EndState {
    /// A link that needs its target, to a record that is to be deleted.
    struct Hold {
        let target: Record.ID
        let source: Record.ID
        let kinds: Link.Kinds
        /// The requested deletion that leads to the target.
        let cause: Record.ID
    }

    /// A stored record that goes. It is small, as a cascade may have millions.
    struct Removal {
        /// Its last save, lent by the transaction.
        fileprivate let record: ByteView
        fileprivate let cause: Int

        var header: RecordHeader { RecordHeader(verified: record) }
    }

    let saves: [Proposal]
    /// By request or by cascade, in the order found. A record that the batch both creates and cascades to is not here.
    private(set) var removals: [Removal] = []
    private(set) var holds: [Hold] = []

    private let zone: ZoneReader
    private let requested: [Record.ID]
    /// The place in `requested` of what leads to each deletion: by last save, or for a new record, by name.
    private var causes: [Int: Int32] = [:]
    private var causesOfNew: [Record.ID: Int] = [:]
    private let places: [ByteView: Int]
    /// The saves that change their links. Most do not, and need no judging.
    private let relinked: [Proposal]
    /// Their links by target. Built on first use.
    private var savedLinks: [Record.ID: [IncomingLink]]?
    /// How deep each save that has a new parent lies, once the saves have been judged.
    private var moves: [(save: Proposal, depth: Int)] = []

    /// - Parameters:
    ///   - saves: In the order of their items, which `places` gives by name.
    ///   - deletions: Records that exist.
    init(saves: [Proposal] = [], places: [ByteView: Int] = [:], deletions: [Record.ID], in zone: ZoneReader) {
        (self.saves, self.places, self.zone) = (saves, places, zone)
        relinked = saves.filter { $0.changedLinks != nil }
        requested = deletions.sorted()
    }

    /// Follows the deletions to all that they take with them. Until then, only the saves can be judged.
    mutating func cascade() throws {
        for (cause, id) in requested.enumerated() { _ = try remove(id, lastSaved: zone.liveEvent(for: id), for: cause) }

        var next = 0
        // A new record's turn comes after the stored ones that were found before it.
        var new: ArraySlice<(id: Record.ID, cause: Int, turn: Int)> = []
        while next < removals.count || !new.isEmpty {
            let isNew = new.first.map { $0.turn <= next } ?? false
            let (target, cause) =
                isNew
                ? (new[new.startIndex].id, new.removeFirst().cause) : (removals[next].header.id, removals[next].cause)
            if !isNew { next += 1 }
            try forEachLink(to: target) { state, link in
                if !link.kinds.contains(.owner) {
                    state.holds.append(
                        Hold(target: target, source: link.record, kinds: link.kinds, cause: state.requested[cause]))
                } else if state.remove(link.record, lastSaved: link.stored, for: cause) && link.stored == nil {
                    new.append((link.record, cause, state.removals.count))
                }
            }
        }
        holds = try holds.filter { try self.cause(of: $0.source) == nil }
    }

    /// Those that an item asks for.
    var requestedRemovals: ArraySlice<Removal> { removals.prefix(requested.count) }

    func cause(of removal: Removal) -> Record.ID { requested[removal.cause] }

    /// The requested deletion that leads to a record's, or nil if it stays.
    func cause(of id: Record.ID) throws -> Record.ID? {
        guard !requested.isEmpty else { return nil }
        return try (causesOfNew[id] ?? zone.head(of: id).flatMap { causes[$0.sequence] }.map(Int.init)).map {
            requested[$0]
        }
    }

    /// As `cause(of:)`, with nothing looked up.
    func removes(_ save: Proposal, lastSaved stored: StoredEvent?) -> Bool {
        stored.map { causes[$0.sequence] != nil } ?? (!causesOfNew.isEmpty && causesOfNew[save.id] != nil)
    }

    /// - Returns: False if it was to go already.
    private mutating func remove(_ id: Record.ID, lastSaved stored: StoredEvent?, for cause: Int) -> Bool {
        guard stored.map({ causes[$0.sequence] == nil }) ?? (causesOfNew[id] == nil) else { return false }
        if let stored {
            causes[stored.sequence] = Int32(clamping: cause)
            removals.append(Removal(record: stored.record, cause: cause))
        } else {
            causesOfNew[id] = cause
        }
        return true
    }

    /// The saves that would break a link. They are judged first, since a save that fails holds nothing.
    /// - Parameter failed: Items that have already dropped out of the batch.
    mutating func violationsOfSaves(after failed: [Record.ID: ZoneLogError]) throws -> [Record.ID: ZoneLogError] {
        guard !relinked.isEmpty else { return [:] }
        var ancestry = Ancestry { [self] in try parent(of: $0) }
        var errors = try missingTargets(after: failed)
        for save in relinked where save.movesParent {
            let depth = try ancestry.depth(of: save.id)
            moves.append((save, depth ?? 0))
            guard depth == nil && ancestry.recordsInCycles.contains(save.id) else { continue }
            let message =
                "The record \(save.id) cannot have the parent \(save.parent ?? save.id): it would be its own ancestor."
            errors[save.id] = ZoneLogError(.referenceViolation, message, recordID: save.id).at(.parent)
        }
        return errors
    }

    /// The deletions that would break a link.
    /// - Parameter seesAll: Whether the author may read the whole zone. If not, a limit's error names and counts nothing.
    /// - Throws: `limitExceeded`, if no link is broken but the end state is past a limit.
    mutating func violationsOfDeletions(limits: Limits, seesAll: Bool) throws -> [Record.ID: ZoneLogError] {
        let errors = heldDeletions()
        guard errors.isEmpty, !relinked.isEmpty else { return errors }
        do {
            try requireDepths(within: limits.parentDepth)
            if let limit = limits.ownedRecords { try requireOwnedRecords(within: limit) }
        } catch let error as ZoneLogError where !seesAll {
            guard let limit = error.limit else { throw error }
            throw ZoneLogError(
                .limitExceeded, "The change would go past the limit \(limit). Use a flatter tree, or more owners.")
        }
        return [:]
    }

    func save(of id: Record.ID) -> Proposal? { id.name.withView(save(named:)) }

    func save(named name: ByteView) -> Proposal? {
        guard let item = places[name] else { return nil }
        let index = saves.partitionPoint { $0.item >= item }
        return index < saves.count && saves[index].item == item ? saves[index] : nil
    }

    func parent(of id: Record.ID) throws -> Record.ID? {
        try save(of: id).map(\.parent) ?? zone.liveEvent(for: id)?.header().parentID
    }

    private mutating func linksOfSaves() throws -> [Record.ID: [IncomingLink]] {
        if let savedLinks { return savedLinks }
        var byTarget: [Record.ID: [IncomingLink]] = [:]
        for save in relinked {
            let (id, stored) = (save.id, try save.current == nil ? nil : zone.liveEvent(for: save.id))
            for link in save.changedLinks ?? [] {
                byTarget[link.record, default: []].append(IncomingLink(record: id, kinds: link.kinds, stored: stored))
            }
        }
        savedLinks = byTarget
        return byTarget
    }

    /// The stored links, except that the saves have their new ones.
    private mutating func forEachLink(to target: Record.ID, _ body: (inout EndState, IncomingLink) throws -> Void)
        throws
    {
        let zone = zone
        try zone.forEachLink(to: target) { if save(of: $0.record)?.changedLinks == nil { try body(&self, $0) } }
        for link in try linksOfSaves()[target] ?? [] { try body(&self, link) }
    }

    /// The records that would be left with such a link.
    private mutating func sources(of kinds: Link.Kinds, to target: Record.ID) throws -> [Record.ID] {
        var found: [Record.ID] = []
        try forEachLink(to: target) { state, link in
            if link.kinds.contains(kinds), try state.cause(of: link.record) == nil { found.append(link.record) }
        }
        return found
    }

    private func missingTargets(after failed: [Record.ID: ZoneLogError]) throws -> [Record.ID: ZoneLogError] {
        var errors: [Record.ID: ZoneLogError] = [:]
        let unknown = zone.state.horizon == .start ? "never existed" : "never existed, or was deleted before compaction"
        for save in relinked {
            for link in save.changedLinks ?? [] where link.kinds.holdsTarget && self.save(of: link.record) == nil {
                // A parent that the record already has cannot have gone.
                if link.kinds.contains(.parent) && !save.movesParent { continue }
                let head = try zone.head(of: link.record)
                if head?.isDeletion == false { continue }
                let role = link.kinds.contains(.parent) ? "the parent" : "a validate reference to"
                let finding =
                    failed[link.record] != nil ? "failed in this batch" : head == nil ? unknown : "was deleted"
                errors[save.id] = ZoneLogError(
                    .referenceViolation,
                    "The record \(save.id) has \(role) \(link.record), which \(finding). Save that first, or in the same batch.",
                    recordID: save.id
                ).at(link.kinds.contains(.parent) ? .parent : .value(.reference(to: link.record, action: .validate)))
            }
        }
        return errors
    }

    private func heldDeletions() -> [Record.ID: ZoneLogError] {
        var errors: [Record.ID: ZoneLogError] = [:]
        for hold in holds where errors[hold.cause] == nil {
            let cause = hold.cause
            let subject = cause == hold.target ? "it" : "it owns \(hold.target), which"
            let role = hold.kinds.contains(.parent) ? "the parent of" : "held by a validate reference from"
            errors[cause] = ZoneLogError(
                .referenceViolation,
                "The record \(cause) cannot be deleted: \(subject) is \(role) \(hold.source). "
                    + "Delete or change that record, first or in the same batch.", recordID: cause)
        }
        return errors
    }

    private mutating func requireDepths(within limit: Int) throws {
        var storedAncestry = Ancestry { [zone] in try zone.liveEvent(for: $0)?.header().parentID }
        var visited: Set<Record.ID> = []
        for (save, depth) in moves where try (depth > limit || save.current != nil) && cause(of: save.id) == nil {
            // A record that moves deeper takes its stored descendants with it.
            let sinks = try save.current != nil && depth > storedAncestry.depth(of: save.id) ?? 0
            var pending = [(id: save.id, depth: depth)]
            while let (id, depth) = pending.popLast() {
                guard depth <= limit else {
                    throw ZoneLogError.overLimit(
                        "parentDepth", of: limit, "The record \(id) would be \(depth) levels deep",
                        "Use a flatter tree.",
                        recordID: save.id
                    ).at(.parent)
                }
                guard sinks, visited.insert(id).inserted else { continue }
                for child in try sources(of: .parent, to: id) { pending.append((child, depth + 1)) }
            }
        }
    }

    private mutating func requireOwnedRecords(within limit: Int) throws {
        var gaining: Set<Record.ID> = []
        for save in relinked where try cause(of: save.id) == nil {
            gaining.formUnion(try save.newOwners())
        }
        for owner in gaining.sorted() {
            let count = try sources(of: .owner, to: owner).count
            guard count > limit else { continue }
            throw ZoneLogError.overLimit(
                "ownedRecords", of: limit, "The record \(owner) would own \(count) records",
                "Spread them over more owners.",
                recordID: owner)
        }
    }
}
