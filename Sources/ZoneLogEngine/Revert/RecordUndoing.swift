import ZoneLogState

/// Undoes some of one record's events, from its latest back, and without regard to other records.
///
/// The log has whole versions, so an event counts as having written the fields whose values it changed.
struct RecordUndoing {
    private typealias Reason = Revert.Leftover.Reason

    private(set) var step: RevertStep
    private(set) var leftovers: [Revert.Leftover] = []

    private let zone: ZoneReader
    /// The keys that commits which stay have changed, later than the event in hand and in the same life of the record.
    private var kept: Set<String> = []
    /// Whether such a commit has brought the record back, which shows as well as a change does that it is wanted.
    private var wasBroughtBack: Bool = false
    /// Set once a commit that stays has deleted the record or taken its name. Nothing before that can be undone.
    private var obstacle: Reason?
    /// When each record of this name that such a commit has deleted was created.
    private var deleted: Set<Stamp> = []
    /// What the record would be if nothing stood in the way. It is left over only where that differs from the outcome, so
    /// a revert that is run again finds its own work done.
    private var wanted: RevertStep.Version?

    /// - Parameter first: The earliest event that may be undone.
    init(of id: Record.ID, since first: Int, in zone: ZoneReader, undoing isUndone: (StoredEvent) throws -> Bool) throws
    {
        guard let head = try zone.head(of: id) else { throw ZoneLogError.damaged("The record \(id) has no head") }
        let current = head.isDeletion ? nil : RevertStep.Version(base: head.sequence)
        (self.zone, step, wanted) = (zone, RevertStep(id: id, head: head.sequence, target: current), current)
        var (isErased, isBack) = (false, false)
        try zone.forEachVersion(from: head.sequence) { event in
            guard event.sequence >= first else { return false }
            // A deletion that an earlier revert has undone, and which so never ended the record's life.
            if exchange(&isBack, with: false) { return true }
            let old = try zone.save(replacedBy: event)
            guard try isUndone(event) else {
                let former = try old == nil ? Self.save(broughtBackBy: event, in: zone) : nil
                isBack = former != nil
                wasBroughtBack = wasBroughtBack || isBack
                try keep(event, over: old ?? former)
                return true
            }
            isErased = old?.kind == .erased
            if !isErased { try undo(event, over: old) }
            return !isErased
        }
        if isErased { leave(nil, because: .erased) } else { try findLeftovers() }
    }

    /// Whether the step would change anything.
    func hasEffect() throws -> Bool {
        let current = try zone.liveEvent(for: step.id)?.copiedRecord()
        guard let current, let target = try step.target?.record(in: zone) else {
            return (current == nil) != (step.target == nil)
        }
        return target.type != current.type || target.created != current.created
            || !Self.differingKeys(current, target).isEmpty
    }

    private mutating func keep(_ event: StoredEvent, over old: StoredEvent?) throws {
        if event.isDeletion {
            obstacle = obstacle ?? .deletedSince
            deleted.insert(try event.header().created)
        } else if let old, try old.isSameRecord(as: event) {
            kept.formUnion(try event.changedKeys(since: old))
        } else {
            obstacle = .nameTaken
        }
    }

    private mutating func undoCreation() {
        wanted = nil
        if obstacle == .deletedSince && step.target == nil {
            // The record that it made is gone as it is, and the name is free for one that came before.
            (obstacle, kept, wasBroughtBack) = (nil, [], false)
        } else if obstacle == nil && (!kept.isEmpty || wasBroughtBack) {
            obstacle = .changedSince
        } else if obstacle == nil {
            step.target = nil
        }
    }

    private mutating func undo(_ event: StoredEvent, over old: StoredEvent?) throws {
        guard let old else { return undoCreation() }
        guard try !event.isDeletion && old.isSameRecord(as: event) else {
            if !event.isDeletion { undoCreation() }
            wanted = RevertStep.Version(base: old.sequence)
            if try obstacle == nil && deleted.contains(old.header().created) { obstacle = .deletedSince }
            if obstacle == nil { step.target = wanted }
            return
        }
        for key in try event.changedKeys(since: old) {
            if wanted == nil { wanted = RevertStep.Version(base: event.sequence) }
            wanted?.sources[key] = old.sequence
            if obstacle == nil && !kept.contains(key) { step.target?.sources[key] = old.sequence }
        }
    }

    private mutating func findLeftovers() throws {
        guard obstacle != nil || !kept.isEmpty else { return }
        // Whatever was wanted of a record that has since been erased is gone with it.
        if let base = wanted?.base, try zone.event(at: base).kind == .erased { return leave(nil, because: .erased) }
        let (wanted, outcome) = try (wanted?.record(in: zone), step.target?.record(in: zone))
        guard let wanted, let outcome, wanted.created == outcome.created else {
            if wanted != nil || outcome != nil { leave(nil, because: obstacle ?? .changedSince) }
            return
        }
        for key in Self.differingKeys(wanted, outcome) where self.wanted?.sources[key] != nil {
            leave(key, because: .changedSince)
        }
    }

    private mutating func leave(_ key: String?, because reason: Reason) {
        leftovers.append(Revert.Leftover(step.id, key: key, reason: reason))
    }

    /// Only a revert gives a new record the date and the creator of the last that had its name.
    private static func save(broughtBackBy creation: StoredEvent, in zone: ZoneReader) throws -> StoredEvent? {
        guard let last = try creation.previous().flatMap(zone.retainedEvent).flatMap(zone.save(replacedBy:)) else {
            return nil
        }
        return try last.isSameRecord(as: creation) ? last : nil
    }

    private static func differingKeys(_ one: Record, _ other: Record) -> [String] {
        let (these, those) = (one.fields, other.fields)
        return Set(these.keys).union(those.keys).filter { these[$0] != those[$0] }
            + (one.parent == other.parent ? [] : [RevertStep.Version.parentKey])
    }
}

extension Revert.Leftover {
    init(_ id: Record.ID, key: String?, reason: Reason) {
        self.init(recordID: id, field: key == RevertStep.Version.parentKey ? "parent" : key, reason: reason)
    }
}
