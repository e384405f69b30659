import ZoneLogBytes
import ZoneLogModel

// The `records` table: the server's versions, without this device's edits. Each has the generation that fetched it.

extension Record {
    init(copying stored: ByteView) {
        self.init(StoredRecord(ByteSlice(copying: stored)))
    }
}

extension Transaction {
    func serverRecord(_ id: Record.ID, in zone: ZoneRow) throws -> Record? {
        try sql.first("SELECT record FROM records WHERE zone = ? AND name = ?", zone.number, id.name) {
            Record(copying: $0.bytes(0))
        }
    }

    /// Lends each one's bytes.
    func forEachServerRecord(in zone: ZoneRow, _ body: (ByteView, _ generation: Int) throws -> Void) throws {
        try sql.scan("SELECT record, generation FROM records WHERE zone = ?", zone.number) { row in
            try body(row.bytes(0), row.number(1))
            return true
        }
    }

    /// Whether the type's field is a list. Nil if no record on this device has had it.
    func isList(field key: String, of type: String) throws -> Bool? {
        try sql.first("SELECT is_list FROM fields WHERE type = ? AND key = ?", type, key) { $0.number(0) == 1 }
    }
}

extension WriteTransaction {
    /// Nil removes it.
    func setServerRecord(_ record: Record?, for id: Record.ID, in zone: inout ZoneRow, touched: inout Touched) throws {
        let new = record?.stored
        defer { withExtendedLifetime(new) {} }
        store.observers.noteChange(to: id, in: zone)
        if let new {
            zone.digest.insert(new.header)
            if try insert(new.bytes.view, in: zone.number, generation: zone.generation) {
                return touched.add(id, in: zone.id)
            }
        }
        let found = try sql.first(
            "SELECT number, record FROM records WHERE zone = ? AND name = ?", zone.number, id.name
        ) {
            ($0.number(0), ByteSlice(copying: $0.bytes(1)))
        }
        guard let (number, bytes) = found else { return }
        defer { withExtendedLifetime(bytes) {} }
        let old = try RecordHeader(bytes.view)
        zone.digest.remove(old)
        if old.tag != new?.header.tag { touched.add(id, in: zone.id) }
        try replaceEntries(of: old, with: new?.header, numbered: number, in: zone.number, indexes: indexes)
        let kept = try EncodedFields.assets(in: new?.header.fields ?? .empty)
        for asset in try EncodedFields.assets(in: old.fields) where !kept.contains(asset) {
            store.cache.remove(asset, of: zone.number)
        }
        guard let new else {
            writer.hasDeleted = true
            return try sql.run("DELETE FROM records WHERE number = ?", number)
        }
        try sql.run(
            "UPDATE records SET generation = ?, record = ? WHERE number = ?", zone.generation, new.bytes.view, number)
    }

    /// - Returns: False if the zone has a record of that name.
    func insert(_ bytes: ByteView, in zone: Int, generation: Int) throws -> Bool {
        let record = try RecordHeader(bytes)
        try learnFields(record.fields, of: record.type)
        try sql.run("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?)", zone, record.name, generation, bytes)
        guard sql.changeCount == 1 else { return false }
        try replaceEntries(of: nil, with: record, numbered: sql.lastRowID, in: zone, indexes: indexes)
        return true
    }

    /// A device has no schema, and some queries depend on which fields a type has.
    func learnFields(_ encoded: ByteView, of type: ByteView) throws {
        func forEachField(_ body: (_ key: ByteView, _ isList: Bool) throws -> Void) throws {
            var fields = EncodedFields(encoded)
            while let field = try fields.next() { if !field.isRemoval { try body(field.key, field.scalar == nil) } }
        }
        var shape = XXH64.hash(type, seed: 0)
        try forEachField { shape = XXH64.hash($0, seed: shape &+ ($1 ? 1 : 0)) }
        guard writer.shapes.insert(shape).inserted else { return }
        if writer.shapes.count > 10_000 { writer.shapes = [] }
        try forEachField { key, isList in
            try sql.run("INSERT OR IGNORE INTO fields VALUES (?, ?, ?)", type, key, isList ? 1 : 0)
            hasLearntField = hasLearntField || sql.changeCount == 1
        }
    }
}
