import ZoneLogState

/// What a revert does to one record. It holds only the numbers of events, so a plan is small and has nothing that is erased later.
struct RevertStep: Sendable {
    /// A record that is put together from its past saves.
    struct Version: Sendable {
        /// The save that gives its type, its creator and whatever `sources` does not.
        var base: Int
        /// By key, the save that gives a field its value, or takes it away.
        var sources: [String: Int] = [:]

        /// It stands among the keys, none of which is empty.
        static var parentKey: String { "" }

        func record(in zone: ZoneReader) throws -> Record {
            var record = try Self.save(at: base, in: zone)
            for (key, sequence) in sources {
                let source = try Self.save(at: sequence, in: zone)
                if key == Self.parentKey { record.parent = source.parent } else { record[key] = source[key] }
            }
            return record
        }

        private static func save(at sequence: Int, in zone: ZoneReader) throws -> Record {
            try zone.event(at: sequence).copiedRecord()
        }
    }

    let id: Record.ID
    /// The record's last event as the step expects to find it. Nil where the same revert deletes the record first.
    var head: Int?
    /// Nil deletes it.
    var target: Version?
    /// The stored records that it takes as owners. Unlike a parent, nothing else would notice that one has gone.
    var owners: [Record.ID] = []

    func difference(in zone: ZoneReader) throws -> RecordDifference {
        let current = try head == nil ? nil : zone.liveEvent(for: id)
        if let target {
            return RecordDifference(old: current?.copiedRecord(), change: .saved(try target.record(in: zone)))
        }
        guard let last = try current?.header() else { throw ZoneLogError.overtakenRevert(of: id) }
        let bare = StoredRecord(
            id: id, type: last.type.string, parent: last.parentID, tag: last.tag, created: last.created,
            modified: last.modified, fields: [])
        return RecordDifference(old: current?.copiedRecord(), change: .deleted(Deletion(bare)))
    }
}

extension ZoneLogError {
    static func overtakenRevert(of id: Record.ID?) -> ZoneLogError {
        ZoneLogError(
            .serverRecordChanged,
            "\(id.map { "The record \($0)" } ?? "The zone's history") has changed since the revert was planned. Run it again.",
            recordID: id)
    }
}

extension Record {
    /// With a field's key, or `RevertStep.Version.parentKey`, for each. It leaves out references that tie nothing.
    var keyedLinks: [(key: String, target: ID, holds: Bool)] {
        let references = fields.flatMap { key, value in
            (value.list.map(Array.init) ?? [value]).compactMap(\.reference).filter { $0.action != .none }.map {
                (key: key, target: $0.target, holds: $0.action == .validate)
            }
        }
        return references + (parent.map { [(RevertStep.Version.parentKey, $0, true)] } ?? [])
    }
}
