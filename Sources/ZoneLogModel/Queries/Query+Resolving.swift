/// Settles the parts of a query whose meaning depends on its type's fields: a plain name that is also a system key's,
/// and `ANY` with a key that may or may not be a list.
extension Query {
    /// Tells whether the type's field of this name is a list. Nil if it has no such field.
    package typealias FieldLookup = (String) -> Bool?

    /// The names that `resolved` needs to know about.
    package var unresolvedNames: Set<String> {
        let tested = filter.tests.filter { $0.fitsItsField || $0.key?.fallback != nil }.compactMap(\.key)
        return Set((tested + sortKeys.map(\.key).filter { $0.fallback != nil }).map(\.description))
    }

    /// The result means the same whatever fields the type later has.
    package func resolved(in schema: Schema) -> Query {
        resolved { schema.types[recordType]?.fields[$0]?.type.isList }
    }

    package func resolved(by isList: FieldLookup) -> Query {
        Query(
            recordType, where: Filter(tests: filter.tests.map { $0.resolved(by: isList) }),
            sortedBy: sortKeys.map {
                SortKey(key: $0.key.resolved(by: isList), isDescending: $0.isDescending, origin: $0.origin)
            })
    }
}

extension QueryKey {
    fileprivate func resolved(by isList: Query.FieldLookup) -> QueryKey {
        guard let fallback else { return self }
        guard case .system(let system) = fallback, isList(description) == nil else {
            return QueryKey(field: description)
        }
        return QueryKey(system: system)
    }
}

extension Filter.Test {
    fileprivate func resolved(by isList: Query.FieldLookup) -> Filter.Test {
        guard let written = key else { return self }
        if case .searchableWords = written.fallback, isList(written.description) == nil, let search = asWordSearch {
            return search
        }
        var test = self
        test.key = written.resolved(by: isList)
        if fitsItsField { test.isOverMembers = test.key?.system == nil && isList(written.description) ?? isOverMembers }
        test.fitsItsField = false
        return test
    }

    /// The same test of a record's searchable words. Nil if it does not ask whether they include some.
    private var asWordSearch: Filter.Test? {
        var search: Filter
        switch condition {
        case .anyWord(let text):
            search = .anyWord(of: text)
        case .oneOf(let values, _) where isOverMembers || fitsItsField:
            guard let text = values.searchText else { return nil }
            search = .anyWord(of: text)
        default:
            return nil
        }
        if isNegated { search = !search }
        (search.tests[0].column, search.tests[0].splitText) = (column, splitText)
        return search.tests[0]
    }
}
