import ZoneLogBytes
import ZoneLogModel

/// Changes to a record's fields and parent.
struct Delta: Sendable {
    /// Nil removes a field.
    var fields: [String: Value?] = [:]
    /// Nil leaves it as it is.
    var parent: Record.ID??

    var isEmpty: Bool { fields.isEmpty && parent == nil }
    var assets: [Asset] { fields.values.flatMap { $0?.assets ?? [] } }
    var links: [Reference] { fields.values.flatMap { $0?.links ?? [] } }
    /// The records that have to exist for it to apply.
    var targets: [Record.ID] { [parent ?? nil].compactMap(\.self) + links.map(\.target) }
    var sortedFields: [(key: String, value: Value?)] { fields.sorted { $0.key.bytesPrecede($1.key) } }

    func applied(to record: Record) -> Record {
        var changed = record
        for (key, value) in fields { changed[key] = value }
        if let parent { changed.parent = parent }
        return changed
    }

    func encode(into row: inout ByteString) {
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

    init(from reader: inout ByteReader) throws {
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

extension Record {
    /// With its unsaved changes made part of the version that it was read as.
    func settled(at stamp: Stamp) -> Record {
        Record(
            StoredRecord(
                id: id, type: type, parent: parent, tag: stored?.header.tag ?? 0, created: created ?? stamp,
                modified: stamp, fields: EncodedFields.encode(sorted: Delta(from: nil, to: self).sortedFields)))
    }
}
