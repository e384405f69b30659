import ZoneLogState

/// What every kind of query does before and after its search.
struct QueryRequest {
    private var run: QueryRun
    /// Worked out only if there is a next page.
    private let fingerprint: () -> UInt64
    private let options: PageOptions
    private var wishes: IndexWishes
    private let token: ChangeToken
    private let pageToken: ChangeToken
    private let engine: Engine

    init(
        _ query: Query, desiredKeys: [String]?, limit: Int?, cursor: QueryCursor?, at pageToken: ChangeToken,
        _ engine: Engine, _ tables: Tables
    ) throws {
        self.engine = engine
        self.pageToken = pageToken
        token = cursor?.token ?? pageToken
        options = try PageOptions(desiredKeys: desiredKeys, recordTypes: nil, limit: limit, limits: engine.limits)
        let stored = try tables.schema()
        let resumed = cursor.flatMap { query.resumed(from: $0, in: stored.schema) }
        let checked = try stored.matcher(for: resumed ?? query)
        fingerprint = { cursor?.query ?? query.resolved(in: stored.schema).fingerprint(in: stored.schema) }
        wishes = checked.wishes
        run = QueryRun(checked.matcher, limit: options.limit, after: cursor?.orderKey)
        guard cursor != nil else { return }
        guard resumed != nil, (token.kind, token.scope) == (pageToken.kind, pageToken.scope) else {
            throw ZoneLogError(
                .invalidArguments, "This cursor is from another query or zone. Send it with the query that returned it."
            )
        }
        guard token.incarnation == pageToken.incarnation else { throw ZoneLogError.expired(.zoneRecreated) }
    }

    /// Asks for the indexes that it lacks even if `body` is cut short, or a query that is too slow would stay so.
    mutating func search(_ body: (inout QueryRun) throws -> Void) rethrows {
        defer {
            wishes.indexes = run.missingIndexes
            engine.request(wishes)
            engine.indexRequests.noteUse(of: run.usedIndexes)
        }
        try body(&run)
    }

    mutating func finish(zones: [ZoneID]) throws -> QueryPage {
        let matches = run.matches.sorted()
        var builder = PageBuilder(options, incarnation: 0)
        for match in matches {
            guard !builder.isFull, builder.hasRoom(for: match.event.record) else { break }
            builder.add(match.event)
        }
        let page = matches.prefix(builder.count)
        let cursor = page.last.flatMap { last in
            page.count == matches.count
                ? nil
                : QueryCursor(
                    query: fingerprint(), token: token, orderKey: ByteString(last.orderKey),
                    zoneName: zones[last.zone].sortName)
        }
        return QueryPage(
            records: try builder.finish().records, cursor: cursor, token: token, pageToken: pageToken, plan: run.plan,
            zones: zones,
            zoneNumbers: zones.count == 1 ? [] : page.map(\.zone))
    }
}

extension StoredSchema {
    /// - Returns: Also what a production schema would need, if this one is in development.
    func matcher(for query: Query) throws -> (matcher: Matcher, wishes: IndexWishes) {
        let matcher = try Matcher(query, schema: schema, environment: environment)
        let known = matcher.needs.filter {
            environment == .development && !matcher.unknownNames.contains($0.field)
                && !matcher.unknownNames.contains(matcher.type)
        }
        return (
            matcher,
            IndexWishes(
                needs: known.map { IndexNeed(type: matcher.type, field: $0.field, option: $0.option) },
                schemaVersion: version)
        )
    }
}
