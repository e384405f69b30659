import Foundation
import ZoneLogModel

/// The public database's zone. Each call goes to the server, and only assets are kept on the device.
public struct PublicZone: Sendable {
    let replica: Replica

    /// It has no owner.
    public var id: ZoneID { ZoneID(name: ZoneID.defaultName, owner: nil) }

    /// - Throws: `unknownItem` if it does not exist.
    public func record(for recordID: Record.ID) async throws -> Record {
        guard let record = try await replica.transport.records(for: [recordID], in: id).first else {
            throw ZoneLogError(.unknownItem, "The public database has no record \(recordID).", recordID: recordID)
        }
        return record
    }

    /// One page of the matches.
    /// - Parameter limit: 200 if nil.
    public func page(matching query: Query, limit: Int? = nil, cursor: QueryCursor? = nil) async throws -> QueryResults<
        Record
    > {
        try replica.check(query)
        return try await replica.transport.records(matching: query, in: id, limit: limit, cursor: cursor)
    }

    /// The same as models. A record that does not fit is among the `failures`, and hides no other.
    public func models<Model: RecordModel>(
        _ type: Model.Type, where filter: Filter = .everything, sortedBy sortKeys: [SortKey] = [], limit: Int? = nil,
        cursor: QueryCursor? = nil
    ) async throws -> QueryResults<Model> {
        try await page(
            matching: Query(Model.recordType, where: filter, sortedBy: sortKeys), limit: limit, cursor: cursor
        ).decoded(as: type)
    }

    /// Saves and deletes in one commit, all or none. After a `networkFailure`, it may or may not have been applied.
    /// - Returns: The saved records.
    /// - Throws: `serverRecordChanged` for a record that has changed since it was read.
    @discardableResult
    public func modify(saving records: [Record] = [], deleting ids: [Record.ID] = []) async throws -> [Record] {
        var saves: [Modification] = []
        for record in records {
            // A record that is created anew needs the fields that it was read with too.
            let whole =
                record.changeTag == nil
                ? Delta(from: nil, to: record).applied(to: Record(type: record.type, name: record.id.name)) : record
            saves.append(.save(try await whole.replacingFiles { try await replica.transport.upload($0, to: id) }))
        }
        return try await send(saves + ids.map { .delete($0) })
    }

    /// Saves one record.
    @discardableResult
    public func save(_ record: Record) async throws -> Record {
        try await modify(saving: [record]).first ?? record
    }

    /// Creates its record, or writes the properties that have changed since it was read.
    @discardableResult
    public func save<Model: RecordModel>(_ model: Model) async throws -> Model {
        try await model.save(
            fetching: { try await replica.transport.records(for: [model.id], in: id).first },
            with: { try await save($0) })
    }

    /// Changes fields as the server has them.
    @discardableResult
    public func update(_ recordID: Record.ID, _ operations: FieldOperation...) async throws -> Record {
        guard let saved = try await send([.save(Record(type: "", name: recordID.name), applying: operations)]).first
        else {
            throw ZoneLogError.answerToAnotherRequest
        }
        return saved
    }

    /// Deletes one record, and those it owns. It is no error if the record does not exist.
    public func delete(_ recordID: Record.ID) async throws {
        try await modify(deleting: [recordID])
    }

    /// As `ReplicaZone.file(for:progress:)`.
    public func file(for asset: Asset, progress: @escaping @Sendable (Double) -> Void = { _ in }) async throws -> URL {
        try await replica.withFile(of: asset, in: id, progress: progress) { $0 }
    }

    private func send(_ modifications: [Modification]) async throws -> [Record] {
        for record in modifications.compactMap(\.record) {
            _ = try EncodedFields.encode(checking: Delta(fields: record.edits.fields).sortedFields, of: record.id)
        }
        let items = try await replica.transport.send(
            EditBatch(
                zoneID: id, modifications: modifications, requestID: UUID().uuidString, token: nil, isAtomic: true))
        var (saved, errors): ([Record], [ZoneLogError]) = ([], [])
        for item in items {
            if case .saved(let record) = item {
                saved.append(record)
            } else if case .failed(let error) = item {
                errors.append(error)
            }
        }
        if let culprit = errors.first(where: { $0.code != .batchRequestFailed }) ?? errors.first { throw culprit }
        return saved
    }
}
