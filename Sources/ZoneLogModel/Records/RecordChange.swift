/// What happened to one record.
public enum RecordChange: Equatable, Sendable {
    /// Created or updated. It holds the record, and not only what changed.
    case saved(Record)
    /// Deleted by name or by a cascade. It holds no fields.
    case deleted(Deletion)

    /// The record that was saved or deleted, found without decoding its fields.
    public var id: Record.ID {
        switch self {
        case .saved(let record): record.id
        case .deleted(let deletion): deletion.id
        }
    }

    /// The record, unless it was deleted.
    @inlinable public var record: Record? { if case .saved(let record) = self { record } else { nil } }
    /// Nil if the record was saved.
    public var deletion: Deletion? { if case .deleted(let deletion) = self { deletion } else { nil } }
}

/// The end of a record.
public struct Deletion: Equatable, Sendable {
    /// Has a record's header, and the name of the cause in place of fields.
    @usableFromInline let stored: StoredRecord

    @inlinable package init(_ stored: StoredRecord) {
        self.stored = stored
    }

    /// The deleted record's. A later save may use it again, for any type.
    public var id: Record.ID { Record.ID(stored.header.name.string) }
    /// The type that the record had.
    public var type: String { stored.header.type.string }

    /// For a record deleted by a cascade, the record whose deletion set it off.
    public var cause: Record.ID? {
        let name = stored.header.fields
        return name.isEmpty ? nil : Record.ID(name.string)
    }

    public static func == (left: Deletion, right: Deletion) -> Bool {
        left.id == right.id && left.type == right.type && left.cause == right.cause
    }
}

extension Deletion: CustomStringConvertible {
    public var description: String { "\(type) \(id) deleted" + (cause.map { " with \($0)" } ?? "") }
}
