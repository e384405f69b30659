import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

/// A zone as the app sees it: the server's records under this device's edits. It lasts as long as its transaction.
struct ZoneView {
    let zone: ZoneRow
    private let transaction: Transaction
    private let user: String
    /// For each record that has been asked about, the latest edit that deletes it or one of its owners, or 0.
    private var dooms: [Record.ID: Int] = [:]

    init(of zone: ZoneRow, for user: String, in transaction: Transaction) {
        (self.zone, self.user, self.transaction) = (zone, user, transaction)
    }

    mutating func record(_ id: Record.ID) throws -> Record? {
        let (record, birth) = try edited(id)
        guard let record, try !isDoomed(owners: Self.owners(of: record.stored?.header), since: birth) else {
            return nil
        }
        return record
    }

    /// Lends each record's bytes.
    mutating func forEachRecord(_ body: (ByteView) throws -> Void) throws {
        let edits = try transaction.edits(in: zone)
        let (ids, mayCascade) = (Set(edits.map(\.id)), edits.contains { $0.kind == .deletion })
        try transaction.cursor(over: .records).scan(prefix: zone.prefix) { row in
            let bytes = try ZoneRow.split(row.value).record
            if !edits.isEmpty {
                let header = try RecordHeader(bytes)
                if try ids.contains(header.id) || (mayCascade && isDoomed(owners: Self.owners(of: header), since: 0)) {
                    return true
                }
            }
            try body(bytes)
            return true
        }
        for id in ids {
            if let stored = try record(id)?.stored { try body(transaction.keep(stored.bytes)) }
        }
    }

    /// The names that some record of the type has as a field, and whether each is a list.
    mutating func fields(among names: Set<String>, of type: String) throws -> [String: Bool] {
        guard !names.isEmpty else { return [:] }
        var (missing, found): ([String], [String: Bool]) = (Array(names), [:])
        try forEachRecord { bytes in
            guard !missing.isEmpty, case let record = try RecordHeader(bytes), type.withView(record.type.equals)
            else { return }
            try missing.removeAll { name in
                found[name] = try record.scalars(for: QueryKey(field: name))?.isList
                return found[name] != nil
            }
        }
        return found
    }

    /// - Returns: Also the number of the edit that created it, or 0.
    private func edited(_ id: Record.ID) throws -> (record: Record?, birth: Int) {
        var (record, birth) = (try transaction.serverRecord(id, in: zone).map(Record.init(copying:)), 0)
        for edit in try transaction.edits(to: id, in: zone) {
            if edit.kind == .creation { birth = edit.number }
            guard edit.kind != .deletion, let old = record ?? (edit.kind == .creation ? edit.local : nil) else {
                record = nil
                continue
            }
            record = edit.delta.applied(to: old).settled(at: Stamp(at: edit.time, user: user, device: nil))
        }
        return (record, birth)
    }

    /// Whether the server will cascade to a record, because of a deletion that this device made after creating it.
    private mutating func isDoomed(owners: [Record.ID], since birth: Int) throws -> Bool {
        guard !owners.isEmpty, try transaction.rowCount(of: .outbox) > 0 else { return false }
        return try owners.contains { try doom(of: $0) > birth }
    }

    private mutating func doom(of owner: Record.ID) throws -> Int {
        var (latest, pending, seen) = (0, [owner], Set([owner]))
        while let id = pending.popLast() {
            if let known = dooms[id] {
                latest = max(latest, known)
                continue
            }
            latest = max(latest, try transaction.edits(to: id, in: zone).last { $0.kind == .deletion }?.number ?? 0)
            let record = try edited(id).record
            pending += try withExtendedLifetime(record) { try Self.owners(of: record?.stored?.header) }.filter {
                seen.insert($0).inserted
            }
        }
        // If nothing above this one is deleted, then nothing above any of those is.
        for id in latest == 0 ? seen : [owner] { dooms[id] = latest }
        return latest
    }

    private static func owners(of record: RecordHeader?) throws -> [Record.ID] {
        var (fields, owners): (EncodedFields, [Record.ID]) = (EncodedFields(record?.fields ?? .empty), [])
        while let field = try fields.nextWithReferences() {
            try field.forEachReference { if $1 == .deleteSelf { owners.append(Record.ID($0.string)) } }
        }
        return owners
    }
}
