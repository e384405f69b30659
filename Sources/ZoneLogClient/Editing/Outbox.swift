import Foundation
import ZoneLogBytes
import ZoneLogModel

/// Turns one call's saves and deletions into edits.
struct Outbox {
    private let zone: ZoneRow
    private let transaction: WriteTransaction
    private let user: String
    private let lastClaimed: Int
    private let now: Instant = Instant(Date()) ?? Instant(microseconds: 0)
    /// What its edits have as their `transaction`.
    private let first: Int?
    /// From before the call. A save changes only its own record, which the call does not name again.
    private var before: ZoneView

    init(of id: ZoneID, isAtomic: Bool, in transaction: WriteTransaction, for replica: Replica) throws {
        if let known = try transaction.zoneRow(id), known.isVisible {
            zone = known
        } else if id == replica.defaultZone.id {
            zone = try transaction.newZone(id, .present)
        } else {
            throw ZoneLogError.notHeld(id)
        }
        (self.transaction, user, lastClaimed) = (transaction, replica.user, replica.progress.state.lastClaimedEdit)
        first = isAtomic ? try transaction.lastNumber() + 1 : nil
        before = try ZoneView(of: zone, for: user, in: transaction)
    }

    var view: ZoneView { get throws { try ZoneView(of: zone, for: user, in: transaction) } }

    mutating func save(_ record: Record, applying operations: [FieldOperation]) throws {
        let (current, edits) = (try before.record(record.id), record.edits)
        try Names.validateIdentifier(record.type, as: "record type")
        try record.parent.map { try Names.validate($0.name, as: "name of the parent of \(record.id)") }
        guard current != nil || record.changeTag == nil else {
            throw ZoneLogError(
                .unknownItem,
                "The record \(record.id) has a change tag but is not in the zone. To create it, save it without one.",
                recordID: record.id)
        }
        guard current?.type ?? record.type == record.type else { throw ZoneLogError.retyped(record) }
        var delta = current == nil ? Delta(from: nil, to: record) : Delta(fields: edits.fields)
        if current != nil && edits.setsParent { delta.parent = .some(edits.parent) }
        _ = try EncodedFields.encode(checking: delta.sortedFields, of: record.id)
        let base = current.map { record.stored.map(Record.init) ?? $0 }
        guard base == nil || !delta.isEmpty || !operations.isEmpty else { return }
        var edit = try newEdit(
            current == nil ? .creation : .update, of: record.id, type: record.type, base: base, delta: delta)
        edit.operations = operations
        // A run of saves to one record is one edit. A transaction takes in no later save, which would then fail with it.
        let last = try transaction.edits(to: record.id, in: zone).last.flatMap {
            $0.number > lastClaimed && $0.transaction == nil ? $0 : nil
        }
        try transaction.save(last?.joined(with: edit) ?? edit, in: zone)
    }

    /// Children go first, since the server may not take them all in one batch.
    mutating func delete(_ ids: [Record.ID]) throws {
        var view = try view
        let parents = try ids.map { try view.record($0)?.parent }
        for index in try Ancestry.parentsFirst(Array(ids.indices), id: { ids[$0] }, parent: { parents[$0] }).reversed()
        {
            try transaction.save(newEdit(.deletion, of: ids[index], type: "", base: nil, delta: Delta()), in: zone)
        }
    }

    private func newEdit(_ kind: Edit.Kind, of id: Record.ID, type: String, base: Record?, delta: Delta) throws -> Edit
    {
        try Edit(
            number: transaction.nextNumber(), kind: kind, id: id, type: type, time: transaction.nextTime(from: now),
            base: base, delta: delta,
            transaction: first)
    }
}
