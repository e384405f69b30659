import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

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
    var base: Record?
    var delta: Delta
    /// What went to the server, after any merge. A queued edit that has this was sent, with an outcome that is lost.
    var sent: (changeTag: String?, delta: Delta)?

    var hasUploadedAgain: Bool = false

    /// The record as the app saved it.
    var local: Record { delta.applied(to: base ?? Record(type: type, name: id.name)) }

    /// This and a later save of its record as one edit. They stay apart if the later changes links, whose order among
    /// other edits matters, or someone else's change came in between, which a merge would then take for the app's own.
    /// - Parameter base: What the later one was made to.
    func joined(with later: Delta, of base: Record) -> Edit? {
        guard kind != .deletion, stage == .queued, sent == nil, Delta(from: local, to: base).isEmpty,
            later.parent ?? base.parent == base.parent,
            later.fields.allSatisfy({ $0.value?.links ?? [] == base[$0.key]?.links ?? [] })
        else { return nil }
        var both = self
        if let parent = later.parent { both.delta.parent = .some(parent) }
        both.delta.fields.merge(later.fields) { $1 }
        return both
    }

    var encoded: ByteString {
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

extension ZoneRow {
    fileprivate func key(ofEdit number: Int) -> ByteString { prefix + ByteString(ordered: number) }

    fileprivate func prefix(ofEditsTo id: Record.ID) -> ByteString {
        var key = prefix
        key.string(id.name)
        return key
    }

    fileprivate func indexKey(of edit: Edit) -> ByteString {
        prefix(ofEditsTo: edit.id) + ByteString(ordered: edit.number)
    }
}

extension Transaction {
    /// Oldest first.
    func edits(in zone: ZoneRow, after number: Int = 0, limit: Int = .max) throws -> [Edit] {
        var edits: [Edit] = []
        try cursor(over: .outbox).scan(prefix: zone.prefix, from: zone.key(ofEdit: number + 1)) { row in
            edits.append(try Edit(row: row.value))
            return edits.count < limit
        }
        return edits
    }

    func edits(to id: Record.ID, in zone: ZoneRow) throws -> [Edit] {
        let prefix = zone.prefix(ofEditsTo: id)
        return try rows(of: .edited, prefix: prefix) { row in
            var reader = ByteReader(try row.key.dropFirst(prefix.count))
            return try edit(numbered: reader.ordered(), in: zone)
        }
    }

    func edit(numbered number: Int, in zone: ZoneRow) throws -> Edit {
        guard let edit = try editIfPresent(numbered: number, in: zone) else { throw MalformedBytes() }
        return edit
    }

    func editIfPresent(numbered number: Int, in zone: ZoneRow) throws -> Edit? {
        try value(for: zone.key(ofEdit: number), in: .outbox).map(Edit.init(row:))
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
}
