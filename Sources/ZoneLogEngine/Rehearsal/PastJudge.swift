import ZoneLogState

/// Holds past commits against rules and a validator, as `RuleCheck` and `Review` would have at the time.
struct PastJudge: Sendable {
    private struct Change {
        let sequence: Int
        let old: RecordHeader?
        let new: LentRecord?
        let gainsOwner: Bool
    }

    /// The commit in hand.
    private struct Sitting {
        let zone: ZoneReader
        let sequences: Range<Int>
        let stamp: Stamp
        let author: Author
        let readFilter: Grants?
        var scope: RuleScope
    }

    private(set) var result: Rehearsal.Result = Rehearsal.Result()
    private let rehearsal: Rehearsal
    private let users: KnownUsers
    private let rulesByType: [String: [Rule]]
    private var refusals: [Rehearsal.Refusal] = []
    /// The roots of each zone's shares, as the walk has come to them.
    private var roots: [ZoneID: Set<Record.ID>] = [:]
    private var past: PastRecords = PastRecords()

    init(_ rehearsal: Rehearsal, users: KnownUsers) {
        (self.rehearsal, self.users) = (rehearsal, users)
        rulesByType = Dictionary(grouping: rehearsal.rules, by: \.recordType)
        for rule in rehearsal.rules { result.refusalsByRule[rule.name] = 0 }
    }

    mutating func takeRefusals() -> [Rehearsal.Refusal] { exchange(&refusals, with: []) }

    /// - Returns: The bytes that it has read.
    mutating func take(_ step: JournalWalk.Step) throws -> Int {
        switch step {
        case .other(.share(let change)):
            guard let root = change.share.root else { break }
            if change.isEnded {
                roots[change.share.zoneID]?.remove(root)
            } else {
                roots[change.share.zoneID, default: []].insert(root)
            }
        case .other(.zone(let id, _, _)): roots[id] = nil
        case .records(let sequences, _, let zone, isLive: true) where sequences.lowerBound > zone.state.horizon.sequence:
            return try judge(sequences, of: zone)
        default: break
        }
        return 0
    }

    private mutating func judge(_ sequences: Range<Int>, of zone: ZoneReader) throws -> Int {
        var (changes, size): ([Change], Int) = ([], 0)
        try zone.forEachEvent(in: sequences) { event in
            let record = try event.header()
            try past.note(event, named: record.name, in: zone)
            size += event.record.count
            // A cascade's deletion has its cause in place of fields.
            guard !event.isDeletion || record.fields.isEmpty else { return }
            let old = try zone.save(replacedBy: event) ?? zone.blankUserRecord(replacedBy: record)
            guard event.kind != .erased, old?.kind != .erased else { return result.erasedCount += 1 }
            var new = event.isDeletion ? nil : LentRecord(record)
            // A replica's records are dated a little earlier only once they have been judged.
            if old == nil { new?.created = record.stamps.modified }
            let before = try old?.header()
            changes.append(
                Change(
                    sequence: event.sequence, old: before, new: new,
                    gainsOwner: try new != nil && before.map { try Link.gainsOwner(from: $0, to: record) } == true))
        }
        result.commitCount += 1
        result.changeCount += changes.count
        var sitting = try sitting(for: sequences, of: zone)
        changes = try changes.filter { change in
            let operation: Rule.Operation = change.new == nil ? .delete : change.old == nil ? .create : .update
            return try passes(change, as: operation, in: &sitting)
                && (!change.gainsOwner || passes(change, as: .delete, in: &sitting))
        }
        try review(changes, in: sitting)
        return size
    }

    private func sitting(for sequences: Range<Int>, of zone: ZoneReader) throws -> Sitting {
        let (stamp, owner) = (try zone.event(at: sequences.lowerBound).header().modified, zone.address.id.owner)
        var author = Author(user: stamp.user, device: stamp.device)
        if owner == nil {
            (author.roles, author.isOperator) = (
                rehearsal.roles[stamp.user] ?? [], rehearsal.operators.contains(stamp.user)
            )
        }
        return Sitting(
            zone: zone, sequences: sequences, stamp: stamp, author: author,
            readFilter: try Access(of: author, to: zone, schema: zone.tables.schema).readFilter,
            scope: RuleScope(
                user: author.user, owner: owner ?? (author.isOperator ? author.user : nil), roles: author.roles
            ) { _ in })
    }

