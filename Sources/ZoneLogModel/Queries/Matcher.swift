import ZoneLogBytes

/// A query that has been checked against a schema, in the form that is evaluated. Every kind of filter comes to this.
package struct Matcher: Sendable {
    package enum Check: Sendable {
        case never
        /// - Parameter exactly: The strings themselves, where their bytes have to match.
        case oneOf(Set<ByteString>, exactly: Set<ByteString>?)
        case allOf(Set<ByteString>)
        /// An absent bound is the end of the family.
        case range(lower: (key: ByteString, isIncluded: Bool)?, upper: (key: ByteString, isIncluded: Bool)?)
        /// - Parameter composed: The prefix itself, where case matters.
        case prefix(ByteString, composed: ByteString?)
        /// - Parameter in: The fields to search; all strings if nil.
        case anyWord(WordSearch, in: [String]?)
        case within(metres: Double, of: Location)
    }

    package struct Test: Sendable {
        package let key: QueryKey
        package let check: Check
        package let isOverMembers: Bool
        package let isNegated: Bool
        /// The keys in its check are then of text without accents.
        package let ignoresAccents: Bool
        /// The family of the values that it compares with, if there are any.
        package let family: UInt8?
    }

    package let type: String
    package let tests: [Test]
    /// The keys that come before the record's name in the order.
    package let sortKeys: [SortKey]
    /// The only records that can match, if a test names them.
    package let names: [Record.ID]?
    /// The type, or else the fields, that the schema does not have. They may be misspelt.
    package let unknownNames: [String]
    /// The options that a production schema has to give each field.
    package let needs: [(field: String, option: Schema.IndexOptions)]

    package var isImpossible: Bool {
        tests.contains { if case .never = $0.check { true } else { false } }
    }

    package func matches(_ record: RecordHeader) throws -> Bool {
        try type.withView(record.type.equals) && tests.allSatisfy { try $0.passes(record) }
    }

    /// Bytes that sort in the query's order, ending with the record's name.
    package func orderKey(of record: RecordHeader) throws -> ByteString {
        var key = ByteString()
        for sortKey in sortKeys { key.append(try sortKey.key(of: record)) }
        key.append(record.name)
        return key
    }
}

extension SortKey {
    package func key(of record: RecordHeader) throws -> ByteString {
        let scalar = try record.scalar(for: key)
        if let origin {
            guard case .place(let latitude, let longitude) = scalar else { return Scalar.missingKey }
            return Scalar.double(origin.distance(toLatitude: latitude, longitude: longitude)).key
        }
        guard let scalar, scalar.family != nil else { return Scalar.missingKey }
        return isDescending ? scalar.key.inverted : scalar.key
    }
}

extension Matcher.Test {
    package func passes(_ record: RecordHeader) throws -> Bool {
        if case .anyWord(let search, let keys) = check {
            var isFound = false
            try record.forEachText(in: keys) { isFound = isFound || search.isFound(in: $0) }
            return isFound
        }
        guard var scalars = try record.scalars(for: key), scalars.isList == isOverMembers else { return false }
        if case .allOf(var missing) = check {
            while let scalar = try scalars.next() { missing.remove(scalar.ignoringAccents(ignoresAccents, \.key)) }
            return missing.isEmpty != isNegated
        }
        while let scalar = try scalars.next() {
            // Only a schema that was changed in development leaves a value of another type. It counts as absent.
            guard family == nil || scalar.family == family else { return false }
            if ignoresAccents ? scalar.ignoringAccents(true, isMet) : isMet(by: scalar) { return !isNegated }
        }
        return isNegated
    }

    private func isMet(by scalar: Scalar) -> Bool {
        switch (check, scalar) {
        case (.oneOf(_, let strings?), .string(let text)):
            return strings.contains(ByteString(text))
        case (.oneOf(let keys, _), _):
            return keys.contains(scalar.key)
        case (.range(let lower, let upper), _):
            let key = scalar.key
            return lower.map { $0.isIncluded ? key >= $0.key : key > $0.key } != false
                && upper.map { $0.isIncluded ? key <= $0.key : key < $0.key } != false
        case (.prefix(_, let composed?), .string(let text)):
            return Folding.withComposed(text) { $0.starts(with: composed) }
        case (.prefix(let start, nil), .string):
            return scalar.key.withView { $0.starts(with: start) }
        case (.within(let metres, let centre), .place(let latitude, let longitude)):
            return centre.distance(toLatitude: latitude, longitude: longitude) < metres
        default:
            return false
        }
    }
}
