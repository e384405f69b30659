import ZoneLogBytes

/// A type of your own that is kept as a record, with a field for each property.
///
/// ```swift
/// struct Message: RecordModel {
///     var id: Record.ID
///     var chat: Reference
///     var text: String
/// }
/// ```
///
/// A property named `parent` is the record's parent. Those named `creationDate`, `modificationDate`, `creatorUserRecordID` and
/// `lastModifiedUserRecordID` are read from the record, and never saved.
public protocol RecordModel: Codable, Sendable {
    /// The type's own name, unless you give another.
    static var recordType: String { get }
    /// In a model that was read, it also remembers that version, by which a save knows what you have changed. So store it, and do not compute it.
    var id: Record.ID { get }
}

extension RecordModel {
    public static var recordType: String { String(describing: Self.self) }

    /// - Throws: `invalidArguments`, which names the field that does not fit.
    public init(_ record: Record) throws {
        try self.init(record, assumingStamps: false)
    }

    private init(_ record: Record, assumingStamps: Bool) throws {
        guard record.type == Self.recordType else { throw Self.failure(record.id, "is of the type \(record.type).") }
        do { try self.init(from: ModelDecoder(origin: ModelOrigin(record), assumesStamps: assumingStamps)) } catch {
            throw Self.failure(
                record.id, "cannot be read as \(Self.self). \((error as? ModelMismatch)?.description ?? "\(error)")")
        }
    }

    /// The record to save. Its edits are what has changed since the model was read, or if it never was, what differs from `current`.
    /// - Parameter current: The record as it is now, if there is one.
    /// - Throws: `unknownItem` if the model was read from a record, and there is none now.
    public func record(updating current: Record?) throws -> Record {
        let record = try uncheckedRecord(updating: current)
        // A save returns the model as it reads afterwards, and must not find only then that it cannot.
        var merged = current ?? record
        merged.applyEdits(of: record)
        _ = try Self(merged, assumingStamps: true)
        return record
    }

    private func uncheckedRecord(updating current: Record?) throws -> Record {
        let (origin, new) = (id.origin.flatMap { $0.record.type == Self.recordType ? $0 : nil }, try savedValues())
        guard let current else {
            guard origin == nil else {
                throw ZoneLogError(
                    .unknownItem,
                    "The record \(id) has been deleted, or was read from another zone. To create it anew, give the model the ID Record.ID(id.name).",
                    recordID: id)
            }
            return Record(type: Self.recordType, name: id.name).setting(new.keys, from: new)
        }
        guard current.type == Self.recordType else { throw Self.failure(id, "is of the type \(current.type).") }
        let base = origin?.record ?? current
        // Through the model, so that a field which it lacks, or reads with a loss, does not count as changed.
        let old = (try? Self(base).savedValues()) ?? new.keys.reduce(into: [:]) { $0[$1] = base.modelValue(for: $1) }
        let spellings = origin?.spellings.withLock { $0 } ?? [:]
        let changed = Set(old.keys).union(new.keys).filter {
            old[$0] != new[$0] && (new[$0] == nil || spellings[$0] != new[$0])
        }
        let changedBack = origin?.savedKeys.withLock { saved in
            defer { saved.formUnion(changed) }
            return saved.filter { current.modelValue(for: $0) != new[$0] }
        }
        return base.setting(changed.union(changedBack ?? []), from: new)
    }

    /// Every property, for telling whether two models are the same.
    package func values() throws -> [String: Value] {
        let encoder = ModelEncoder()
        do { try encode(to: encoder) } catch {
            throw Self.failure(
                id, "cannot be made from this \(Self.self). \((error as? ModelMismatch)?.description ?? "\(error)")")
        }
        guard encoder.isFlat else {
            throw Self.failure(
                id, "cannot be made from a \(Self.self), which has to encode its properties by key, in one container.")
        }
        return encoder.values
    }

    private func savedValues() throws -> [String: Value] {
        try values().filter { $0.key == "parent" || ($0.key != "id" && Record.modelKeys[$0.key] == nil) }
    }

    private static func failure(_ id: Record.ID, _ finding: String) -> ZoneLogError {
        ZoneLogError(.invalidArguments, "The record \(id) \(finding)", recordID: Record.ID(id.name))
    }
}

extension Record {
    /// The properties of a model that are not fields.
    fileprivate static let modelKeys: [String: @Sendable (Record) -> Value?] = [
        "parent": { $0.parent.map { .reference(to: $0) } },
        "creationDate": { $0.creationDate.map(Value.date) },
        "modificationDate": { $0.modificationDate.map(Value.date) },
        "creatorUserRecordID": { $0.created.map { .string($0.user) } },
        "lastModifiedUserRecordID": { $0.modified.map { .string($0.user) } },
    ]

    static let anyStamps: [String: Value] = [
        "creationDate": .date(.distantPast), "modificationDate": .date(.distantPast), "creatorUserRecordID": "someone",
        "lastModifiedUserRecordID": "someone",
    ]

    func modelValue(for key: String) -> Value? {
        key == "id" ? .string(id.name) : Self.modelKeys[key].map { $0(self) } ?? self[key]
    }

    fileprivate func setting(_ keys: some Sequence<String>, from values: [String: Value]) -> Record {
        var record = self
        for key in keys {
            if key == "parent" { record.parent = values[key]?.recordID } else { record[key] = values[key] }
        }
        return record
    }
}
