import ZoneLogBytes
import ZoneLogModel

/// A zone as the app sees it: the server's records under this device's edits. It lasts as long as its transaction.
struct ZoneView {
    let zone: ZoneRow
    let transaction: Transaction
    /// Whether the device has a deletion that the server has yet to cascade.
    let mayCascade: Bool
    private let user: String
    /// For each record that has been asked about, the latest edit that deletes it or one of its owners, or 0.
    private var dooms: [Record.ID: Int] = [:]
    /// All the owners that those answers depend on.
    private(set) var consulted: Set<Record.ID> = []

    init(of zone: ZoneRow, for user: String, in transaction: Transaction) throws {
        (self.zone, self.user, self.transaction) = (zone, user, transaction)
        mayCascade = try transaction.hasPendingDeletion(in: zone)
    }

    mutating func record(_ id: Record.ID) throws -> Record? {
        let (record, birth) = try edited(id)
        guard let stored = record?.stored, try !mayCascade || !isDoomed(stored.header, since: birth) else { return nil }
        return record
    }

    /// It is there even if an owner's deletion hides it.
    /// - Returns: Also the number of the edit that created it, or 0.
    func edited(_ id: Record.ID) throws -> (record: Record?, birth: Int) {
        var (record, birth) = (try transaction.serverRecord(id, in: zone), 0)
        for edit in try transaction.edits(to: id, in: zone) {
            if edit.kind == .creation { birth = edit.number }
            guard edit.kind != .deletion,
                let old = record ?? (edit.kind == .creation ? Record(type: edit.type, name: id.name) : nil)
            else {
                record = nil
                continue
            }
            record = edit.applied(to: old).settled(at: Stamp(at: time(of: edit), user: user, device: nil))
        }
        return (record, birth)
    }

    /// Whether the server will cascade to a record, because of a deletion that this device made after creating it.
    mutating func isDoomed(_ record: RecordHeader, since birth: Int) throws -> Bool {
        try Self.owners(of: record).map { try doom(of: $0) }.contains { $0 > birth }
    }

    /// An edit stays after the creations that have been sent before it, whichever clock is ahead.
    private func time(of edit: Edit) -> Instant {
        guard let last = zone.lastCreation, edit.number > last.edit else { return edit.time }
        return max(edit.time, last.time.moved(bySteps: edit.number - last.edit))
    }

    private mutating func doom(of owner: Record.ID) throws -> Int {
        if let known = dooms[owner] { return known }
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
        consulted.formUnion(seen)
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
