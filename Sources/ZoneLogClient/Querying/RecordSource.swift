import ZoneLogBytes
import ZoneLogModel

/// What queries run on: one `ReplicaZone`, or a whole `Replica`, whose zones then come in one order.
///
/// They need no network, and give the server's answers with the device's unsent edits laid over them. A query that lacks its
/// index reads the whole zone, and starts building one for next time.
public protocol RecordSource: Sendable {
    /// Only ZoneLog can make one, so only its own types conform.
    var queryScope: QueryScope { get }
}

/// The zones that a `RecordSource` covers.
public struct QueryScope: Sendable {
    let replica: Replica
    /// Nil for all.
    let zone: ZoneID?
}

extension Replica: RecordSource {
    public var queryScope: QueryScope { QueryScope(replica: self, zone: nil) }
}

extension ReplicaZone: RecordSource {
    public var queryScope: QueryScope { QueryScope(replica: replica, zone: id) }
}

extension RecordSource {
    /// The matches, in the query's order.
    /// - Parameters:
    ///   - limit: All if nil.
    ///   - cursor: The last page's, for the same query on the same device.
    public func page(matching query: Query, limit: Int? = nil, cursor: QueryCursor? = nil) throws -> QueryResults<
        Record
    > {
        try queryScope.run(query, limit: limit ?? .max, cursor: cursor).results
    }

    /// The same as models. A record that does not fit is among the `failures`, and hides no other.
    public func models<Model: RecordModel>(
        _ type: Model.Type, where filter: Filter = .everything, sortedBy sortKeys: [SortKey] = [], limit: Int? = nil,
        cursor: QueryCursor? = nil
    ) throws -> QueryResults<Model> {
        try page(matching: Query(Model.recordType, where: filter, sortedBy: sortKeys), limit: limit, cursor: cursor)
            .decoded(as: type)
    }

    /// How many records match. It goes through each of them.
    public func count(matching query: Query) throws -> Int {
        try queryScope.run(query, limit: nil).search.count
    }

    /// Tests tell by it whether an index was used.
    package func recordsRead(for query: Query, limit: Int) throws -> Int {
        try queryScope.run(query, limit: limit).search.recordsRead
    }

    /// Returns once the query has its index. Call it before the first sync, and the index costs no pass of its own.
    public func buildIndexes(for query: Query) async throws {
        let store = queryScope.replica.store
        guard let path = try store.read({ try Search($0.matcher(for: query), limit: nil, after: nil).path }) else {
            return
        }
        while try await store.catalog.build(oneStepOf: path.definition, in: store) { try Task.checkCancellation() }
    }
}

extension QueryScope {
    /// - Parameter limit: Nil only counts.
    func run(_ query: Query, limit: Int?, cursor: QueryCursor? = nil, isLive: Bool = false) throws -> (
        results: QueryResults<Record>, search: Search
    ) {
        guard limit ?? 1 > 0 else { throw ZoneLogError(.invalidArguments, "The limit must be at least 1.") }
        try zone?.validate()
        guard cursor.map({ $0.query == query.fingerprint && $0.token == Self.cursorToken }) ?? true else {
            throw ZoneLogError(
                .invalidArguments,
                "This cursor is from another query, or from a server. Send it with the query that returned it.")
        }
        // Before the read begins, or one could be ready that the read sees only a part of.
        let (store, indexes) = (replica.store, replica.store.catalog.all)
        var search = try store.read { transaction in
            var search = Search(try transaction.matcher(for: query), limit: limit, after: cursor)
            search.isLive = isLive
            let index = indexes.first { $0.isReady && $0.definition == search.path?.definition }
            if let path = search.path, index == nil { store.catalog.request(path.definition, in: store) }
            let zones =
                try zone.map { try transaction.zoneRow($0).map { [$0] } ?? [] }
                ?? transaction.zoneRows().sorted { $0.id.sortName.bytesPrecede($1.id.sortName) }
            for zone in zones {
                var view = try ZoneView(of: zone, for: replica.user, in: transaction)
                try search.search(&view, index: index?.number)
            }
            return search
        }
        let matches = search.finish()
        let page = matches.prefix(limit ?? 0)
        let next = page.last.flatMap { last in
            page.count == matches.count
                ? nil
                : QueryCursor(
                    query: query.fingerprint, token: Self.cursorToken, orderKey: last.key, zoneName: last.zone.sortName)
        }
        return (QueryResults(page.map(\.record), zoneIDs: page.map(\.zone), cursor: next), search)
    }

    /// No zone has its scope, so a server refuses a device's cursor.
    private static var cursorToken: ChangeToken { ChangeToken(.zone, scope: 0, incarnation: 0, head: 0, commitID: 0) }
}

extension Transaction {
    func resolved(_ query: Query) throws -> Query {
        var fields: [String: Bool] = [:]
        for name in query.unresolvedNames { fields[name] = try isList(field: name, of: query.recordType) }
        return query.resolved { fields[$0] }
    }

    func matcher(for query: Query) throws -> Matcher {
        try Matcher(resolved(query), schema: Schema(), environment: .development)
    }
}
