import ZoneLogState

/// Holds one modify's items against the store's rules. It comes after `WriteCheck`, so it meets only records that the author
/// can see, and it hides a parent that they cannot.
struct RuleCheck {
    private typealias Change = (operation: Rule.Operation, old: LentRecord?, new: LentRecord?)

    /// The rules for one operation on one type.
    private final class Selection {
        let rules: [Rule]
        /// Kept apart, as they are cheaper to copy than their rules.
        let conditions: [RuleCondition]
        let readsParent: Bool

        init(_ rules: [Rule]) {
            (self.rules, conditions) = (rules, rules.map(\.condition))
            readsParent = conditions.contains(where: \.readsParent)
        }
    }

    private let rulesByType: [String: [Rule]]
    private let zone: ZoneReader
    private let access: Access
    private let now: RecordHeader.LentStamp
    private var scope: RuleScope
    /// Nil for one that is absent or hidden.
    private var storedParents: [ByteView: LentRecord?] = [:]

    /// Nil if the store has no rules.
    init?(
        _ schema: StoredSchema, for author: Author, with access: Access, in zone: ZoneReader,
        now: RecordHeader.LentStamp
    ) {
        guard !schema.rules.isEmpty else { return nil }
        (rulesByType, self.zone, self.access, self.now) = (schema.rulesByType, zone, access, now)
        let owner = zone.address.id.owner ?? (author.isOperator ? author.user : nil)
        scope = RuleScope(user: author.user, owner: owner, roles: author.roles, spend: zone.tables.spend)
    }

    mutating func refusals(ofSavesIn state: EndState) throws -> [Record.ID: ZoneLogError] {
        let errors = try refusals(
            of: state.saves.map {
                ($0.current == nil ? .create : .update, $0.current.map(LentRecord.init), $0.record(at: now))
            },
            in: state)
        guard errors.isEmpty else { return errors }
        // No rule judges a cascade, so a new owner would otherwise be a way round them.
        let adopted = try state.saves.indices.filter { try state.saves[$0].gainsOwner() }.map { state.saves[$0] }
        return try refusals(
            of: adopted.map { (.delete, $0.current.map(LentRecord.init), nil) }, in: state, verb: "give a new owner to")
    }

    /// For once the cascade is known.
    mutating func refusals(ofDeletionsIn state: EndState) throws -> [Record.ID: ZoneLogError] {
        try refusals(of: state.requestedRemovals.map { (.delete, LentRecord($0.header), nil) }, in: state)
    }

    private mutating func refusals(of changes: [Change], in state: EndState, verb: String? = nil) throws -> [Record.ID:
        ZoneLogError]
    {
        var (byType, parents): ([ByteView: [Selection]], [ByteView]) = ([:], [])
        var last: (type: ByteView, byOperation: [Selection])?
        let selected = changes.map { change -> Selection? in
            guard let record = change.new ?? change.old else { return nil }
            if last?.type != record.type {
                last = (record.type, byType[record.type] ?? selections(for: record.type))
                byType[record.type] = last?.byOperation
            }
            let selection = last?.byOperation[change.operation.index]
            if selection?.readsParent == true { parents.append(record.parent) }
            return selection?.rules.isEmpty == false ? selection : nil
        }
        try load(parents)
        scope.forgetParents()

        var (errors, reliances): ([Record.ID: ZoneLogError], [Record.ID: Record.ID]) = ([:], [:])
        for (index, selection) in selected.enumerated() {
            guard let selection else { continue }
            let change = changes[index]
            guard let record = change.new ?? change.old else { continue }
            let item = try enter(change, of: record, in: state, readingParent: selection.readsParent)
            let size = 64 + record.fields.count + (change.old?.fields.count ?? 0) + (scope.parent?.fields.count ?? 0)
            for (place, condition) in selection.conditions.enumerated() {
                try zone.tables.spend((condition.comparisonCount * size) >> 9)
                guard try !condition.holds(in: &scope) else { continue }
                let id = Record.ID(record.name.string)
                errors[id] = selection.rules[place].refusal(to: verb ?? "\(change.operation)", id)
                reliances[id] = condition.readsParent ? item : nil
                break
            }
        }
        // What was refused for another item's change to its parent is judged again if that item might drop out.
        let certain = errors.filter { reliances[$0.key] == nil }
        let likely = errors.filter { reliances[$0.key].map { errors[$0] == nil } ?? true }
        return [certain, likely].first { !$0.isEmpty } ?? errors
    }

    /// For each operation, by its index.
    private func selections(for type: ByteView) -> [Selection] {
        let rules = rulesByType[type.string] ?? []
        return Rule.Operation.all.map { operation in Selection(rules.filter { $0.operations.contains(operation) }) }
    }

    private mutating func load(_ parents: [ByteView]) throws {
        var names: [ByteView] = []
        for name in parents where !name.isEmpty && storedParents.index(forKey: name) == nil {
            storedParents[name] = .some(nil)
            names.append(name)
        }
        let filter = access.readFilter
        for (name, latest) in zip(names, try zone.latest(named: names)) {
            guard let header = try latest.save?.header(), filter?.allow(.read, header) ?? true else { continue }
            storedParents[name] = LentRecord(header)
        }
    }

    /// Points the variables at one change.
    /// - Returns: The item that saves or deletes its parent, if one does.
    private mutating func enter(_ change: Change, of record: LentRecord, in state: EndState, readingParent: Bool) throws
        -> Record.ID?
    {
        (scope.old, scope.new, scope.parent) = (change.old, change.new, nil)
        guard !record.parent.isEmpty else { return nil }
        // All that is above a share's root is outside the share.
        if case .participant = access, try zone.isRoot(Record.ID(record.name.string)) {
            scope.old?.parent = .empty
            scope.new?.parent = .empty
            return nil
        }
        guard readingParent else { return nil }
        if change.operation == .delete, let cause = try state.cause(of: Record.ID(record.parent.string)) {
            return cause
        }
        let saved = state.save(named: record.parent)
        scope.parent = saved?.record(at: now) ?? storedParents[record.parent] ?? nil
        return saved?.id
    }
}
