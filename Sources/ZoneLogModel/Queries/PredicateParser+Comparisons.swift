/// The single tests that a predicate joins.
extension PredicateParser {
    enum Operator: Equatable {
        case equal, notEqual, oneOf, contains, beginsWith, between, tokenMatches
        case less(orEqual: Bool)
        case greater(orEqual: Bool)
    }

    enum Quantifier {
        case any, all
    }

    mutating func comparison() throws(ZoneLogError) -> Filter {
        let start = column
        if takeQuantifier("NONE") { throw .query("NONE is not supported. Write NOT ANY.", column: start) }
        let quantifier: Quantifier? = takeQuantifier("ALL") ? .all : takeQuantifier("ANY", "SOME") ? .any : nil
        let left = try operand()
        let operatorColumn = column
        let comparator = try comparator()
        let modifierColumn = column
        let modifiers = try modifiers()
        let right = try operand()

        let search = Self.wordSearch(left, comparator, right, quantifier: quantifier)
        guard search != nil || quantifier != .all else {
            throw .query("ALL is not supported. Write ANY, or k CONTAINS a AND k CONTAINS b.", column: start)
        }
        let filter: Filter
        if let search {
            filter = search
        } else {
            filter = try test(left, comparator, right, isQuantified: quantifier == .any, column: operatorColumn)
        }
        guard let modified = filter.modified(by: modifiers) else {
            throw .query("This modifier is not supported. \(Filter.modifierAdvice)", column: modifierColumn)
        }
        return modified
    }

    private func test(_ left: Operand, _ comparator: Operator, _ right: Operand, isQuantified: Bool, column: Int)
        throws(ZoneLogError) -> Filter
    {
        func refusal(_ problem: String) -> ZoneLogError { .query(problem, column: column) }
        switch (left, right) {
        case (.key(let key), .values(let values, let isList)):
            guard isQuantified else { return try test(key, comparator, values, isList: isList, column: column) }
            switch comparator {
            case .notEqual: throw refusal("ANY cannot take !=. Write NOT \(key) CONTAINS the value.")
            // On a plain string this would look like a search for a part of it, so it takes only a list.
            case .contains: return .list(key, containsAnyOf: values)
            case .equal, .oneOf: return Filter.list(key, containsAnyOf: values).fittingItsField
            default:
                var filter = try test(key, comparator, values, isList: isList, column: column)
                filter.tests[0].isOverMembers = true
                return filter.fittingItsField
            }
        case (.values(let values, let isList), .key(let key)):
            switch (comparator, isQuantified) {
            case (.oneOf, true): return .list(key, containsAnyOf: values)
            case (.contains, true): return Filter.list(key, containsAnyOf: values).fittingItsField
            case (.equal, true): return Filter.equal(key, anyOf: values).fittingItsField
            default: break
            }
            guard !isQuantified, let mirrored = Self.mirror(comparator, ofList: isList) else {
                throw refusal("This test needs its key on the left. Write \(key) first.")
            }
            return try test(key, mirrored, values, isList: isList, column: column)
        case (.key, .key(let key)):
            throw refusal("Two keys cannot be compared. If \(key) is text, put it in quotes.")
        case (.values, .values):
            throw refusal("One side has to be a key. Take the quotes off its name, or write %K.")
        case (.words, _), (_, .words):
            throw refusal("tokenize is only for word search. Write ALL tokenize(%@, 'Cdl') IN allTokens.")
        case (.wholeRecord, _), (_, .wholeRecord):
            throw refusal(
                "self is only for word search. Write self CONTAINS 'words', or #self for a field of that name.")
        }
    }

