import ZoneLogBytes

/// A rule's `require`, parsed.
package struct RuleCondition: Sendable {
    indirect enum Test: Sendable {
        case all([Test])
        case any([Test])
        case not(Test)
        case comparison(Comparison)
    }

    struct Comparison: Sendable {
        /// Set to test each member of the left side.
        let quantifier: PredicateParser.Quantifier?
        let left: Operand
        let comparator: PredicateParser.Operator
        let right: Operand
        let ignoresCase: Bool
        let ignoresAccents: Bool
    }

    enum Subject: String, CaseIterable, Sendable {
        case new, old, parent
        /// What a key without a variable is of: `$new`, or in a deletion `$old`.
        case record = ""
    }

    /// The bytes of text in these belong to the condition.
    enum Operand: @unchecked Sendable {
        case constant(RuleValue)
        case user, owner, roles
        case system(QueryKey.System, of: Subject)
        case field(ByteView, of: Subject)
        indirect case length(Operand)
        indirect case count(Operand)
    }

    /// Keeps those bytes.
    struct Texts: @unchecked Sendable {
        var arena: ByteArena = ByteArena()
    }

    let test: Test
    let texts: Texts
    package let comparisonCount: Int
    package let readsParent: Bool

    package func holds(in scope: RuleScope) throws -> Bool {
        try scope.passes(test)
    }
}

/// What the variables stand for, and the judging of a condition by them.
package struct RuleScope {
    package var new: LentRecord?
    package var old: LentRecord?
    package var parent: LentRecord?

    private var arena: ByteArena = ByteArena()
    private let user: RuleValue
    private let owner: RuleValue
    private let roles: RuleValue

    package init(user: String, owner: String?, roles: Set<String>) {
        var arena = ByteArena()
        self.user = .single(.text(arena.copy(user)))
        self.owner = owner.map { .single(.text(arena.copy($0))) } ?? .absent
        self.roles = .list(roles.sorted().map { .text(arena.copy($0)) })
        self.arena = arena
    }

    fileprivate func passes(_ test: RuleCondition.Test) throws -> Bool {
        switch test {
        case .all(let tests): return try tests.allSatisfy(passes)
        case .any(let tests): return try tests.contains(where: passes)
        case .not(let inner): return try !passes(inner)
        case .comparison(let comparison):
            let (left, right) = (try value(of: comparison.left), try value(of: comparison.right))
            guard comparison.ignoresCase || comparison.ignoresAccents else { return comparison.holds(left, right) }
            var folded = ByteArena()
            defer { withExtendedLifetime(folded) {} }
            return comparison.holds(
                left.mappingText { comparison.fold($0, into: &folded) },
                right.mappingText { comparison.fold($0, into: &folded) })
        }
    }

    private func record(_ subject: RuleCondition.Subject) -> LentRecord? {
        switch subject {
        case .new: new
        case .old: old
        case .parent: parent
        case .record: new ?? old
        }
    }

    private func value(of operand: RuleCondition.Operand) throws -> RuleValue {
        switch operand {
        case .constant(let value): return value
        case .user: return user
        case .owner: return owner
        case .roles: return roles
        case .length(let inner): return try value(of: inner).length.map { .single(.integer(Int64($0))) } ?? .absent
        case .count(let inner):
            guard case .list(let members) = try value(of: inner) else { return .absent }
            return .single(.integer(Int64(members.count)))
        case .field(let key, let subject):
            var fields = EncodedFields(record(subject)?.fields ?? .empty)
            while let field = try fields.next() { if field.key == key { return try RuleValue(field) } }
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

extension RuleCondition.Comparison {
    fileprivate func fold(_ text: ByteView, into arena: inout ByteArena) -> ByteView {
        let plain = ignoresAccents ? arena.copy(Folding.withoutAccents(text)) : text
        return ignoresCase ? arena.slice { Folding.append(plain, to: &$0) }.view : plain
    }

    fileprivate func holds(_ left: RuleValue, _ right: RuleValue) -> Bool {
        guard let quantifier else { return holds(left, against: right) }
        // Both lists may be a user's, and long.
        let set = comparator == .oneOf ? Set(right.members) : nil
        func passes(_ member: RuleValue.Atom) -> Bool {
            if let set { return set.contains(member) }
            return comparator == .contains ? right == .single(member) : holds(.single(member), against: right)
        }
        return quantifier == .any ? left.members.contains(where: passes) : left.members.allSatisfy(passes)
    }

    private func holds(_ left: RuleValue, against right: RuleValue) -> Bool {
        switch (comparator, left, right) {
        case (.equal, _, _): left == right
        case (.notEqual, _, _): left != right
        case (.less(let orEqual), .single(let one), .single(let other)): one.precedes(other, orEquals: orEqual)
        case (.greater(let orEqual), .single(let one), .single(let other)): other.precedes(one, orEquals: orEqual)
        case (.oneOf, .single(let one), .list(let members)), (.contains, .list(let members), .single(let one)):
            members.contains(one)
        case (.beginsWith, .single(.text(let text)), .single(.text(let prefix))): text.starts(with: prefix)
        case (.between, .single(let one), .list(let ends)):
            ends.count == 2 && ends[0].precedes(one, orEquals: true) && one.precedes(ends[1], orEquals: true)
        default: false
        }
    }
}
