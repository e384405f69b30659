import ZoneLogBytes

extension PredicateParser {
    static func parse(rule text: String, for operations: Set<Rule.Operation>) throws(ZoneLogError) -> RuleCondition {
        var parser = RuleParser(tokens: try PredicateParser(text, arguments: []), operations: operations)
        let test = try parser.disjunction(depth: 0)
        guard parser.tokens.next == .end else { throw parser.tokens.unexpected(wanting: "AND, OR or the end") }
        return RuleCondition(
            test: test, texts: parser.texts, comparisonCount: parser.comparisonCount, readsParent: parser.readsParent,
            fields: parser.fields.sorted { $0.key < $1.key }.map { ($0, $1) })
    }
}

/// What a rule adds to a predicate: `OR`, `nil`, sizes and variables. `docs/rules.md` lists it.
private struct RuleParser {
    typealias Test = RuleCondition.Test
    typealias Operand = RuleCondition.Operand

    var tokens: PredicateParser
    let operations: Set<Rule.Operation>
    var texts: RuleCondition.Texts = RuleCondition.Texts()
    var comparisonCount: Int = 0
    var readsParent: Bool = false
    /// True for those that are read only from the parent.
    var fields: [String: Bool] = [:]

    private static let variables: [String] = ["new", "old", "parent", "user", "owner", "roles"]
    private static let searchAdvice: String = "A rule cannot search for words or measure a distance. Use a validator."

    mutating func disjunction(depth: Int) throws(ZoneLogError) -> Test {
        var alternatives: [Test] = []
        repeat {
            var parts = [try term(depth: depth)]
            while tokens.take("AND", "&&") { parts.append(try term(depth: depth)) }
            alternatives.append(parts.count == 1 ? parts[0] : .all(parts))
        } while tokens.take("OR", "||")
        return alternatives.count == 1 ? alternatives[0] : .any(alternatives)
    }

    private mutating func term(depth: Int) throws(ZoneLogError) -> Test {
        try tokens.require(depth: depth)
        if tokens.take("NOT", "!") { return .not(try term(depth: depth + 1)) }
        if tokens.take("(") {
            let inner = try disjunction(depth: depth + 1)
            try tokens.expect(")")
            return inner
        }
        if tokens.take("TRUEPREDICATE") { return .all([]) }
        if tokens.take("FALSEPREDICATE") { return .any([]) }
        if tokens.takeQuantifier("NONE") { return .not(try comparison(over: .any)) }
        return try comparison(
            over: tokens.takeQuantifier("ALL") ? .all : tokens.takeQuantifier("ANY", "SOME") ? .any : nil)
    }

    private mutating func comparison(over quantifier: PredicateParser.Quantifier?) throws(ZoneLogError) -> Test {
        let (leftColumn, left) = (tokens.column, try operand())
        if case let column = tokens.column, tokens.take("ENDSWITH", "LIKE", "MATCHES") {
            throw .query(
                "A rule cannot match a pattern. Write BEGINSWITH for a prefix, or use a validator.", column: column)
        }
        let (operatorColumn, comparator) = (tokens.column, try tokens.comparator())
        let (modifierColumn, letters) = (tokens.column, Set(try tokens.modifiers().lowercased()))
        let (rightColumn, right) = (tokens.column, try operand())
        guard letters == ["n"] || letters.isSubset(of: "cdl") else {
            throw .query("This modifier is not supported. \(Filter.modifierAdvice)", column: modifierColumn)
        }
        // Text that has lost its quotes, or a variable its $, would otherwise be a field that is always nil.
        for (side, other, column) in [(right, left, rightColumn), (left, right, leftColumn)]
        where side.isBareKey && other.constant == nil {
            throw .query(
                "This needs a variable, as in $new.key or $user. If it is text, put it in quotes.", column: column)
        }
        if let problem = Self.problem(with: comparator, left.constant, right.constant) {
            throw .query(problem, column: operatorColumn)
        }
        comparisonCount += 1
        var comparison = RuleCondition.Comparison(
            quantifier: quantifier, left: left, comparator: comparator, right: right,
            ignoresCase: letters.contains("c"), ignoresAccents: letters.contains("d"))
        comparison.prepare(in: &texts.arena)
        return .comparison(comparison)
    }

