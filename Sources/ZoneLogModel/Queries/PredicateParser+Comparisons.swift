/// The single tests that a predicate joins.
extension PredicateParser {
    private enum Operator {
        case equal, notEqual, oneOf, contains, beginsWith, between
        case less(orEqual: Bool)
        case greater(orEqual: Bool)
    }

    mutating func comparison() throws(ZoneLogError) -> Filter {
        let start = column
        if takeQuantifier("ALL") {
            throw .query("ALL is not supported. Write ANY, or k CONTAINS a AND k CONTAINS b.", column: start)
        }
        if takeQuantifier("NONE") { throw .query("NONE is not supported. Write NOT ANY.", column: start) }
        let isQuantified = takeQuantifier("ANY", "SOME")
        let left = try operand()
        let operatorColumn = column
        let comparator = try comparator()
        let modifier = try modifier(of: comparator)
        let right = try operand()
        func refusal(_ problem: String) -> ZoneLogError { .query(problem, column: operatorColumn) }

        switch (left, right) {
        case (.wholeRecord, .values(let values, isList: false)):
            guard case .contains = comparator, !isQuantified, let text = values[0].string else { break }
            return .anyWord(of: text)
        case (.key(let key), .values(let values, let isList)):
            if isQuantified, case .notEqual = comparator {
                throw refusal("ANY cannot take !=. Write NOT \(key) CONTAINS the value.")
            }
            if isQuantified, case .contains = comparator {
                throw refusal(
                    "Text cannot be searched for a part. Write ANY \(key) == a member, or self CONTAINS 'word'.")
            }
            var filter = try test(key, comparator, values, isList: isList, modifier: modifier, column: operatorColumn)
            filter.tests[0].isOverMembers = filter.tests[0].isOverMembers || isQuantified
            return filter
        case (.values(let values, let isList), .key(let key)):
            guard let mirrored = Self.mirror(comparator, ofList: isList, isQuantified: isQuantified) else {
                throw refusal("This test needs its key on the left. Write \(key) first.")
            }
            return try test(key, mirrored, values, isList: isList, modifier: modifier, column: operatorColumn)
        case (.key, .key(let key)):
            throw refusal("Two keys cannot be compared. If \(key) is text, put it in quotes.")
        case (.values, .values):
            throw refusal("One side has to be a key. Take the quotes off its name, or write %K.")
        default:
            break
        }
        throw refusal("self is only for word search. Write self CONTAINS 'words'.")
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

    private mutating func comparator() throws(ZoneLogError) -> Operator {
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
        for name in ["ENDSWITH", "LIKE", "MATCHES"] where take(name) {
            throw .query(
                "\(name) is not supported. Write BEGINSWITH for a prefix, or self CONTAINS 'word' for words.",
                column: start)
        }
        if take("NOT") { throw .query("NOT goes before the whole test. Write NOT k IN {a, b}.", column: start) }
        throw unexpected(wanting: "an operator such as ==, IN or BEGINSWITH")
    }

    /// The letter in brackets after an operator: `c` ignores case, and `n` compares bytes.
    private mutating func modifier(of comparator: Operator) throws(ZoneLogError) -> Character? {
        let start = column
        guard take("[") else { return nil }
        let allowsExact =
            switch comparator {
            case .equal, .notEqual, .oneOf, .contains: true
            default: false
            }
        let letter: Character? = take("C") ? "c" : allowsExact && take("N") ? "n" : nil
        guard letter != nil, take("]") else {
            throw .query(
                "This modifier is not supported. Write [c] to ignore case, or ==[n] for exact equality. Only word search ignores accents.",
                column: start)
        }
        return letter
    }

    /// The operator that says the same with its sides swapped.
    private static func mirror(_ comparator: Operator, ofList isList: Bool, isQuantified: Bool) -> Operator? {
        switch (comparator, isList, isQuantified) {
        case (.equal, true, true), (.contains, true, false): .oneOf
        case (.oneOf, false, false): .contains
        case (.equal, _, false), (.notEqual, _, false): comparator
        case (.less(let orEqual), _, false): .greater(orEqual: orEqual)
        case (.greater(let orEqual), _, false): .less(orEqual: orEqual)
        default: nil
        }
    }

    private func test(
        _ key: QueryKey, _ comparator: Operator, _ values: [Value], isList: Bool, modifier: Character?, column: Int
    ) throws(ZoneLogError) -> Filter {
        let exactly = modifier == "n"
        switch (comparator, isList) {
        case (.equal, false), (.oneOf, true): return .equal(key, anyOf: values, exactly: exactly)
        case (.notEqual, false): return !Filter.equal(key, anyOf: values, exactly: exactly)
        case (.contains, false): return .list(key, containsAnyOf: values, exactly: exactly)
        case (.less(let orEqual), false): return .less(key, than: values[0], orEqual: orEqual)
        case (.greater(let orEqual), false): return .greater(key, than: values[0], orEqual: orEqual)
        case (.beginsWith, false): return Filter(key, .prefix(values[0], ignoringCase: modifier == "c"))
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