    /// A new owner is judged as a deletion of the record that was there.
    private mutating func passes(_ change: Change, as operation: Rule.Operation, in sitting: inout Sitting) throws
        -> Bool
    {
        let (old, new) = (change.old.map(LentRecord.init), operation == .delete ? nil : change.new)
        guard let record = new ?? old, let rules = rulesByType[record.type.string] else { return true }
        let isAdoption = new == nil && change.new != nil
        (sitting.scope.old, sitting.scope.new, sitting.scope.parent) = (old, new, nil)
        // All that is above a share's root is outside the share.
        let hidesParent =
            !Access.isOwner(sitting.author, of: sitting.zone.address.id)
            && roots[sitting.zone.address.id]?.contains(Record.ID(record.name.string)) == true
        if hidesParent {
            sitting.scope.old?.parent = .empty
            sitting.scope.new?.parent = .empty
        }
        for rule in rules where rule.operations.contains(operation) {
            if !hidesParent, !record.parent.isEmpty, sitting.scope.parent == nil, rule.condition.readsParent {
                let parent = try parent(named: record.parent, evenIfDeleted: isAdoption, in: sitting)
                guard parent?.kind != .erased else {
                    result.erasedCount += 1
                    return true
                }
                sitting.scope.parent = try parent.map { LentRecord(try $0.header()) }
            }
            guard try !rule.condition.holds(in: &sitting.scope) else { continue }
            let id = Record.ID(record.name.string)
            refuse(
                change, rule.refusal(to: isAdoption ? "give a new owner to" : "\(operation)", id), of: id, in: sitting)
            return false
        }
        return true
    }

    /// As the commit leaves it.
    private mutating func parent(named name: ByteView, evenIfDeleted: Bool, in sitting: Sitting) throws -> StoredEvent?
    {
        guard var event = try past.latest(named: name, at: sitting.sequences.upperBound - 1, in: sitting.zone) else {
            return nil
        }
        if event.isDeletion {
            guard evenIfDeleted, let last = try sitting.zone.save(replacedBy: event) else { return nil }
            event = last
        }
        return try sitting.sequences.contains(event.sequence)
            || sitting.readFilter?.allow(.read, event.header()) != false
            ? event : nil
    }

    private mutating func review(_ changes: [Change], in sitting: Sitting) throws {
        guard let validator = rehearsal.validator, !changes.isEmpty else { return }
        let shown = changes.compactMap { change in
            change.new.map { Review.Change(saving: $0, isNew: change.old == nil, gainsOwner: change.gainsOwner) }
                ?? change.old.map(Review.Change.init(deleting:))
        }
        let (zone, sequences, users, past) = (
            sitting.zone, sitting.sequences, users, Locked(exchange(&past, with: PastRecords()))
        )
        defer { self.past = past.withLock { $0 } }
        var review = Review(of: shown, in: zone.address.id, by: sitting.author) { id in
            var event: StoredEvent?
            try past.withLock { past in
                try id.name.withView { event = try past.latest(named: $0, at: sequences.upperBound - 1, in: zone) }
            }
            return try event.flatMap { try zone.save(before: $0, at: sequences.lowerBound - 1) }
                ?? zone.blankUserRecord(id, among: users)
        }
        try validator(&review)
        for (change, item) in zip(changes, shown) {
            if let error = review.refusals[item.id] { refuse(change, error, of: item.id, in: sitting) }
        }
    }

    private mutating func refuse(_ change: Change, _ error: ZoneLogError, of id: Record.ID, in sitting: Sitting) {
        if let rule = error.rule {
            result.refusalsByRule[rule, default: 0] += 1
        } else {
            result.refusalsByValidator += 1
        }
        refusals.append(
            Rehearsal.Refusal(
                zoneID: sitting.zone.address.id, sequence: change.sequence, stamp: sitting.stamp, recordID: id,
                rule: error.rule, message: error.message))
    }
}

/// Finds records as they were where a walk has got to. Events point backwards, so a parent that changes with each of its children
/// would cost all its later versions each time, were it not followed forwards once it has been asked for.
private struct PastRecords: Sendable {
    private static var capacity: Int { 20_000 }

    /// By a hash of the zone and the name.
    private var sequences: [UInt64: Int] = [:]

    mutating func note(_ event: StoredEvent, named name: ByteView, in zone: ZoneReader) throws {
        guard !sequences.isEmpty, let index = sequences.index(forKey: Self.key(name, in: zone)) else { return }
        sequences.values[index] = event.sequence
    }

    /// - Parameter point: The last event that has been noted.
    mutating func latest(named name: ByteView, at point: Int, in zone: ZoneReader) throws -> StoredEvent? {
        let key = Self.key(name, in: zone)
        if let known = try sequences[key].flatMap(zone.retainedEvent), try known.header().name == name { return known }
        let found = try zone.lastEvent(of: Record.ID(name.string), at: point)
        if sequences.count >= Self.capacity { sequences.removeAll(keepingCapacity: true) }
        sequences[key] = found?.sequence
        return found
    }

    private static func key(_ name: ByteView, in zone: ZoneReader) -> UInt64 {
        XXH64.hash(name, seed: UInt64(zone.state.number))
    }
}
