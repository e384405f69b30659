import Foundation
import ZoneLogBytes

extension Matcher {
    private static var maximumTests: Int { 1_000 }
    private static var maximumValues: Int { 10_000 }
    private static var maximumSortKeys: Int { 16 }

    /// - Throws: `invalidArguments` for a query that breaks a rule, or that production has no index for.
    package init(_ written: Query, schema: Schema, environment: Schema.Environment) throws {
        let query = written.resolved(in: schema)
        guard query.filter.tests.count <= Self.maximumTests, query.sortKeys.count <= Self.maximumSortKeys else {
            throw ZoneLogError.query(
                "A query takes at most \(Self.maximumTests) tests and \(Self.maximumSortKeys) sort keys. Use IN for a list of values.",
                code: .limitExceeded)
        }
        try Names.validateIdentifier(query.recordType, as: "record type")
        guard query.recordType != "Users" else {
            throw ZoneLogError.query(
                "The Users type cannot be queried. Keep what you need to search in a type of your own.")
        }
        var checker = Checker(
            typeName: query.recordType, type: schema.types[query.recordType], isProduction: environment == .production)
        guard checker.type != nil || !checker.isProduction else {
            throw ZoneLogError.query(
                "The production schema has no record type \(query.recordType). Import one that has it.")
        }
        type = query.recordType
        tests = try query.filter.tests.map { test in
            do throws(ZoneLogError) {
                guard test.condition.values.count <= Self.maximumValues else {
                    throw .query(
                        "A list takes at most \(Self.maximumValues) values. Split the query.", code: .limitExceeded)
                }
                return try checker.compile(test)
            } catch {
                throw ZoneLogError.query(error.message, column: test.column, code: error.code)
            }
        }
        for sortKey in query.sortKeys { try checker.check(sortKey) }
        sortKeys = Array(query.sortKeys.prefix { $0 != .ascending(.recordID) })
        needs = checker.needs
        let fields = checker.type?.fields
        unknownNames =
            fields == nil ? [type] : needs.map(\.field).filter { fields?[$0] == nil && Schema.systemFields[$0] == nil }
        let naming = query.filter.tests.first { test in
            if case .oneOf = test.condition { test.key == .recordID && !test.isNegated } else { false }
        }
        names = naming.map { test in
            Set(test.condition.values.compactMap(\.recordID)).filter {
                $0.name.utf8.count <= Names.maximumBytes
            }.sorted()
        }
    }
}

extension Filter.Condition {
    /// Commits are timed in microseconds, and JSON gives them to the nearest millisecond. So that such a time finds its
    /// own record, a whole millisecond stands for every time that rounds to it.
    fileprivate var toTheMillisecond: Filter.Condition {
        func widened(_ bound: Filter.Bound?, isLower: Bool) -> Filter.Bound? {
            guard let bound, let date = bound.value.date, Instant(date).map({ $0.microseconds % 1_000 == 0 }) == true
            else { return bound }
            return Filter.Bound(
                value: .date(date + (bound.isIncluded == isLower ? -500.5e-6 : 499.5e-6)), isIncluded: bound.isIncluded)
        }
        switch self {
        case .range(let lower, let upper):
            return .range(lower: widened(lower, isLower: true), upper: widened(upper, isLower: false))
        case .oneOf(let values, _) where values.count == 1:
            let bound = Filter.Bound(value: values[0], isIncluded: true)
            return Filter.Condition.range(lower: bound, upper: bound).toTheMillisecond
        default:
            return self
        }
    }

    package var values: [Value] {
        switch self {
        case .oneOf(let values, _), .allOf(let values): values
        case .range(let lower, let upper): [lower?.value, upper?.value].compactMap(\.self)
        case .prefix(let value, _): [value]
        case .within(let metres, let centre): [.double(metres), .location(centre)]
        case .anyWord(let text): [.string(text)]
        case .never, .refused: []
        }
    }
}

/// Holds a query against one record type. In development, a field that no save has had yet passes every check.
private struct Checker {
    let typeName: String
    let type: Schema.RecordType?
    let isProduction: Bool
    var needs: [(field: String, option: Schema.IndexOptions)] = []

