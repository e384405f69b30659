import ZoneLogModel

extension RecordSource {
    /// Fetches a query's matches now, ahead of the backfill. In a zone that the device has whole, there is nothing to do.
    /// - Parameter limit: For each zone. All of them if nil.
    public func prefetch(_ query: Query, limit: Int? = nil) async throws {
        guard limit ?? 1 > 0 else { throw ZoneLogError(.invalidArguments, "The limit must be at least 1.") }
        let replica = queryScope.replica
        for zone in try await queryScope.unfinishedZones() {
            try await replica.prefetch(query, limit: limit ?? .max, in: zone)
        }
    }
}

extension ReplicaZone {
    /// Fetches a record and everything under it by `parent` now, ahead of the backfill.
    /// - Parameter recordTypes: Those to look for at each level.
    public func prefetch(under root: Record.ID, recordTypes: [String]) async throws {
        guard try await !queryScope.unfinishedZones().isEmpty else { return }
        try await replica.store(in: id) { try await replica.transport.records(for: [root], in: id) }
        var parents: ArraySlice<Record.ID> = [root]
        while case let some = Array(parents.prefix(1_000)), !some.isEmpty {
            parents.removeFirst(some.count)
            for type in Set(recordTypes) {
                parents += try await replica.prefetch(
                    Query(type, where: .equal(.parent, anyOf: some)), limit: .max, in: id
                ).filter { $0 != root }
            }
        }
    }
}

extension QueryScope {
    fileprivate func unfinishedZones() async throws -> [ZoneID] {
        try zone?.validate()
        if !replica.progress.state.hasCaughtUp { try await replica.exchange() }
        return try replica.store.read { try $0.zoneRows() }.filter {
            zone ?? $0.id == $0.id && $0.standing == .present && !$0.isWhole
        }.map(\.id)
    }
}

extension Replica {
    /// - Returns: The matches' IDs.
    @discardableResult
    fileprivate func prefetch(_ query: Query, limit: Int, in zone: ZoneID) async throws -> [Record.ID] {
        try check(query)
        var (ids, cursor): ([Record.ID], QueryCursor?) = ([], nil)
        repeat {
            let start = cursor.take()
            try await store(in: zone) {
                let page = try await transport.records(
                    matching: query, in: zone, limit: min(200, limit - ids.count), cursor: start)
                ids += page.map(\.id)
                cursor = page.cursor
                return Array(page)
            }
        } while cursor != nil && ids.count < limit
        return ids
    }

    /// The web protocol has no way to say that a filter breaks a rule, so that is found out here.
    func check(_ query: Query) throws {
        _ = try store.read { try $0.matcher(for: query) }
    }
}
