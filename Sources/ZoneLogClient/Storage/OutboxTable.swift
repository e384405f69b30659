import ZoneLogBytes
import ZoneLogModel

// The `outbox` table. Each list is oldest first.

extension Transaction {
    func edits(in zone: ZoneRow, after number: Int = 0, limit: Int = .max) throws -> [Edit] {
        try sql.rows(
            "SELECT edit FROM outbox INDEXED BY outbox_by_zone WHERE zone = ? AND number > ? ORDER BY number LIMIT ?",
            zone.number, number, limit
        ) { try Edit(row: $0.bytes(0)) }
    }

    func edits(to id: Record.ID, in zone: ZoneRow) throws -> [Edit] {
        try sql.rows(
            "SELECT edit FROM outbox INDEXED BY outbox_by_record WHERE zone = ? AND name = ? ORDER BY number",
            zone.number, id.name
        ) { try Edit(row: $0.bytes(0)) }
    }

    func editedRecords(in zone: ZoneRow) throws -> Set<Record.ID> {
        Set(try sql.rows("SELECT name FROM outbox WHERE zone = ?", zone.number) { Record.ID($0.bytes(0).string) })
    }

    /// Those that may have this type, or have had it. A deletion names none.
    func editedRecords(ofType type: String, in zone: ZoneRow) throws -> Set<Record.ID> {
        Set(
            try sql.rows(
                "SELECT name FROM outbox INDEXED BY outbox_by_type WHERE zone = ? AND type IN (?, ?)", zone.number,
                type, ""
            ) { Record.ID($0.bytes(0).string) })
    }

    func hasEdits(in zone: ZoneRow, besides count: Int) throws -> Bool {
        try !edits(in: zone, limit: count + 1).dropFirst(count).isEmpty
    }

    /// The numbers of those up to this one.
    func creations(in zone: ZoneRow, through last: Int) throws -> [Int] {
        try sql.rows(
            "SELECT number FROM outbox WHERE zone = ? AND kind = ? AND number <= ? ORDER BY number", zone.number,
            Int(Edit.Kind.creation.rawValue), last
        ) { $0.number(0) }
    }

    func hasPendingDeletion(in zone: ZoneRow) throws -> Bool {
        try sql.hasRow(
            "SELECT 1 FROM outbox WHERE zone = ? AND kind = ?", zone.number, Int(Edit.Kind.deletion.rawValue))
    }

    /// The edit alone if it is in none.
    func members(ofTransactionOf edit: Edit, in zone: ZoneRow) throws -> [Edit] {
        guard let first = edit.transaction else { return [edit] }
        var members: [Edit] = []
        try sql.scan(
            "SELECT edit FROM outbox INDEXED BY outbox_by_zone WHERE zone = ? AND number >= ? ORDER BY number",
            zone.number, first
        ) { row in
            guard case let next = try Edit(row: row.bytes(0)), next.transaction == first else { return false }
            members.append(next)
            return true
        }
        return members
    }

    func edit(numbered number: Int, in zone: ZoneRow) throws -> Edit {
        guard let edit = try editIfPresent(numbered: number, in: zone) else { throw MalformedBytes() }
        return edit
    }

    func editIfPresent(numbered number: Int, in zone: ZoneRow) throws -> Edit? {
        try sql.first("SELECT edit FROM outbox WHERE number = ? AND zone = ?", number, zone.number) {
            try Edit(row: $0.bytes(0))
        }
    }

    /// The pending ones include deletions of zones.
    func editCounts() throws -> (pending: Int, rejected: Int) {
        try sql.first(
            "SELECT (SELECT count(*) FROM outbox) + (SELECT count(*) FROM zone_deletions), count(*) FROM rejections"
        ) {
            ($0.number(0), $0.number(1))
        } ?? (0, 0)
    }

    /// Those that pending and rejected edits name.
    func assetsOfEdits() throws -> Set<Asset> {
        let edits = try sql.rows("SELECT edit FROM outbox") { try Edit(row: $0.bytes(0)) } + rejections().map(\.edit)
        return Set(edits.flatMap { $0.local.fields.values.flatMap(\.assets) })
    }
}

extension WriteTransaction {
    func save(_ edit: Edit, in zone: ZoneRow) throws {
        try save(edit, inZoneNumbered: zone.number)
    }

    func save(_ edit: Edit, inZoneNumbered zone: Int) throws {
        try sql.run(
            "REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?)", edit.number, zone, edit.id.name, edit.type,
            Int(edit.kind.rawValue),
            edit.encoded)
        guard edit.stage == .queued else { return }
        let fields = edit.operations.isEmpty ? edit.delta : Delta(from: nil, to: edit.local)
        try EncodedFields.encode(sorted: fields.sortedFields).withView { fields in
            try edit.type.withView { try learnFields(fields, of: $0) }
        }
    }

    func remove(_ edit: Edit, in zone: ZoneRow, touched: inout Touched) throws {
        try sql.run("DELETE FROM outbox WHERE number = ?", edit.number)
        touched.add(edit.id, in: zone.id)
        guard edit.kind == .deletion else { return }
        touched.noteEndOfDeletion(in: zone.id)
        writer.hasDeleted = true
    }
}
