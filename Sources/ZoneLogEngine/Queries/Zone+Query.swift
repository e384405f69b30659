import ZoneLogState

/// One page of a query's results.
public struct QueryPage: Sendable {
    /// In the query's order. A page may end early at `Limits.pageBytes`, so only `cursor` tells whether it is the last.
    public let records: [Record]
    /// The zone of each record, in the same order.
    public var zoneIDs: [ZoneID] {
        zones.count == 1 ? Array(repeating: zones[0], count: records.count) : zoneNumbers.map { zones[$0] }
    }
    /// Fetches the next page. Nil on the last.
    public let cursor: QueryCursor?
    /// The token that the query's first page was read at. Follow it to miss no later change.
    public let token: ChangeToken
    /// The token that this page was read at.
    public let pageToken: ChangeToken
    /// How this page was found. The next may differ, as when an index has been built meanwhile.
    public let plan: QueryPlan
    /// Whether there is a `cursor` to go on from.
    public var moreComing: Bool { cursor != nil }

    let zones: [ZoneID]
    let zoneNumbers: [Int]
}

extension Zone {
    /// One page of the records that match. It sees every commit that has returned.
    ///
    /// A query that lacks an index scans the zone, and starts building one for next time.
    /// - Parameters:
    ///   - cursor: The last page's, for the same query.
    ///   - limit: 200 if nil.
    public func records(
        matching query: Query, desiredKeys: [String]? = nil, limit: Int? = nil, cursor: QueryCursor? = nil
    ) throws -> QueryPage {
        try page(of: query, desiredKeys: desiredKeys, limit: limit, cursor: cursor, usingIndexes: true)
    }

    /// Every page of `records(matching:)`.
    public func queryPages(matching query: Query, desiredKeys: [String]? = nil, limit: Int? = nil) -> Pages<QueryPage> {
        Pages(query: { try records(matching: query, desiredKeys: desiredKeys, limit: limit, cursor: $0) })
    }

    /// Builds the indexes that a query would use here, in steps that let other writes through, and returns once they
    /// are ready.
    /// - Parameter progress: Called with the events that the index in hand has yet to go through.
    public func buildIndexes(for query: Query, progress: (Int) -> Void = { _ in }) async throws {
        try await engine.buildIndexes(for: query, in: [self], progress: progress)
    }

    /// The first commit after which any record matches, at the cost of the events up to it.
    /// - Returns: Nil if none does by `end`.
    /// - Throws: `invalidArguments` if one already does at `start`.
    public func firstCommit(matching query: Query, since start: Point? = nil, until end: Point? = nil) async throws
        -> Commit?
    {
        let (sequences, matcher) = try readHistory {
            (try $0.sequences(since: start, until: end), try $0.tables.schema().matcher(for: query).matcher)
        }
        let before = try snapshot(at: .sequence(sequences.lowerBound - 1))
        guard try before.records(matching: query, limit: 1).records.isEmpty else {
            throw ZoneLogError.alreadySo(at: before.sequence)
        }
        for try await page in historyPages(
            since: before.token, until: try token(at: .sequence(sequences.upperBound - 1)))
        {
            let found = try page.commits.first { commit in
                try commit.events.contains {
                    try $0.change.record?.stored.map { try matcher.matches($0.header) } ?? false
                }
            }
            if let found { return found }
        }
        return nil
    }

    /// Tests compare the two ways.
    package func page(
        of query: Query, desiredKeys: [String]? = nil, limit: Int?, cursor: QueryCursor?, usingIndexes: Bool
    ) throws -> QueryPage {
        try read { zone in
            var request = try QueryRequest(
                query, desiredKeys: desiredKeys, limit: limit, cursor: cursor, at: zone.latestToken(), engine,
                zone.tables)
            try request.search { try $0.search(zone, usingIndexes: usingIndexes) }
            return try request.finish(zones: [id])
        }
    }
}

extension Snapshot {
    /// `Zone.records(matching:)` at this point. Indexes know only the present, so each page scans the zone.
    public func records(
        matching query: Query, desiredKeys: [String]? = nil, limit: Int? = nil, cursor: QueryCursor? = nil
    ) throws -> QueryPage {
        try read { reader, saves in
            var request = try QueryRequest(
                query, desiredKeys: desiredKeys, limit: limit, cursor: cursor, at: token, zone.engine,
                reader.tables)
            try request.search { try $0.search(reader, among: saves) }
            return try request.finish(zones: [zone.id])
        }
    }

    /// Every page of `records(matching:)`.
    public func queryPages(matching query: Query, desiredKeys: [String]? = nil, limit: Int? = nil) -> Pages<QueryPage> {
        Pages(query: { try records(matching: query, desiredKeys: desiredKeys, limit: limit, cursor: $0) })
    }
}

extension Database {
    /// `Zone.records(matching:)` across all of the database's zones, in one order. Its tokens are the database's.
    public func records(
        matching query: Query, desiredKeys: [String]? = nil, limit: Int? = nil, cursor: QueryCursor? = nil
    ) throws -> QueryPage {
        let address = try address()
        return try engine.scan { tables in
            let token = try DatabaseReader(address, in: tables).currentToken()
            var request = try QueryRequest(
                query, desiredKeys: desiredKeys, limit: limit, cursor: cursor, at: token, engine, tables)
            let ids = try DatabaseReader(address, in: tables).zoneIDs()
            try request.search { run in
                for (number, id) in ids.enumerated() {
                    (run.matches.zone, run.matches.includesStart) = (
                        number, cursor?.zoneName.bytesPrecede(id.sortName) ?? false
                    )
                    try run.search(zone(id).reader(in: tables))
                }
            }
            return try request.finish(zones: ids)
        }
    }

    /// Every page of `records(matching:)`.
    public func queryPages(matching query: Query, desiredKeys: [String]? = nil, limit: Int? = nil) -> Pages<QueryPage> {
        Pages(query: { try records(matching: query, desiredKeys: desiredKeys, limit: limit, cursor: $0) })
    }

    /// `Zone.buildIndexes(for:)` in each of the database's zones.
    public func buildIndexes(for query: Query, progress: (Int) -> Void = { _ in }) async throws {
        try await engine.buildIndexes(for: query, in: zones(), progress: progress)
    }
}

extension Pages where Page == QueryPage {
    fileprivate init(query: @escaping @Sendable (QueryCursor?) throws -> QueryPage) {
        self.init(byCursor: { cursor in
            let page = try query(cursor)
            return Step(
                page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.records.isEmpty,
                cursor: page.cursor)
        })
    }

    /// The records of every page, one at a time.
    public var records: some AsyncSequence<Record, any Error> & Sendable {
        flatMap { page in
            AsyncThrowingStream<Record, any Error> { stream in
                for record in page.records { stream.yield(record) }
                stream.finish()
            }
        }
    }
}
