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
        private(set) var left: Operand
        let comparator: PredicateParser.Operator
        private(set) var right: Operand
        let ignoresCase: Bool
        let ignoresAccents: Bool

        /// Does once for its constants what each record would otherwise pay for.
        mutating func prepare(in arena: inout ByteArena) {
            left = left.constant.map { .constant(folded($0, in: &arena).indexed) } ?? left
            right = right.constant.map { .constant(folded($0, in: &arena).indexed) } ?? right
        }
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
    /// Each field that it reads, once.
    package let fields: [(key: String, isOfParent: Bool)]

    package func holds(in scope: inout RuleScope) throws -> Bool {
        try scope.passes(test)
    }
}

extension RuleCondition.Comparison {
    func folded(_ value: RuleValue, in arena: inout ByteArena) -> RuleValue {
        value.mappingText { text in
            let plain = ignoresAccents ? arena.copy(Folding.withoutAccents(text)) : text
            return ignoresCase ? arena.slice { Folding.append(plain, to: &$0) }.view : plain
        }
    }

    func holds(_ left: RuleValue, _ right: RuleValue) -> Bool {
        guard let quantifier else { return holds(left, against: right) }
        // Both lists may be a user's, and long.
        let right = comparator == .oneOf ? right.indexed : right
        func passes(_ member: RuleValue.Atom) -> Bool {
            if comparator == .oneOf, case .single(let only) = right { return member == only }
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
        case (.oneOf, .single(let one), .list(let list)), (.contains, .list(let list), .single(let one)):
            list.contains(one)
        case (.beginsWith, .single(.text(let text)), .single(.text(let prefix))): text.starts(with: prefix)
        case (.between, .single(let one), .list(let ends)):
            ends.members.count == 2 && ends.members[0].precedes(one, orEquals: true)
                && one.precedes(ends.members[1], orEquals: true)
        default: false
        }
    }
}
