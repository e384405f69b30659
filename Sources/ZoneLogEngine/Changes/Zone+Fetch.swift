import ZoneLogState

/// Records fetched by ID.
public struct FetchResult: Sendable {
    /// One for each ID, in the order given. A record that does not exist is an `unknownItem` error.
    public let items: [Result<Record, ZoneLogError>]
    /// The zone's token when they were read. Follow it to miss no later change to them.
    public let token: ChangeToken

    /// The records that were found.
    public var records: [Record] { items.compactMap { try? $0.get() } }
}

extension Zone {
    /// Fetches records by ID, all as of one moment.
    /// - Parameter desiredKeys: The fields to return; all if nil.
    public func records(for ids: [Record.ID], desiredKeys: [String]? = nil) throws -> FetchResult {
        try records(for: ids, desiredKeys: desiredKeys, at: nil)
    }

    func records(for ids: [Record.ID], desiredKeys: [String]?, at token: ChangeToken?) throws -> FetchResult {
        let limits = engine.limits
        guard ids.count <= limits.pageRecords else {
            throw ZoneLogError.overLimit(
                "pageRecords", of: limits.pageRecords, "The fetch names \(ids.count) records", "Split it.")
        }
        for id in ids { try Names.validate(id.name, as: "record name") }
        let options = try PageOptions(
            desiredKeys: desiredKeys, recordTypes: nil, limit: max(1, ids.count), limits: limits)

        @Sendable func fetch(from zone: ZoneReader) throws -> FetchResult {
            var builder = PageBuilder(options, for: zone)
            var isFound: [Bool] = []
            let point = try token.map { try zone.commitEnd(at: .token($0)) } ?? zone.state.head
            func find(_ id: Record.ID) throws -> StoredEvent? {
                try zone.view?.liveEvent(for: id) ?? zone.save(of: id, at: point)
                    ?? zone.blankUserRecord(id, among: engine.users)
            }
            // Going back through a record's versions is worth doing only once.
            var past: [Record.ID: StoredEvent?] = [:]
            for id in ids {
                let found = try past[id] ?? find(id)
                if token != nil { past.updateValue(found, forKey: id) }
                let event = try found.flatMap { try builder.options.wants($0) ? $0 : nil }
                if let event { builder.add(event) }
                isFound.append(event != nil)
            }
            let size = try builder.copiedByteCount()
            guard size <= limits.pageBytes || builder.count == 1 else {
                throw ZoneLogError.overLimit(
                    "pageBytes", of: limits.pageBytes, "The fetch has \(size) bytes", "Split it, or name desired keys.")
            }
            var records = try builder.finish().records.makeIterator()
            let results = zip(ids, isFound).map { id, isFound -> Result<Record, ZoneLogError> in
                (isFound ? records.next() : nil).map { .success($0) } ?? .failure(.unknownRecord(id))
            }
            return FetchResult(items: results, token: try token ?? zone.latestToken())
        }
        let result = try read(fetch)
        guard let node = engine.node, result.records.count < ids.count else { return result }
        // The caller may have a name from a node that is a moment ahead.
        try NodeRequest.inHand.reach(.shown, on: node)
        return try read(fetch)
    }

    /// Fetches one record.
    /// - Throws: `unknownItem` if it does not exist.
    public func record(for id: Record.ID, desiredKeys: [String]? = nil) throws -> Record {
        try records(for: [id], desiredKeys: desiredKeys).items[0].get()
    }
}

extension ZoneLogError {
    static func unknownRecord(_ id: Record.ID) -> ZoneLogError {
        ZoneLogError(.unknownItem, "The zone has no record \(id).", recordID: id)
    }
}
