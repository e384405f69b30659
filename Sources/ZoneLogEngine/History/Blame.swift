import ZoneLogState

/// The save that last changed each part of a record.
public struct Blame: Sendable {
    /// The save that gave a field, or the parent, the value that it has had ever since.
    public struct Origin: Sendable {
        /// The save's event. `Zone.record(before:)` takes it, and gives the version that it replaced.
        public let sequence: Int
        /// Who made that save, from which device, and when.
        public let stamp: Stamp
        /// Whether the change may be older than this save, the ones before it having been compacted.
        public let mayBeOlder: Bool
    }

    /// The version at the snapshot's point, with all its fields.
    public let record: Record
    /// One for each field that the record has.
    public let fields: [String: Origin]
    /// Nil if it has no parent.
    public let parent: Origin?
}

extension Snapshot {
    /// Follows a record's versions back until each field is accounted for.
    /// - Throws: `unknownItem` if the record did not exist at this point.
    public func blame(_ id: Record.ID) throws -> Blame {
        try Names.validate(id.name, as: "record name")
        return try zone.readHistory { reader in
            try reader.check(token)
            guard let latest = try reader.save(of: id, at: sequence) else { throw ZoneLogError.unknownRecord(id) }
            let record = latest.copiedRecord()
            var (unchanged, hasSameParent) = (record.fields, record.parent != nil)
            var (fields, parent): ([String: Blame.Origin], Blame.Origin?) = ([:], nil)
            try reader.forEachVersion(from: latest.sequence) { event in
                let (version, lineage) = (event.copiedRecord(), try event.context().lineage)
                let isFirst = lineage.birth == event.sequence
                let origin = Blame.Origin(
                    sequence: event.sequence, stamp: try event.header().modified,
                    mayBeOlder: try !isFirst && lineage.previous.flatMap(reader.retainedEvent) == nil)
                unchanged = unchanged.filter { version[$0.key] == $0.value }
                hasSameParent = hasSameParent && version.parent == record.parent
                for key in unchanged.keys { fields[key] = origin }
                if hasSameParent { parent = origin }
                return !isFirst && (hasSameParent || !unchanged.isEmpty)
            }
            return Blame(record: record, fields: fields, parent: parent)
        }
    }

    /// The deletion that was a record's latest event at this point, if the log has one.
    /// - Returns: With it, the last point at which the record existed, unless that has been compacted.
    package func deletion(of id: Record.ID) throws -> (sequence: Int, stamp: Stamp, pointBefore: Int?)? {
        try zone.readHistory { reader in
            try reader.check(token)
            guard let latest = try reader.lastEvent(of: id, at: sequence), latest.isDeletion else { return nil }
            let before = try latest.context().commit.lowerBound - 1
            return (
                latest.sequence, try latest.header().modified, before < reader.state.horizon.sequence ? nil : before
            )
        }
    }
}