    var searchable: [String]? {
        guard let fields = type?.fields, isProduction || fields.values.contains(where: \.type.isEncrypted) else {
            return nil
        }
        return fields.filter { $1.type.isSearchable && (!isProduction || $1.options.contains(.searchable)) }.keys
            .sorted()
    }

    mutating func compile(_ test: Filter.Test) throws(ZoneLogError) -> Matcher.Test {
        func compiled(_ check: Matcher.Check, family: UInt8? = nil) -> Matcher.Test {
            Matcher.Test(
                key: test.key ?? .recordID, check: check, isOverMembers: test.isOverMembers, isNegated: test.isNegated,
                ignoresAccents: test.ignoresAccents && family == Scalar.string(.empty).family, family: family)
        }
        if case .refused(let problem) = test.condition { throw .query(problem) }
        if case .anyWord(let text) = test.condition {
            return compiled(.anyWord(WordSearch(anyOf: text), in: try wordFields(test.key)))
        }
        guard let key = test.key else { return compiled(.never) }
        if let flaw = test.condition.values.lazy.compactMap(\.flaw).first { throw .query("A value for \(key) \(flaw)") }
        let field = try field(key, needing: .queryable)
        try requireShape(of: field, for: test, key: key)
        if case .within(let metres, let centre) = test.condition {
            guard field?.scalar ?? .location == .location else {
                throw .query("\(key) is not a location, so it has no distance. Compare it with < or ==.")
            }
            guard metres >= 0 else { throw .query("The radius is negative. Give it in metres, from 0 up.") }
            return compiled(.within(metres: metres, of: centre))
        }
        if key.system == .recordChangeTag { return compiled(try tagCheck(test.condition)) }

        // A user or a record can be named by a plain string where the key can only be a reference.
        let takesNames = key.system != nil && field?.scalar == .reference
        func keyOf(_ value: Value) -> ByteString {
            (takesNames ? value.string.map { .reference(to: Record.ID($0)) } ?? value : value).withScalar {
                $0.ignoringAccents(test.ignoresAccents, \.key)
            }
        }
        let family = try family(of: test.condition.values, keys: test.condition.values.map(keyOf), for: key, field)
        switch key.system != nil && field?.scalar == .timestamp ? test.condition.toTheMillisecond : test.condition {
        case .oneOf(let values, let exactly):
            let strings = exactly && !takesNames ? Set(values.compactMap { $0.string?.withView(ByteString.init) }) : nil
            return compiled(.oneOf(Set(values.map(keyOf)), exactly: strings), family: family)
        case .allOf(let values):
            return compiled(.allOf(Set(values.map(keyOf))), family: family)
        case .range(let lower, let upper):
            return compiled(
                .range(
                    lower: lower.map { (keyOf($0.value), $0.isIncluded) },
                    upper: upper.map { (keyOf($0.value), $0.isIncluded) }), family: family)
        case .prefix(let value, let ignoringCase):
            guard var text = value.string, !takesNames else {
                throw .query("BEGINSWITH is for string fields and takes a string. Compare \(key) with < or ==.")
            }
            if test.ignoresAccents { text = text.withView(Folding.withoutAccents) }
            let whole = keyOf(value)
            return compiled(
                .prefix(
                    whole.prefix(whole.count - 2),
                    composed: ignoringCase ? nil : text.withView { Folding.withComposed($0, ByteString.init) }),
                family: family)
        case .never, .refused, .anyWord, .within:
            return compiled(.never)
        }
    }

    mutating func check(_ sortKey: SortKey) throws(ZoneLogError) {
        if let flaw = sortKey.origin?.flaw { throw .query("The place to sort \(sortKey.key) from \(flaw)") }
        guard let field = try field(sortKey.key, needing: .sortable) else { return }
        guard !field.isList else {
            throw .query("\(sortKey.key) is a list, which has no order. Sort by a single value.")
        }
        guard (field.scalar == .location) == (sortKey.origin != nil) else {
            throw .query(
                "\(sortKey.key) is a \(field). Sort a location by its distance from a place, and anything else ascending or descending."
            )
        }
    }

