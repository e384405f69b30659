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
            var record = try zone.event(at: base).copiedRecord()
            for (sequence, keys) in Dictionary(grouping: sources.keys, by: { sources[$0] ?? base }) {
                let source = try zone.event(at: sequence).copiedRecord()
                let fields = source.fields
                for key in keys {
                    if key == Self.parentKey { record.parent = source.parent } else { record[key] = fields[key] }
                }
            }
            return record
        }
    }

    let id: Record.ID
    /// The record's last event as the step expects to find it. Nil where the same revert deletes the record first.
    var head: Int?
    /// Nil deletes it.
    var target: Version?
    /// The records that it links to anew, each with its creation, and whether the same revert brings it back.
    var targets: [(id: Record.ID, created: Stamp, isNew: Bool)] = []

    /// Whether it only puts back some fields of a record that is there. Others may then go on changing the rest.
    var isUpdate: Bool { target != nil && target?.base == head }

    func modification(in zone: ZoneReader) throws -> Modification {
        guard let record = try target?.record(in: zone) else { return .delete(id) }
        return .save(record, savePolicy: isUpdate ? .changedKeys : .replace)
    }

    /// Whether nothing has happened to its record, or to what it takes from the past, that the plan did not know of.
    /// - Parameter unwritten: The records whose steps are yet to be written. Any other that it links to has to be there.
    func isCurrent(in zone: ZoneReader, unwritten: Set<Record.ID>) throws -> Bool {
        let (latest, saves) = (try zone.head(of: id), target.map { [$0.base] + $0.sources.values } ?? [])
        guard try Set(saves).allSatisfy({ try zone.event(at: $0).kind == .save }),
            try target != nil || !zone.isRoot(id),
            try targets.allSatisfy({ link in
                try zone.liveEvent(for: link.id).map { try $0.header().created == link.created }
                    ?? (link.isNew && unwritten.contains(link.id))
            })
        else { return false }
        guard let head else { return latest?.isDeletion == true }
        guard isUpdate else { return head == latest?.sequence }
        var isCurrent = true
        try zone.forEachVersion(from: latest?.sequence) { event in
            guard event.sequence > head else { return false }
            if !event.isDeletion, let old = try zone.save(replacedBy: event), try old.isSameRecord(as: event) {
                isCurrent = try event.changedKeys(since: old).allSatisfy { target?.sources[$0] == nil }
            } else {
                isCurrent = false
            }
            return isCurrent
        }
        return isCurrent
    }

    func difference(in zone: ZoneReader) throws -> RecordDifference {
        let current = try head == nil ? nil : zone.liveEvent(for: id)
        if var target {
            if isUpdate, let current { target.base = current.sequence }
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

extension StoredEvent {
    /// A record that a revert brings back is the same as before. A revert may also put one in its namesake's place, with one save.
    func isSameRecord(as other: StoredEvent) throws -> Bool {
        let (one, other) = try (header(), other.header())
        return one.created == other.created && one.type == other.type
    }

    /// With `RevertStep.Version.parentKey` if that has changed.
    func changedKeys(since old: StoredEvent) throws -> [String] {
        let (before, after) = try (old.header(), header())
        return try EncodedFields.changedKeys(from: before.fields, to: after.fields)
            + (before.parent == after.parent ? [] : [RevertStep.Version.parentKey])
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
