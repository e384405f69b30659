import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

/// Changes to a record's fields and parent.
struct Delta: Sendable {
    /// Nil removes a field.
    var fields: [String: Value?] = [:]
    /// Nil leaves it as it is.
    var parent: Record.ID??

    var isEmpty: Bool { fields.isEmpty && parent == nil }
    var assets: [Asset] { fields.values.flatMap { $0?.assets ?? [] } }
    var links: [Reference] { fields.values.flatMap { $0?.links ?? [] } }
    var sortedFields: [(key: String, value: Value?)] { fields.sorted { $0.key.bytesPrecede($1.key) } }

    func applied(to record: Record) -> Record {
        var changed = record
        for (key, value) in fields { changed[key] = value }
        if let parent { changed.parent = parent }
        return changed
    }

    fileprivate func encode(into row: inout ByteString) {
        row.byte(parent == nil ? 0 : 1)
        row.string(parent??.name)
        row.counted(EncodedFields.encode(sorted: sortedFields))
    }
}

extension Delta {
    /// What turns one version into another.
    init(from old: Record?, to new: Record) {
        let (before, after) = (old?.fields ?? [:], new.fields)
        for key in Set(before.keys).union(after.keys) where before[key] != after[key] {
            fields[key] = .some(after[key])
        }
        if old?.parent != new.parent { parent = .some(new.parent) }
    }

    fileprivate init(from reader: inout ByteReader) throws {
        let (setsParent, name) = (try reader.byte() == 1, try reader.optionalString())
        if setsParent { parent = .some(name.map { Record.ID($0) }) }
        var encoded = EncodedFields(try reader.counted())
        while let field = try encoded.next() {
            fields[field.key.string] = .some(field.isRemoval ? nil : try field.value())
        }
    }
}

extension Value {
    /// The references that tie a record to their target.
    var links: [Reference] {
        (reference.map { [$0] } ?? list?.compactMap(\.reference) ?? []).filter { $0.action != .none }
    }
}

/// One save or deletion by the app, from when it is made until a fetch has brought back its effect.
struct Edit: Sendable {
    enum Kind: UInt8 {
        case creation, update, deletion
    }

    enum Stage: UInt8 {
        case queued, inFlight, acknowledged
    }

    let number: Int
    let kind: Kind
    var stage: Stage = .queued
    let id: Record.ID
    let type: String
    let time: Instant
    /// The version that the app had read.
    let base: Record?
    var delta: Delta
    /// What went to the server, after any merge. A queued edit that has this was sent, with an outcome that is lost.
    var sent: (changeTag: String?, delta: Delta)?

    var hasUploadedAgain: Bool = false

    /// The record as the app saved it.
    var local: Record { delta.applied(to: base ?? Record(type: type, name: id.name)) }

    fileprivate var encoded: ByteString {
        var row: ByteString = [kind.rawValue, stage.rawValue, hasUploadedAgain ? 1 : 0]
        row.varint(number)
        row.signedVarint(time.microseconds)
        for text in [id.name, type] { row.string(text) }
        withExtendedLifetime(base) { row.counted(base?.stored?.bytes.view ?? .empty) }
        delta.encode(into: &row)
        guard let sent else { return row }
        row.string(sent.changeTag)
        sent.delta.encode(into: &row)
        return row
    }
}

extension Edit {
    init(row: ByteView) throws {
        var reader = ByteReader(row)
        guard let kind = Kind(rawValue: try reader.byte()), let stage = Stage(rawValue: try reader.byte()) else {
            throw MalformedBytes()
        }
        hasUploadedAgain = try reader.byte() == 1
        (self.kind, self.stage, number, time) = try (
            kind, stage, reader.varint(), Instant(microseconds: reader.signedVarint())
        )
        (id, type) = try (Record.ID(reader.string()), reader.string())
        let stored = try reader.counted()
        base = stored.isEmpty ? nil : Record(copying: stored)
        delta = try Delta(from: &reader)
        sent = reader.isAtEnd ? nil : try (reader.optionalString(), Delta(from: &reader))
    }
}

