import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// A logged change to the schema.
struct SchemaChange {
    let schema: Schema
    /// Given for an import, which replaces the schema. Otherwise a save has taught it these fields.
    let environment: Schema.Environment?
    var stamp: Stamp
}

/// The schema as one commit left it.
final class StoredSchema: Sendable {
    /// That commit's ID, or 0.
    let version: UInt64
    let schema: Schema
    let environment: Schema.Environment
    /// Each type's fields in order of key bytes, as a record has them.
    let sortedFields: [String: [(key: ByteString, type: Schema.FieldType)]]

    static let empty: StoredSchema = StoredSchema(version: 0, schema: Schema(), environment: .development)

    init(version: UInt64, schema: Schema, environment: Schema.Environment) {
        self.version = version
        self.schema = schema
        self.environment = environment
        sortedFields = schema.types.mapValues {
            $0.fields.map { ($0.key.withView(ByteString.init), $0.value.type) }.sorted { $0.key < $1.key }
        }
    }

    fileprivate static let versionKey: ByteString = [0]
    fileprivate static let textKey: ByteString = [1]
}

extension Transaction {
    /// - Parameter cache: Saves parsing it again while its version stays the same.
    func schema(cache: Locked<StoredSchema>? = nil) throws -> StoredSchema {
        guard let row = try value(for: StoredSchema.versionKey, in: .schema) else { return .empty }
        var reader = ByteReader(row)
        let version = try reader.fixed64()
        if let cached = cache?.withLock({ $0 }), cached.version == version { return cached }
        guard let environment = Schema.Environment(named: reader.rest.string),
            let text = try value(for: StoredSchema.textKey, in: .schema),
            let schema = try? Schema(ckdb: text.string)
        else { throw MalformedBytes() }
        let stored = StoredSchema(version: version, schema: schema, environment: environment)
        cache?.withLock { $0 = stored }
        return stored
    }
}

extension WriteTransaction {
    func apply(_ change: SchemaChange, id: UInt64) throws {
        let current = try schema()
        var changed = change.environment == nil ? current.schema : change.schema
        changed.extend(with: change.schema)
        // An import says which indexes there are, and queries start adding to those again.
        if change.environment != nil { try deleteAll(withPrefix: IndexNeed.prefix, in: .catalog) }
        var version = ByteString()
        version.fixed(id)
        version.append((change.environment ?? current.environment).description)
        try put(version, for: StoredSchema.versionKey, in: .schema)
        try put(changed.ckdb.withView(ByteString.init), for: StoredSchema.textKey, in: .schema)
    }
}
