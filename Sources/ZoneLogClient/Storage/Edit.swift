import ZoneLogBytes
import ZoneLogModel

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
    /// For a creation, the `creationDate` that the record shows until it is fetched.
    var time: Instant
    /// The version that the app had read.
    var base: Record?
    var delta: Delta
    /// What went to the server, after any merge. A queued edit that has this was sent, with an outcome that is lost.
    var sent: (changeTag: String?, delta: Delta)?

    var hasUploadedAgain: Bool = false
    /// On fields that `delta` leaves alone. Once it is sent, `sent` also has what they were expected to make of those.
    var operations: [FieldOperation] = []
    /// The number of the first edit of its transaction, if it is in one.
    var transaction: Int?
    /// For a creation that a later one has overtaken.
    var place: CreationOrder.Place?

    /// The record as the app saved it.
    var local: Record { applied(to: base ?? Record(type: type, name: id.name)) }

    /// A record that was fetched after the edit was sent may have had its operations already.
    func applied(to record: Record) -> Record {
        var changed = delta.applied(to: record)
        for operation in operations {
            changed[operation.key] = sent?.delta.fields[operation.key] ?? operation.expectedResult(on: record)
        }
        return changed
    }

    /// This and a later save of its record as one edit. They stay apart if the later changes links, whose order among
    /// other edits matters, or someone else's change came in between, which a merge would then take for the app's own.
    func joined(with next: Edit) -> Edit? {
        guard let base = next.base, next.transaction == nil, next.kind == .update else { return nil }
        guard operations.isEmpty, next.operations.isEmpty else { return joined(withOperationsOf: next) }
        let later = next.delta
        guard kind != .deletion, stage == .queued, sent == nil, Delta(from: local, to: base).isEmpty,
            later.parent ?? base.parent == base.parent,
            later.fields.allSatisfy({ $0.value?.links ?? [] == base[$0.key]?.links ?? [] })
        else { return nil }
        var both = self
        if let parent = later.parent { both.delta.parent = .some(parent) }
        both.delta.fields.merge(later.fields) { $1 }
        return both
    }

    /// So that a hundred likes are one request.
    private func joined(withOperationsOf next: Edit) -> Edit? {
        guard kind == .update, stage == .queued, sent == nil, delta.isEmpty, next.delta.isEmpty,
            (operations + next.operations).allSatisfy(\.operand.links.isEmpty)
        else { return nil }
        var both = self
        return next.operations.allSatisfy { both.operations.add($0) } ? both : nil
    }

    var encoded: ByteString {
        var row: ByteString = [kind.rawValue, stage.rawValue, hasUploadedAgain ? 3 : 2]
        for number in [transaction ?? 0, place?.steps ?? 0, operations.count] { row.varint(number) }
        row.string(place?.before?.name)
        for operation in operations { operation.encode(into: &row) }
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
        let flags = try reader.byte()
        hasUploadedAgain = flags & 1 != 0
        // A row from format 1 lacks these.
        if flags & 2 != 0 {
            let (first, steps, count) = try (reader.varint(), reader.varint(), reader.varint())
            transaction = first == 0 ? nil : first
            place = try reader.optionalString().map { CreationOrder.Place(steps: steps, before: Record.ID($0)) }
            for _ in 0..<count { operations.append(try FieldOperation(from: &reader)) }
        }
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

extension Edit {
    /// The records that have to exist for it to apply.
    var targets: [Record.ID] {
        delta.targets + operations.flatMap { $0.kind == .add ? $0.operand.links.map(\.target) : [] }
    }
}

extension FieldOperation {
    /// The field stays as it is if the server would refuse.
    func expectedResult(on record: Record) -> Value? {
        do { return try result(on: record[key], isDeclaredDouble: false, of: record.id) } catch { return record[key] }
    }
}

extension [FieldOperation] {
    /// The server takes one operation on a field.
    /// - Returns: False if the field has one that this cannot be combined with.
    mutating func add(_ later: FieldOperation) -> Bool {
        guard let index = firstIndex(where: { $0.key == later.key }) else {
            append(later)
            return true
        }
        guard let both = self[index].followed(by: later) else { return false }
        self[index] = both
        return true
    }
}
