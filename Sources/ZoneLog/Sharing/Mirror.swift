import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

// A participant reads a mirror: a zone of their own, whose saves point at the owner's and hold no fields. So every way of
// reading keeps its promises as it is, costs what the participant can see, and has nothing else that it could return.

/// What a mirror's save has in place of fields.
struct MirrorPointer {
    /// The owner's event, and its record's tag.
    let sequence: Int
    let tag: UInt64

    var encoded: ByteString {
        var writer = ByteString()
        writer.fixed(tag)
        writer.varint(sequence)
        return writer
    }
}

extension MirrorPointer {
    init(_ record: RecordHeader) throws {
        var reader = ByteReader(record.fields)
        (tag, sequence) = (try reader.fixed64(), try reader.varint())
    }
}

extension Transaction {
    /// A mirror is named by where the first zone with its source's ID was created, which no other ID can share.
    private func mirrorName(of source: ZoneAddress) throws -> String? {
        try incarnations(of: source).last.map { String($0.number) }
    }

    func mirror(of source: ZoneAddress, for user: String) throws -> ZoneAddress? {
        try mirrorName(of: source).map { ZoneAddress(.mirror(named: $0, for: user)) }
    }

    /// Every mirror that a zone with this ID has had, live or not.
    func mirrors(of source: ZoneAddress) throws -> [ZoneAddress] {
        guard let name = try mirrorName(of: source) else { return [] }
        var mirrors: [ZoneAddress] = []
        try cursor(over: .shares).scan(prefix: ShareKey.mirrors(named: name)) { row in
            mirrors.append(ZoneAddress(.mirror(named: name, for: row.value.string)))
            return true
        }
        return mirrors
    }

    /// The ID that a zone's readers know it by.
    func visibleID(of zone: ZoneID) throws -> ZoneID {
        guard zone.isMirror else { return zone }
        guard case .zone(let id, _) = try Int(zone.name).flatMap({ $0 > 0 ? try journalEntry(at: $0) : nil })?.content,
            !id.isMirror
        else {
            throw ZoneLogError.damaged("The source of a shared zone is missing from the journal")
        }
        return id
    }

    /// What a participant can see of an owner's zone. The error is the same whether or not that zone exists.
    func requireMirror(of source: ZoneAddress, for user: String) throws -> ZoneReader {
        let address = try mirror(of: source, for: user)
        let state = try address.flatMap(zoneState)
        guard let address, state?.status == .live else {
            throw ZoneLogError(
                state?.status == .purged ? .userDeletedZone : .zoneNotFound,
                "The zone \(source.id) is not shared with you. Drop any copy that you hold of it.")
        }
        return try ZoneReader(
            address, state: requireZone(address), in: self,
            mirroring: ZoneReader(source, state: requireZone(source), in: self))
    }
}

extension WriteTransaction {
    func noteMirror(_ id: ZoneID) throws {
        let user = (id.owner ?? "").withView(ByteString.init)
        try put(user, for: ShareKey.mirrors(named: id.name) + user, in: .shares)
    }
}

extension ZoneReader {
    /// The owner's record that a mirror's save points at, without a parent that lies outside the share.
    /// - Returns: Nil if compaction has dropped it, which it never does to a live one.
    func resolve(_ event: StoredEvent) throws -> StoredEvent? {
        guard let source, event.kind == .mirrored else { return event }
        let header = try event.header()
        guard let original = try source.retainedEvent(at: MirrorPointer(header).sequence) else { return nil }
        let record = try original.header()
        guard record.name.equals(header.name) else {
            throw ZoneLogError.damaged("Event \(event.sequence) of a shared zone points at another record")
        }
        return event.showing(
            record.parent.equals(header.parent) ? original.record : transaction.keep(record.withoutParent.bytes),
            as: original.kind)
    }
}

extension RecordHeader {
    /// What the derived tables go by. A mirror's digest has to be of the tags that its reader gets.
    func asIndexed(_ kind: StoredEvent.Kind) throws -> RecordHeader {
        kind == .mirrored ? bare(tag: try MirrorPointer(self).tag) : self
    }

    var withoutParent: StoredRecord {
        StoredRecord(
            id: id, type: type.string, parent: nil, tag: tag, created: created, modified: modified,
            fields: ByteString(fields))
    }
}
