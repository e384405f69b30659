import ZoneLogBytes

/// One way to find the records that may match a query.
package struct AccessPath {
    /// Keys from `lower` up to, and not including, `upper`.
    package struct KeyRange {
        package let lower: ByteString
        package let upper: ByteString

        package init(lower: ByteString, upper: ByteString) {
            (self.lower, self.upper) = (lower, upper)
        }
    }

    package enum Search {
        /// Ranges of a values index. If it is ordered, each is in the query's order after a fixed prefix.
        case ranges([(prefix: ByteString, range: KeyRange)])
        case words([ByteString])
        case circle(Location, metres: Double)
    }

    package let definition: IndexDefinition
    package let search: Search
    /// Whether it yields records in the order of the first sort key, or of names where there is none.
    package var isOrdered: Bool = false
    /// The tests that everything it yields is sure to pass, by their place in the query.
    package var settles: [Int] = []

    /// The paths that narrow a query, and the one that goes through its whole type in order.
    /// - Parameter inOrder: Whether an index may have the first sort key after its own.
    package static func all(for matcher: Matcher, inOrder: Bool = true) -> (narrow: [AccessPath], whole: AccessPath) {
        let first = matcher.sortKeys.first
        let order = first.flatMap {
            inOrder && $0.origin == nil ? IndexDefinition.Column(key: $0.key, isDescending: $0.isDescending) : nil
        }
        let isOrdered = first == nil || order != nil
        let tests = matcher.tests.enumerated().filter { !$0.element.isNegated }
        let orderBounds = order.flatMap { column in
            bounds(on: column, from: tests.filter { $0.element.column == IndexDefinition.Column(key: column.key) })
        }
        func path(_ columns: [IndexDefinition.Column?], _ search: Search, isOrdered: Bool, settles: [Int]) -> AccessPath
        {
            AccessPath(
                definition: IndexDefinition(type: matcher.type, kind: .values(columns.compactMap(\.self))),
                search: search, isOrdered: isOrdered, settles: settles)
        }
        func run(after prefix: ByteString) -> (ByteString, KeyRange) {
            (
                prefix,
                orderBounds.map { KeyRange(lower: prefix + $0.range.lower, upper: prefix + $0.range.upper) }
                    ?? KeyRange(lower: prefix, upper: prefix + ByteString(arrayLiteral: 0xFF, 0xFF))
            )
        }

        let whole = path([order], .ranges([run(after: [])]), isOrdered: isOrdered, settles: orderBounds?.settles ?? [])
        var narrow = orderBounds == nil ? [] : [whole]
        var ranged: Set<IndexDefinition.Column> = orderBounds == nil ? [] : [.init(key: order?.key ?? .recordID)]
        var secondChoices: [AccessPath] = []
        for (number, test) in tests {
            let column = test.column
            switch test.check {
            case .oneOf(let keys, let exactly):
                let isExact = exactly == nil && keys.allSatisfy { $0.count < IndexDefinition.maximumKeyLength }
                let runs = Set(keys.map(column.entryKey)).sorted().map(run)
                narrow.append(
                    path(
                        [column, order], .ranges(runs), isOrdered: isOrdered,
                        settles: (isExact ? [number] : []) + (orderBounds?.settles ?? [])))
            case .range, .prefix:
                // Different members of a list may meet different tests.
                let alike = tests.filter {
                    test.isOverMembers ? $0.offset == number : $0.element.column == column
                }
                guard ranged.insert(column).inserted, let (range, settles) = bounds(on: column, from: alike) else {
                    continue
                }
                narrow.append(path([column], .ranges([(ByteString(), range)]), isOrdered: false, settles: settles))
            case .anyWord(let search, let keys):
                let definition = IndexDefinition(type: matcher.type, kind: .words(keys))
                let terms = search.terms(fromEnd: false)
                let isExact =
                    search.isSettledByTerms && terms.allSatisfy { $0.count < IndexDefinition.maximumKeyLength }
                narrow.append(
                    AccessPath(definition: definition, search: .words(terms), settles: isExact ? [number] : []))
                if !search.isSettledByTerms {
                    secondChoices.append(
                        AccessPath(definition: definition, search: .words(search.terms(fromEnd: true))))
                }
            case .within(let metres, let centre):
                narrow.append(
                    AccessPath(
                        definition: IndexDefinition(type: matcher.type, kind: .places(test.key)),
                        search: .circle(centre, metres: metres), settles: [number]))
            case .never, .allOf:
                break
            }
        }
        return (narrow + secondChoices, whole)
    }

    /// The keys of one column that can pass all these tests. Nil if none of them is a range or a prefix.
    private static func bounds(on column: IndexDefinition.Column, from tests: [(offset: Int, element: Matcher.Test)])
        -> (range: KeyRange, settles: [Int])?
    {
        var (range, settles): (KeyRange?, [Int]) = (nil, [])
        for (number, test) in tests {
            var ends: [(key: ByteString, isIncluded: Bool)]
            var isExact = true
            let family: (key: ByteString, isIncluded: Bool) = ([test.family ?? 0], true)
            switch test.check {
            case .range(let lower, let upper): ends = [lower ?? family, upper ?? family]
            case .prefix(let start, let composed):
                ends = [(start, true), (start, true)]
                isExact = composed == nil
            default: continue
            }
            if column.isDescending { ends.reverse() }
            let keys = ends.map { column.entryKey(for: $0.key) }
            let areCut = keys.map { $0.count >= IndexDefinition.maximumKeyLength }
            let lower = ends[0].isIncluded || areCut[0] ? keys[0] : keys[0].successor
            let upper = ends[1].isIncluded || areCut[1] ? keys[1].successor : keys[1]
            range = KeyRange(lower: max(lower, range?.lower ?? lower), upper: min(upper, range?.upper ?? upper))
            if isExact && !areCut.contains(true) { settles.append(number) }
        }
        return range.map { ($0, settles) }
    }
}

extension Matcher.Test {
    /// The column whose keys are the ones that this test compares.
    fileprivate var column: IndexDefinition.Column {
        IndexDefinition.Column(key: key, isOverMembers: isOverMembers, ignoresAccents: ignoresAccents)
    }
}
