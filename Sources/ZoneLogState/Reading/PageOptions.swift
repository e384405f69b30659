/// What a caller wants of a page.
package struct PageOptions: Sendable {
    package let limit: Int
    package let maximumBytes: Int
    package let keys: KeySelection?
    private let types: [ByteString]?
    package var readFilter: Grants?
    /// Only pages of history go by these.
    package var narrowing: HistoryFilter? { didSet { changedKeys = narrowing?.changedKeys.map(Set.init) } }
    private(set) var changedKeys: Set<String>?

    package init(desiredKeys: [String]?, recordTypes: [String]?, limit: Int?, limits: Limits) throws {
        guard recordTypes?.isEmpty != true else {
            throw ZoneLogError(
                .invalidArguments, "The list of record types is empty, so nothing could match. Leave it out for all.")
        }
        for type in recordTypes ?? [] { try Names.validateIdentifier(type, as: "record type") }
        self.limit = try limits.pageSize(for: limit)
        maximumBytes = limits.pageBytes
        keys = desiredKeys.map(KeySelection.init)
        types = recordTypes?.map { ByteString(utf8: $0) }
    }

    var filtersTypes: Bool { types != nil || readFilter != nil }

    @inline(__always) package func wants(_ event: StoredEvent) throws -> Bool {
        if let readFilter, try !readFilter.allow(.read, event.header()) { return false }
        guard let types else { return true }
        let type = try event.header().type
        return types.contains { $0.withView(type.equals) }
    }
}
