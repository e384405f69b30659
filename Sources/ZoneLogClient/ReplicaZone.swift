import ZoneLogBytes
import ZoneLogModel

/// One zone of a replica. Its reads include the device's unsent edits, and need no network.
public struct ReplicaZone: Sendable, Identifiable {
    /// The same as on the server. Its owner is another user if the zone is shared with this one.
    public let id: ZoneID
    let replica: Replica

    /// - Throws: `unknownItem` if the device does not have it.
    public func record(for recordID: Record.ID) throws -> Record {
        guard let record = try recordIfPresent(for: recordID) else {
            throw ZoneLogError(
                .unknownItem, "This device has no record \(recordID). It was deleted, or has yet to be fetched.",
                recordID: recordID)
        }
        return record
    }

    /// Nil if the device does not have it, as for a deleted record that an update names.
    public func recordIfPresent(for recordID: Record.ID) throws -> Record? {
        try Names.validate(recordID.name, as: "record name")
        return try read { try $0.record(recordID) } ?? nil
    }

    /// - Throws: `unknownItem` if the device does not have it, and `invalidArguments` if it does not fit the model.
    public func model<Model: RecordModel>(_ type: Model.Type, for recordID: Record.ID) throws -> Model {
        try Model(record(for: recordID))
    }

    /// Every record, in order of name.
    public func records() throws -> [Record] {
        try read { view in
            let edited = try view.transaction.editedRecords(in: view.zone)
            var records = try edited.compactMap { id in try view.record(id).map { (id, $0) } }
            try view.transaction.forEachServerRecord(in: view.zone) { bytes, _ in
                let header = try RecordHeader(bytes)
                let id = header.id
                if try !edited.contains(id) && !(view.mayCascade && view.isDoomed(header, since: 0)) {
                    records.append((id, Record(copying: bytes)))
                }
            }
            return records.sorted { $0.0 < $1.0 }.map(\.1)
        } ?? []
    }

    /// `page(matching:limit:cursor:)` as an array.
    public func records(matching query: Query, limit: Int? = nil) throws -> [Record] {
        Array(try page(matching: query, limit: limit))
    }

    /// Nil if the device does not know of the zone.
    func read<Output>(_ body: (inout ZoneView) throws -> Output) throws -> Output? {
        try id.validate()
        return try replica.store.read { transaction in
            guard let zone = try transaction.zoneRow(id) else { return nil }
            var view = try ZoneView(of: zone, for: replica.user, in: transaction)
            return try body(&view)
        }
    }
}