    /// What makes a comparison false whatever the record, and so is a slip. Only a constant is known beforehand.
    private static func problem(with comparator: PredicateParser.Operator, _ left: RuleValue?, _ right: RuleValue?)
        -> String?
    {
        switch (comparator, left, right) {
        case (.tokenMatches, _, _): searchAdvice
        case (.equal, _, _), (.notEqual, _, _): nil
        case (_, .absent, _), (_, _, .absent): "Only == and != take nil."
        case (.between, _, .list(let ends)) where ends.members.count == 2: nil
        case (.between, _, _): "BETWEEN takes two values, as in {1, 5}. For variables, write >= and <=."
        case (.oneOf, _, .single): "IN takes a list, as in {1, 2}."
        case (.oneOf, _, _): nil
        case (_, _, .list): "This operator takes one value. For a list, write IN."
        default: nil
        }
    }

    private mutating func operand() throws(ZoneLogError) -> Operand {
        let column = tokens.column
        if tokens.take("NIL", "NULL") { return .constant(.absent) }
        let operand: Operand
        if tokens.take("$") {
            operand = try variable(column: column)
        } else if case .placeholder = tokens.next {
            throw tokens.error("A rule has no arguments. Write the value itself.")
        } else if tokens.take("SELF", "TOKENIZE", "DISTANCETOLOCATION") {
            throw .query(Self.searchAdvice, column: column)
        } else if tokens.isAtKey {
            operand = try key(of: .record)
        } else {
            guard case .values(let values, let isList) = try tokens.operand() else {
                throw tokens.unexpected(wanting: "a value")
            }
            let atoms: [RuleValue.Atom] = values.map { value in
                value.int64.map { .integer($0) } ?? value.double.map { .init($0) }
                    ?? .text(texts.arena.copy(value.string ?? ""))
            }
            return .constant(isList ? .list(RuleValue.List(atoms)) : .single(atoms[0]))
        }
        guard tokens.take(".") else { return operand }
        if tokens.take("LENGTH") { return .length(operand) }
        guard tokens.take("@"), tokens.take("COUNT") else {
            throw tokens.error("Only .length or .@count can follow here. A rule cannot go through a reference.")
        }
        return .count(operand)
    }

    private mutating func variable(column: Int) throws(ZoneLogError) -> Operand {
        let name = tokens.takeWord() ?? ""
        switch name.lowercased() {
        case "user": return .user
        case "owner": return .owner
        case "roles": return .roles
        case "new" where operations == [.delete]: throw .query("A deletion has no $new. Write $old.", column: column)
        case "old" where operations == [.create]: throw .query("A creation has no $old. Write $new.", column: column)
        case let plain:
            guard !plain.isEmpty, let subject = RuleCondition.Subject(rawValue: plain) else {
                let advice = Spelling.suggestion(for: name, among: Self.variables)
                throw .query(
                    "There is no variable $\(name). There are $\(Self.variables.joined(separator: ", $")).\(advice)",
                    column: column)
            }
            readsParent = readsParent || subject == .parent
            return try tokens.take(".") ? key(of: subject) : .system(.recordID, of: subject)
        }
    }

    /// A system key's name always means that key, or a user could pass for a record's creator by adding a field.
    private mutating func key(of subject: RuleCondition.Subject) throws(ZoneLogError) -> Operand {
        let column = tokens.column
        guard let (name, isMarked) = tokens.takeKey() else { throw tokens.unexpected(wanting: "a key") }
        guard !isMarked, let system = QueryKey(name).possibleSystem else {
            do { try Names.validateIdentifier(name, as: "key") } catch { throw .query(error.message, column: column) }
            fields[name] = fields[name] != false && subject == .parent
            return .field(texts.arena.copy(name), of: subject)
        }
        guard system != .recordChangeTag else {
            throw .query("A rule cannot read a change tag. The save's own policy checks that.", column: column)
        }
        return .system(system, of: subject)
    }
}

extension RuleCondition.Operand {
    var constant: RuleValue? { if case .constant(let value) = self { value } else { nil } }

    fileprivate var isBareKey: Bool {
        switch self {
        case .field(_, let subject), .system(_, let subject): subject == .record
        case .length(let inner), .count(let inner): inner.isBareKey
        case .constant, .user, .owner, .roles: false
        }
    }
}
