import ZoneLogModel

extension ReplicaZone {
    /// Stores saves and deletions on this device, all or none. The server then takes each on its own.
    ///
    /// A save sets the keys that you edited. A record that has no change tag is created, or merged into one of its name.
    /// - Returns: The saved records, as they now read.
    /// - Throws: `unknownItem` for a record that has a change tag and has been deleted.
    @discardableResult
    public func modify(saving records: [Record] = [], deleting ids: [Record.ID] = []) async throws -> [Record] {
        try await store(saving: records, deleting: ids, isAtomic: false)
    }

    /// Saves one record.
    /// - Returns: The record as it now reads. Make further edits to this one.
    @discardableResult
    public func save(_ record: Record) async throws -> Record {
        try await modify(saving: [record]).first ?? record
    }

    /// Creates its record, or saves the properties that have changed since it was read. Other fields stay as they are.
    /// - Returns: The model as it now reads.
    @discardableResult
    public func save<Model: RecordModel>(_ model: Model) async throws -> Model {
        try await Model(save(model.record(updating: recordIfPresent(for: model.id))))
    }

    /// Changes fields as the server will have them when the edit arrives, so that no other device's change is lost.
    /// - Returns: The record as it now reads.
    /// - Throws: `unknownItem` if the device does not have it.
    @discardableResult
    public func update(_ recordID: Record.ID, _ operations: FieldOperation...) async throws -> Record {
        var edits = Edits(in: self)
        edits.update(recordID, operations)
        return try await store(edits, isAtomic: false).first ?? record(for: recordID)
    }

    /// Deletes one record, and those it owns. It is no error if the record does not exist.
    public func delete(_ recordID: Record.ID) async throws {
        try await modify(deleting: [recordID])
    }

    /// Stores edits on this device that the server will take all together, in one commit, or reject all together.
    ///
    /// `body` runs once, at once, and only lists the edits. Reads within it do not show them.
    nonisolated(nonsending) public func transaction(_ body: (inout Edits) throws -> Void) async throws {
        var edits = Edits(in: self)
        try body(&edits)
        _ = try await store(edits, isAtomic: true)
    }

    private func store(_ edits: Edits, isAtomic: Bool) async throws -> [Record] {
        let (records, operations, deletions) = try edits.finish()
        return try await store(saving: records, applying: operations, deleting: deletions, isAtomic: isAtomic)
    }

    private func store(
        saving records: [Record], applying operations: [Record.ID: [FieldOperation]] = [:], deleting ids: [Record.ID],
        isAtomic: Bool
    ) async throws -> [Record] {
        try id.validate()
        var seen: Set<Record.ID> = []
        for recordID in records.map(\.id) + ids {
            try Names.validate(recordID.name, as: "record name")
            guard seen.insert(recordID).inserted else {
                throw ZoneLogError(
                    .invalidArguments, "The record \(recordID) appears twice in one modify. Give each record one item.",
                    recordID: recordID)
            }
        }
        return try await replica.assets.staging(records) { records in
            try await replica.edit { transaction, touched in
                var outbox = try Outbox(of: id, isAtomic: isAtomic, in: transaction, for: replica)
                for record in records { try outbox.save(record, applying: operations[record.id] ?? []) }
                try outbox.delete(ids)
                for recordID in records.map(\.id) + ids { touched.add(Record.ID(recordID.name), in: id) }
                var view = try outbox.view
                return try records.compactMap { try view.record($0.id) }
            }
        }
    }
}
