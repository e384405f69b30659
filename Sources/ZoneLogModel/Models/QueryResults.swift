/// A query's matches, as records or as models, in its order.
public struct QueryResults<Element: Sendable>: RandomAccessCollection, Sendable {
    private let elements: [Element]
    /// The zone of each, in the same order.
    public let zoneIDs: [ZoneID]
    /// Fetches the next page from the same place. Nil on the last.
    public let cursor: QueryCursor?
    /// One for each match that could not be read as a model, with its `recordID`. Those count towards the limit.
    public let failures: [ZoneLogError]

    /// For a transport to return, or a preview to show.
    public init(
        _ elements: [Element] = [], zoneIDs: [ZoneID] = [], cursor: QueryCursor? = nil, failures: [ZoneLogError] = []
    ) {
        (self.elements, self.zoneIDs, self.cursor, self.failures) = (elements, zoneIDs, cursor, failures)
    }

    public var startIndex: Int { 0 }
    public var endIndex: Int { elements.count }
    public subscript(index: Int) -> Element { elements[index] }
}

extension QueryResults where Element == Record {
    package func decoded<Model: RecordModel>(as type: Model.Type) -> QueryResults<Model> {
        var (models, zones, failures): ([Model], [ZoneID], [ZoneLogError]) = ([], [], [])
        for (index, record) in elements.enumerated() {
            do {
                models.append(try Model(record))
                zones += zoneIDs.dropFirst(index).prefix(1)
            } catch {
                failures.append(
                    error as? ZoneLogError ?? ZoneLogError(.invalidArguments, "\(error)", recordID: record.id))
            }
        }
        return QueryResults<Model>(models, zoneIDs: zones, cursor: cursor, failures: failures)
    }
}

extension RecordModel {
    /// Saves it over the version that `fetch` gives, and again if another writer gets in between.
    package func save(fetching fetch: () async throws -> Record?, with save: (Record) async throws -> Record)
        async throws -> Self
    {
        var (current, tries) = (try await fetch(), 1)
        while true {
            var record = try record(updating: current)
            if let current, !record.isEdited { return try Self(current) }
            record.changeTag = current?.changeTag
            do { return try await Self(save(record)) } catch let error as ZoneLogError
                where error.serverRecord != nil && tries < 100
            {
                (current, tries) = (error.serverRecord, tries + 1)
            }
        }
    }
}
