/// One item of a modify.
public struct Modification: Sendable {
    package enum Action: Sendable {
        case save(Record, SavePolicy)
        case delete(Record.ID, changeTag: String?)
    }

    package let action: Action
    /// The fields that it changes as the server has them.
    public private(set) var operations: [FieldOperation] = []
    /// Set for an item that could not be read. It keeps its place in its batch, and fails there.
    package private(set) var flaw: ZoneLogError?

    package static func unreadable(_ id: Record.ID, because flaw: ZoneLogError) -> Modification {
        Modification(action: .save(Record(type: "", name: id.name), .ifServerRecordUnchanged), flaw: flaw)
    }

    /// Creates or updates a record. By default, one without a change tag must be new.
    public static func save(_ record: Record, savePolicy: SavePolicy = .ifServerRecordUnchanged) -> Modification {
        Modification(action: .save(record, savePolicy))
    }

    /// A save that also changes fields as the server has them, whatever the policy. If the server lacks the record, they are
    /// absent. A field can have one operation or one new value, and not both.
    public static func save(
        _ record: Record, savePolicy: SavePolicy = .changedKeys, applying operations: [FieldOperation]
    ) -> Modification {
        Modification(action: .save(record, savePolicy), operations: operations)
    }

    /// Changes fields of a record that exists, with no need to have read it.
    public static func update(_ id: Record.ID, _ operations: FieldOperation...) -> Modification {
        .save(Record(type: "", name: id.name), applying: operations)
    }

    /// Deleting a record that does not exist succeeds and writes nothing.
    /// - Parameter changeTag: If given, the deletion conflicts unless the server's record has this tag.
    public static func delete(_ id: Record.ID, ifChangeTagIs changeTag: String? = nil) -> Modification {
        Modification(action: .delete(id, changeTag: changeTag))
    }

    /// What it saves, with its edits in `changedKeys`. Nil for a deletion.
    public var record: Record? { if case .save(let record, _) = action { record } else { nil } }
    /// Nil for a deletion.
    public var savePolicy: SavePolicy? { if case .save(_, let policy) = action { policy } else { nil } }
    /// The tag of the version that it was made to, if it names one.
    public var changeTag: String? { if case .delete(_, let tag) = action { tag } else { record?.changeTag } }

    /// The record that it saves or deletes. No two items of a batch may have the same.
    public var id: Record.ID {
        switch action {
        case .save(let record, _): record.id
        case .delete(let id, _): id
        }
    }
}

/// How a save treats the record that the server already has. Where it has none, every field is written.
public struct SavePolicy: Hashable, Sendable {
    package enum Writes: UInt8, Sendable {
        case changedKeys, allKeys, wholeRecord
    }

    package let checksTag: Bool
    package let writes: Writes

    /// Writes the edited keys, if the server's record has this one's tag. A record without a tag must be new.
    public static let ifServerRecordUnchanged: SavePolicy = SavePolicy(checksTag: true, writes: .changedKeys)
    /// Writes the edited keys over whatever the server has.
    public static let changedKeys: SavePolicy = SavePolicy(checksTag: false, writes: .changedKeys)
    /// Writes every key the record holds. Keys that only the server has are kept.
    public static let allKeys: SavePolicy = SavePolicy(checksTag: false, writes: .allKeys)
    /// Makes the server's record this one, clearing the fields and `parent` that it lacks.
    public static let replace: SavePolicy = SavePolicy(checksTag: false, writes: .wholeRecord)
    /// As `replace`, with the check of `ifServerRecordUnchanged`.
    public static let replaceIfServerRecordUnchanged: SavePolicy = SavePolicy(checksTag: true, writes: .wholeRecord)
}