    /// After the word `distanceToLocation`.
    mutating func distance() throws(ZoneLogError) -> Filter {
        let form = "Write distanceToLocation:fromLocation:(key, %@) < metres"
        guard take(":"), take("FROMLOCATION"), take(":"), take("(") else {
            throw error("This is not a distance test. \(form).")
        }
        let start = column
        let first = try operand()
        try expect(",")
        let (key, centre): (QueryKey, Location?)
        switch (first, try operand()) {
        case (.key(let name), .values(let values, isList: false)), (.values(let values, isList: false), .key(let name)):
            (key, centre) = (name, values[0].location)
        default:
            (key, centre) = ("", nil)
        }
        guard let centre else { throw .query("A distance is between a key and a location. \(form).", column: start) }
        try expect(")")
        let operatorColumn = column
        guard case .less(let orEqual) = try comparator() else {
            throw .query(
                "A distance can only be less than a radius. \(form), or sort by distance.", column: operatorColumn)
        }
        let radiusColumn = column
        guard case .values(let values, isList: false) = try operand(),
            let metres = values[0].double ?? values[0].int64.map(Double.init)
        else {
            throw .query("The radius has to be a number. \(form).", column: radiusColumn)
        }
        return .location(key, within: orEqual ? metres.nextUp : metres, of: centre)
    }

    mutating func comparator() throws(ZoneLogError) -> Operator {
        let start = column
        if take("=", "==") { return .equal }
        if take("!=", "<>") { return .notEqual }
        if take("<") { return .less(orEqual: false) }
        if take("<=", "=<") { return .less(orEqual: true) }
        if take(">") { return .greater(orEqual: false) }
        if take(">=", "=>") { return .greater(orEqual: true) }
        if take("IN") { return .oneOf }
        if take("CONTAINS") { return .contains }
        if take("BEGINSWITH") { return .beginsWith }
        if take("BETWEEN") { return .between }
        if take("TOKENMATCHES") { return .tokenMatches }
        for name in ["ENDSWITH", "LIKE", "MATCHES"] where take(name) {
            throw .query(
                "\(name) is not supported. Write BEGINSWITH for a prefix, or self CONTAINS 'word' for words.",
                column: start)
        }
        if take("NOT") { throw .query("NOT goes before the whole test. Write NOT k IN {a, b}.", column: start) }
        throw unexpected(wanting: "an operator such as ==, IN or BEGINSWITH")
    }

    /// The letters in brackets after an operator.
    mutating func modifiers() throws(ZoneLogError) -> String {
        let start = column
        guard take("[") else { return "" }
        guard let letters = takeWord(), take("]") else {
            throw .query("This is not a modifier. \(Filter.modifierAdvice)", column: start)
        }
        return letters
    }

    /// The operator that says the same with its sides swapped.
    private static func mirror(_ comparator: Operator, ofList isList: Bool) -> Operator? {
        switch (comparator, isList) {
        case (.contains, true): .oneOf
        case (.oneOf, false): .contains
        case (.equal, _), (.notEqual, _): comparator
        case (.less(let orEqual), _): .greater(orEqual: orEqual)
        case (.greater(let orEqual), _): .less(orEqual: orEqual)
        default: nil
        }
    }

    private func test(_ key: QueryKey, _ comparator: Operator, _ values: [Value], isList: Bool, column: Int)
        throws(ZoneLogError) -> Filter
    {
        switch (comparator, isList) {
        case (.equal, false), (.oneOf, true): return .equal(key, anyOf: values)
        case (.notEqual, false): return !Filter.equal(key, anyOf: values)
        case (.contains, false): return .list(key, containsAnyOf: values)
        case (.less(let orEqual), false): return .less(key, than: values[0], orEqual: orEqual)
        case (.greater(let orEqual), false): return .greater(key, than: values[0], orEqual: orEqual)
        case (.beginsWith, false): return Filter(key, .prefix(values[0], ignoringCase: false))
        case (.tokenMatches, _): throw .query("TOKENMATCHES takes a string. Put the words in quotes.", column: column)
        case (.between, true) where values.count == 2: return .between(key, values[0], values[1])
        case (.between, _): throw .query("BETWEEN takes two values. Write \(key) BETWEEN {low, high}.", column: column)
        case (.oneOf, false): throw .query("IN takes a list. Write \(key) IN {a, b}.", column: column)
        case (_, true):
            throw .query(
                "This operator takes one value. For a list write \(key) IN {a, b}, or ANY \(key) IN {a, b}.",
                column: column)
        }
    }
}

extension Filter {
    fileprivate var fittingItsField: Filter {
        var filter = self
        filter.tests[0].fitsItsField = true
        return filter
    }
}
