import ZoneLogBytes

/// What ties a cursor to its query.
extension Query {
    /// The same in every process, for resolved queries that differ at most in how their predicates are spaced.
    ///
    /// It differs once the type has a field with a system key's name. Otherwise `resumed` would take a cursor of
    /// `___parent` for one of `parent` from before there was such a field.
    package func fingerprint(in schema: Schema) -> UInt64 {
        let fields = schema.types[recordType]?.fields ?? [:]
        return fingerprint &+ (QueryKey.storedPlainly.keys.contains { fields[$0] != nil } ? 1 : 0)
    }

    /// The query resolved as it was for its first page, so that later pages go on in the same order. Its type may have
    /// gained a field since, or that page may be from the first release, in which system keys hid fields.
    /// - Returns: Nil if the cursor is from another query.
    package func resumed(from cursor: QueryCursor, in schema: Schema) -> Query? {
        let current = resolved(in: schema)
        if current.fingerprint(in: schema) == cursor.query { return current }
        let earlier = resolved { name in
            guard QueryKey.storedPlainly[name] == nil else { return nil }
            let isList = schema.types[recordType]?.fields[name]?.type.isList
            return isList ?? (QueryKey(name).possibleSystem == nil ? nil : false)
        }
        return [earlier, earlier.withRunsOfLetters].contains { $0.fingerprint == cursor.query } ? earlier : nil
    }

    /// With `allWords` split into tests as the first release split it.
    private var withRunsOfLetters: Query {
        let tests = filter.tests.flatMap { test in
            test.splitText.map { text in
                Words.runsOfLetters(in: text).map { Filter.Test(key: test.key, condition: .anyWord(of: $0)) }
            } ?? [test]
        }
        return Query(recordType, where: Filter(tests: tests), sortedBy: sortKeys)
    }

    package var fingerprint: UInt64 {
        var writer = ByteString(capacity: 256)
        encodeFilter(into: &writer)
        for sortKey in sortKeys {
            writer.string(sortKey.key.storedName)
            writer.byte(sortKey.isDescending ? 1 : 0)
            sortKey.origin.map(Value.location)?.encode(into: &writer)
        }
        return XXH64.hash(writer)
    }
}