extension Record {
    init(copying stored: ByteView) {
        self.init(StoredRecord(ByteSlice(copying: stored)))
    }
}

extension ZoneRow {
    fileprivate func key(ofEdit number: Int) -> ByteString {
        var key = prefix
        key.ordered(number)
        return key
    }

    fileprivate func prefix(ofEditsTo id: Record.ID) -> ByteString {
        var key = prefix
        key.string(id.name)
        return key
    }

    fileprivate func indexKey(of edit: Edit) -> ByteString {
        var key = prefix(ofEditsTo: edit.id)
        key.ordered(edit.number)
        return key
    }
}

extension Transaction {
    /// Oldest first.
    func edits(in zone: ZoneRow, limit: Int = .max) throws -> [Edit] {
        try rows(of: .outbox, prefix: zone.prefix, limit: limit) { try Edit(row: $0.value) }
    }

    func edits(to id: Record.ID, in zone: ZoneRow) throws -> [Edit] {
        let prefix = zone.prefix(ofEditsTo: id)
        return try rows(of: .edited, prefix: prefix) { row in
            var reader = ByteReader(try row.key.dropFirst(prefix.count))
            return try edit(numbered: reader.ordered(), in: zone)
        }
    }

    func edit(numbered number: Int, in zone: ZoneRow) throws -> Edit {
        guard let row = try value(for: zone.key(ofEdit: number), in: .outbox) else { throw MalformedBytes() }
        return try Edit(row: row)
    }

    func rejections() throws -> [(zone: ZoneID, edit: Edit, error: ZoneLogError)] {
        try rows(of: .rejections) { row in
            var reader = ByteReader(row.value)
            let (zone, code, message) = try (ZoneID(key: reader.counted()), reader.string(), reader.string())
            let edit = try Edit(row: reader.rest)
            return (zone, edit, ZoneLogError(ZoneLogError.Code(code), message, recordID: edit.id))
        }
    }
}

extension WriteTransaction {
    func save(_ edit: Edit, in zone: ZoneRow) throws {
        try put(edit.encoded, for: zone.key(ofEdit: edit.number), in: .outbox)
        try put([], for: zone.indexKey(of: edit), in: .edited)
    }

    func remove(_ edit: Edit, in zone: ZoneRow, touched: inout Touched) throws {
        try delete(zone.key(ofEdit: edit.number), in: .outbox)
        try delete(zone.indexKey(of: edit), in: .edited)
        touched.add(edit.id, in: zone.id)
    }

    func reject(_ edit: Edit, in zone: ZoneRow, with error: ZoneLogError, touched: inout Touched) throws {
        var row = ByteString()
        row.counted(zone.id.key)
        for text in [error.code.description, error.message] { row.string(text) }
        try put(row + edit.encoded, for: Self.key(ofRejection: edit.number), in: .rejections)
        try remove(edit, in: zone, touched: &touched)
        guard error.code != .unknownItem, !error.isZoneGone, let base = edit.base else { return }

        // The record keeps the owners that it was to leave, so deleting one of those would now take it too.
        let owners = [base, edit.local].map {
            Set($0.fields.values.flatMap(\.links).filter { $0.action == .deleteSelf }.map(\.target))
        }
        for owner in owners[0].subtracting(owners[1]) {
            for deletion in try edits(to: owner, in: zone)
            where deletion.kind == .deletion && deletion.number > edit.number {
                let message = "The record \(owner) was not deleted, since \(edit.id) could not be moved out of it."
                try reject(deletion, in: zone, with: ZoneLogError(.batchRequestFailed, message), touched: &touched)
            }
        }
    }

    static func key(ofRejection number: Int) -> ByteString {
        var key = ByteString()
        key.ordered(number)
        return key
    }
}