    private mutating func field(_ key: QueryKey, needing option: Schema.IndexOptions) throws(ZoneLogError) -> Schema
        .FieldType?
    {
        if key.system == nil { try Names.validateIdentifier(key.description, as: "field key") }
        let field = type?.fields[key.schemaName] ?? Schema.systemFields[key.schemaName].map { Schema.Field(type: $0) }
        if let type = field?.type, type.isEncrypted || type.scalar == .bytes || type.scalar == .asset {
            throw .query(
                "\(key) is \(type), which cannot be tested or sorted. Store what you need in a string or a number.")
        }
        if let type = key.system?.undeclaredType { return type }
        needs.append((key.schemaName, option))
        guard isProduction else { return field?.type }
        guard let field else {
            throw .query("The production schema has no field \(key) in \(typeName). Import one that has it.")
        }
        guard field.options.contains(option) else {
            throw .query(
                "The field \(key.schemaName) of \(typeName) is not \(option) in the production schema. Add that, and import it again."
            )
        }
        return field.type
    }

    /// A record holds its tag as a number.
    private func tagCheck(_ condition: Filter.Condition) throws(ZoneLogError) -> Matcher.Check {
        guard case .oneOf(let values, _) = condition, values.allSatisfy({ $0.string != nil }) else {
            throw .query("A change tag has no order and no parts. Compare it with a string, by == or IN.")
        }
        let tags = values.compactMap { UInt64($0.string ?? "", radix: StoredRecord.tagRadix) }
        return .oneOf(Set(tags.map { Scalar.integer(Int64(bitPattern: $0)).key }), exactly: nil)
    }

    private mutating func wordFields(_ key: QueryKey?) throws(ZoneLogError) -> [String]? {
        if let key {
            guard try field(key, needing: .searchable)?.isSearchable ?? true, key.system == nil else {
                throw .query("\(key) is not a string, so it has no words. Compare it with == instead.")
            }
            return [key.description]
        }
        guard searchable?.isEmpty != true || !isProduction else {
            throw .query(
                "No field of \(typeName) is SEARCHABLE in the production schema. Add that to one, and import it again.")
        }
        for (name, field) in type?.fields ?? [:] where field.type.isSearchable { needs.append((name, .searchable)) }
        return searchable
    }

    private func requireShape(of field: Schema.FieldType?, for test: Filter.Test, key: QueryKey) throws(ZoneLogError) {
        guard let field, field.isList != test.isOverMembers else { return }
        if field.isList { throw .query("\(key) is a list. Write \(key) CONTAINS a value, or put ANY before it.") }
        let advice =
            field.scalar == .string
            ? "Write self CONTAINS 'word' for words, or \(key) BEGINSWITH for a prefix." : "Write \(key) == a value."
        throw .query("\(key) is a \(field), and CONTAINS and ANY are for lists. \(advice)")
    }

    private func family(of values: [Value], keys: [ByteString], for key: QueryKey, _ field: Schema.FieldType?)
        throws(ZoneLogError) -> UInt8?
    {
        var family = field?.scalar.example?.withScalar(\.family)
        if field?.scalar == .location {
            throw .query("\(key) is a location. Write distanceToLocation:fromLocation:(\(key), %@) < metres.")
        }
        for (value, bytes) in zip(values, keys) {
            guard bytes != Scalar.missingKey else {
                throw .query("\(value) cannot be compared with \(key). Use a string, a number, a date or a reference.")
            }
            let own = bytes.withView { try? $0.integer(at: 0, as: UInt8.self) }
            guard own == family ?? own else {
                let finding = field.map { "\(key) is a \($0)" } ?? "The values for \(key) are of several types"
                throw .query(
                    "\(finding), and \(value) is not. Give a value of that type\(field?.scalar.needsArgument == true ? ", as an argument for %@" : "")."
                )
            }
            family = own
        }
        return family
    }
}

extension Schema.ScalarType {
    fileprivate var needsArgument: Bool { self == .timestamp || self == .reference }

    fileprivate var example: Value? {
        switch self {
        case .string: ""
        case .int64, .double, .number: 0
        case .timestamp: .date(.distantPast)
        case .reference: .reference(to: "")
        case .bytes, .location, .asset: nil
        }
    }
}
