extension Zone {
    /// Fetches one record as a model.
    /// - Throws: `unknownItem` if it does not exist, and `invalidArguments` if it does not fit the model.
    public func model<Model: RecordModel>(_ type: Model.Type, for id: Record.ID) throws -> Model {
        try Model(record(for: id))
    }

    /// `records(matching:)` as models. A record that does not fit is among the `failures`, and hides no other.
    public func models<Model: RecordModel>(
        _ type: Model.Type, where filter: Filter = .everything, sortedBy sortKeys: [SortKey] = [], limit: Int? = nil,
        cursor: QueryCursor? = nil
    ) throws -> QueryResults<Model> {
        try records(matching: Query(Model.recordType, where: filter, sortedBy: sortKeys), limit: limit, cursor: cursor)
            .results.decoded(as: type)
    }

    /// Creates its record, or writes the properties that have changed since it was read. Other fields stay as they are.
    /// - Returns: The model as stored.
    @discardableResult
    public func save<Model: RecordModel>(_ model: Model) async throws -> Model {
        try await model.save(fetching: { try records(for: [model.id]).records.first }, with: { try await save($0) })
    }
}

extension Database {
    /// `Zone.models` across all of the database's zones.
    public func models<Model: RecordModel>(
        _ type: Model.Type, where filter: Filter = .everything, sortedBy sortKeys: [SortKey] = [], limit: Int? = nil,
        cursor: QueryCursor? = nil
    ) throws -> QueryResults<Model> {
        try records(matching: Query(Model.recordType, where: filter, sortedBy: sortKeys), limit: limit, cursor: cursor)
            .results.decoded(as: type)
    }
}

extension QueryPage {
    package var results: QueryResults<Record> { QueryResults(records, zoneIDs: zoneIDs, cursor: cursor) }
}
