import ZoneLogBytes

/// What the variables stand for, and the judging of a condition by them.
package struct RuleScope {
    package var new: LentRecord?
    package var old: LentRecord?
    package var parent: LentRecord?

    private var arena: ByteArena = ByteArena()
    private let user: RuleValue
    private let owner: RuleValue
    private let roles: RuleValue

    private let spend: (Int) throws -> Void
    /// Parents' long lists, by name and key, since one parent may have every record of a batch.
    private var parentLists: [[ByteView]: RuleValue] = [:]
    private var parentListBytes: Int = 0

    /// - Parameter spend: Is told of the steps that long lists take, before they are taken.
    package init(user: String, owner: String?, roles: Set<String>, spend: @escaping (Int) throws -> Void) {
        var arena = ByteArena()
        self.user = .single(.text(arena.copy(user)))
        self.owner = owner.map { .single(.text(arena.copy($0))) } ?? .absent
        self.roles = .list(RuleValue.List(roles.sorted().map { .text(arena.copy($0)) }))
        (self.arena, self.spend) = (arena, spend)
    }

    /// For when a parent may have changed.
    package mutating func forgetParents() {
        (parentLists, parentListBytes) = ([:], 0)
    }

    mutating func passes(_ test: RuleCondition.Test) throws -> Bool {
        switch test {
        case .all(let tests): return try tests.allSatisfy { try passes($0) }
        case .any(let tests): return try tests.contains { try passes($0) }
        case .not(let inner): return try !passes(inner)
        case .comparison(let comparison):
            let (left, right) = (try value(of: comparison.left), try value(of: comparison.right))
            if comparison.quantifier != nil { try spend(left.members.count / 8) }
            guard comparison.ignoresCase || comparison.ignoresAccents else { return comparison.holds(left, right) }
            var arena = ByteArena()
            defer { withExtendedLifetime(arena) {} }
            func folded(_ value: RuleValue, of operand: RuleCondition.Operand) throws -> RuleValue {
                guard operand.constant == nil else { return value }
                try spend(value.members.count / 2)
                return comparison.folded(value, in: &arena)
            }
            return try comparison.holds(folded(left, of: comparison.left), folded(right, of: comparison.right))
        }
    }

    private mutating func value(of field: EncodedFields.Field, of subject: RuleCondition.Subject) throws -> RuleValue {
        guard field.type & Value.listFlag != 0, field.payload.count > 256 else { return try RuleValue(field) }
        let key = subject == .parent ? parent.map { [$0.name, field.key] } : nil
        if let known = key.flatMap({ parentLists[$0] }) { return known }
        try spend(field.payload.count / 16)
        guard let key else { return try RuleValue(field) }
        if parentListBytes > 1 << 20 { forgetParents() }
        let list = try RuleValue(field).indexed
        (parentLists[key], parentListBytes) = (list, parentListBytes + field.payload.count)
        return list
    }

    private func record(_ subject: RuleCondition.Subject) -> LentRecord? {
        switch subject {
        case .new: new
        case .old: old
        case .parent: parent
        case .record: new ?? old
        }
    }

    private mutating func value(of operand: RuleCondition.Operand) throws -> RuleValue {
        switch operand {
        case .constant(let value): return value
        case .user: return user
        case .owner: return owner
        case .roles: return roles
        case .length(let inner): return try value(of: inner).length.map { .single(.integer(Int64($0))) } ?? .absent
        case .count(let inner):
            guard case .list(let list) = try value(of: inner) else { return .absent }
            return .single(.integer(Int64(list.members.count)))
        case .field(let key, let subject):
            var fields = EncodedFields(record(subject)?.fields ?? .empty)
            while let field = try fields.next() { if field.key == key { return try value(of: field, of: subject) } }
            return .absent
        case .system(let key, let subject):
            guard let record = record(subject) else { return .absent }
            switch key {
            case .creationDate: return .single(.date(record.created.instant.date.timeIntervalSinceReferenceDate))
            case .modificationDate: return .single(.date(record.modified.instant.date.timeIntervalSinceReferenceDate))
            case .recordID: return .single(.text(record.name))
            case .creatorUserRecordID: return .single(.text(record.created.user))
            case .lastModifiedUserRecordID: return .single(.text(record.modified.user))
            case .parent: return record.parent.isEmpty ? .absent : .single(.text(record.parent))
            case .recordType: return .single(.text(record.type))
            case .recordChangeTag: return .absent
            }
        }
    }
}
