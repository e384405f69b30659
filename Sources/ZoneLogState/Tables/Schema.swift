import ZoneLogStorage

/// The schema and the rules as one commit left them.
package final class StoredSchema: Sendable {
    /// That commit's ID, or 0.
    package let version: UInt64
    package let schema: Schema
    package let environment: Schema.Environment
    /// Each type's fields in order of key bytes, as a record has them.
    package let sortedFields: [String: [(key: ByteString, type: Schema.FieldType)]]

    package let rules: [Rule]
    package let rulesByType: [String: [Rule]]

    package static let empty: StoredSchema = StoredSchema(
        version: 0, schema: Schema(), environment: .development, rules: [])

    init(version: UInt64, schema: Schema, environment: Schema.Environment, rules: [Rule]) {
        (self.rules, rulesByType) = (rules, Dictionary(grouping: rules, by: \.recordType))
        self.version = version
        self.schema = schema
        self.environment = environment
        sortedFields = schema.types.mapValues {
            $0.fields.map { (ByteString(utf8: $0.key), $0.value.type) }.sorted { $0.key < $1.key }
        }
    }

    fileprivate static let versionKey: ByteString = [0]
    fileprivate static let textKey: ByteString = [1]
    fileprivate static let rulesKey: ByteString = [2]
}

/// The schema, and what queries have needed of it.
package struct SchemaTable {
    let transaction: Transaction

    /// - Parameter cache: Saves parsing it again while its version stays the same.
    package func stored(cache: Locked<StoredSchema>? = nil) throws -> StoredSchema {
        guard let row = try transaction.value(for: StoredSchema.versionKey, in: .schema) else { return .empty }
        var reader = ByteReader(row)
        let version = try reader.fixed64()
        if let cached = cache?.withLock({ $0 }), cached.version == version { return cached }
        guard let environment = Schema.Environment(named: reader.rest.string),
            let text = try transaction.value(for: StoredSchema.textKey, in: .schema),
            let schema = try? Schema(ckdb: text.string)
        else { throw MalformedBytes() }
        var rules = ByteReader(try transaction.value(for: StoredSchema.rulesKey, in: .schema) ?? .empty)
        let stored = StoredSchema(
            version: version, schema: schema, environment: environment, rules: try [Rule](from: &rules))
        cache?.withLock { $0 = stored }
        return stored
    }

    package func needs() throws -> [IndexNeed] {
        try transaction.rows(of: .needs) { row in
            var reader = ByteReader(row.value)
            return try IndexNeed(from: &reader)
        }
    }

    /// In development, with the indexes that queries have needed.
    package func withNeeds(_ stored: StoredSchema) throws -> Schema {
        guard stored.environment == .development else { return stored.schema }
        var schema = stored.schema
        for need in try needs() where schema.types[need.type] != nil {
            var field =
                schema.types[need.type]?.fields[need.field]
                ?? Schema.systemFields[need.field].map { Schema.Field(type: $0) }
            field?.options.insert(need.option)
            schema.types[need.type]?.fields[need.field] = field
        }
        return schema
    }
}

struct SchemaWriter {
    let transaction: WriteTransaction

    func apply(_ change: SchemaChange, id: UInt64) throws {
        let current = try SchemaTable(transaction: transaction).stored()
        var changed = change.environment == nil ? current.schema : change.schema
        changed.extend(with: change.schema)
        try store(changed, in: change.environment ?? current.environment, id: id)
    }

    func replaceRules(with rules: [Rule], id: UInt64) throws {
        let current = try SchemaTable(transaction: transaction).stored()
        try store(current.schema, in: current.environment, id: id)
        try transaction.set(rules.isEmpty ? nil : rules.encoded, for: StoredSchema.rulesKey, in: .schema)
    }

    private func store(_ schema: Schema, in environment: Schema.Environment, id: UInt64) throws {
        var version = ByteString()
        version.fixed(id)
        version.append(environment.description)
        try transaction.put(version, for: StoredSchema.versionKey, in: .schema)
        try transaction.put(ByteString(utf8: schema.ckdb), for: StoredSchema.textKey, in: .schema)
    }

    func add(_ need: IndexNeed) throws {
        var (row, key) = (ByteString(), ByteString())
        need.encode(into: &row)
        // Two names would not fit in a key.
        key.fixed(XXH64.hash(row))
        try transaction.put(row, for: key, in: .needs)
    }

    func removeNeeds() throws {
        try transaction.deleteAll(withPrefix: [], in: .needs)
    }
}
