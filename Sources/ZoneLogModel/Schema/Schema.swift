/// Record types, their fields and their indexes. It is read and written in CloudKit's schema language, as `.ckdb`.
public struct Schema: Hashable, Sendable {
    /// How a store treats its schema.
    public struct Environment: Hashable, Sendable, CustomStringConvertible {
        public let description: String

        /// Saves add types and fields, and every field can be queried.
        public static let development: Environment = Environment(description: "development")
        /// Only the declared types and fields can be saved, and only the declared indexes queried.
        public static let production: Environment = Environment(description: "production")

        package init?(named name: String) {
            guard let known = [Self.development, .production].first(where: { $0.description == name }) else {
                return nil
            }
            self = known
        }

        private init(description: String) {
            self.description = description
        }
    }

    package enum ScalarType: String, CaseIterable, Sendable {
        case string = "STRING"
        case int64 = "INT64"
        case double = "DOUBLE"
        case timestamp = "TIMESTAMP"
        case bytes = "BYTES"
        case location = "LOCATION"
        case reference = "REFERENCE"
        case asset = "ASSET"
        case number = "NUMBER"
    }

    package struct FieldType: Hashable, Sendable {
        package var scalar: ScalarType
        package var isList: Bool = false
        /// Kept for the file's sake. It keeps a field out of queries, and encrypts nothing.
        package var isEncrypted: Bool = false
        /// For a `NUMBER`.
        package var preferred: ScalarType?
    }

    package struct IndexOptions: OptionSet, Hashable, Sendable {
        package let rawValue: UInt8

        package init(rawValue: UInt8) {
            self.rawValue = rawValue
        }

        package static let queryable: IndexOptions = IndexOptions(rawValue: 1)
        package static let searchable: IndexOptions = IndexOptions(rawValue: 2)
        package static let sortable: IndexOptions = IndexOptions(rawValue: 4)
    }

    package struct Field: Hashable, Sendable {
        package var type: FieldType
        package var options: IndexOptions = []

        package init(type: FieldType) {
            self.type = type
        }
    }

    package enum Permission: String, CaseIterable, Sendable {
        case read = "READ"
        case create = "CREATE"
        case write = "WRITE"
    }

    package struct RecordType: Hashable, Sendable {
        /// A system field is here only if it has an index.
        package var fields: [String: Field] = [:]
        /// By role.
        package var grants: [String: Set<Permission>] = [:]

        package init() {}
    }

    package var roles: Set<String> = []
    package var types: [String: RecordType] = [:]

    /// A schema with no types.
    public init() {}

    /// - Throws: `invalidArguments`, with the line and column.
    public init(ckdb: String) throws {
        self = try SchemaParser.parse(ckdb)
    }

    /// The names of the record types, in order.
    public var recordTypes: [String] { types.keys.sorted() }

    package static let systemFields: [String: FieldType] = [
        "___recordID": FieldType(scalar: .reference), "___createdBy": FieldType(scalar: .reference),
        "___modifiedBy": FieldType(scalar: .reference),
        "___createTime": FieldType(scalar: .timestamp), "___modTime": FieldType(scalar: .timestamp),
        "___etag": FieldType(scalar: .string),
    ]
    package static let systemRoles: Set<String> = ["_world", "_icloud", "_creator"]

    /// Adds the types and fields that this lacks.
    package mutating func extend(with additions: Schema) {
        for (name, type) in additions.types {
            types[name, default: RecordType()].fields.merge(type.fields) { kept, _ in kept }
        }
    }

    /// What a production store would lose by changing from this schema to another.
    package func losses(changingTo new: Schema) -> [String] {
        types.sorted { $0.key < $1.key }.flatMap { name, type -> [String] in
            guard let kept = new.types[name] else { return ["drops the type \(name)"] }
            return type.fields.sorted { $0.key < $1.key }.filter { Self.systemFields[$0.key] == nil }.compactMap {
                key, field in
                guard var after = kept.fields[key]?.type else { return "drops the field \(name).\(key)" }
                if field.type.preferred == nil { after.preferred = nil }
                return after == field.type ? nil : "changes \(name).\(key) from \(field.type) to \(after)"
            }
        }
    }
}

extension Schema.FieldType {
    /// Nil for an empty list of no kind, which says nothing about its field.
    package init?(code: UInt8) {
        guard let kind = Value.Kind(code: code & ~Value.listFlag) else { return nil }
        self.init(scalar: Schema.ScalarType(kind), isList: code & Value.listFlag != 0)
    }

    /// Whether a value with this stored type may go into the field.
    package func accepts(_ code: UInt8) -> Bool {
        guard let given = Self(code: code) else { return isList }
        let wanted = scalar == .number ? preferred ?? .double : scalar
        return given.isList == isList && (given.scalar == wanted || (given.scalar == .int64 && wanted == .double))
    }

    var isSearchable: Bool { scalar == .string && !isEncrypted }
}

extension Schema.ScalarType {
    package init(_ kind: Value.Kind) {
        self =
            switch kind {
            case .string: .string
            case .int64: .int64
            case .double: .double
            case .date: .timestamp
            case .bytes: .bytes
            case .location: .location
            case .reference: .reference
            case .asset: .asset
            }
    }
}
