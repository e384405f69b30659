import ZoneLog

/// Points out types and fields that the schema lacks. They are no error, and match nothing.
enum SpellingNote {
    static func print(types: [String], keys: [String], in schema: Schema) {
        for type in types where schema.types[type] == nil { print(type, among: schema.recordTypes) }
        let fields = Set(schema.types.values.flatMap(\.fields.keys))
        for key in keys where !fields.contains(key) { print(key, among: fields) }
    }

    static func print(for query: Query, in schema: Schema) {
        // A query that breaks a rule fails when it is run.
        guard let matcher = try? Matcher(query, schema: schema, environment: .development) else { return }
        let known = schema.types[query.recordType].map { Array($0.fields.keys) } ?? schema.recordTypes
        for name in matcher.unknownNames { print(name, among: known) }
    }

    private static func print(_ name: String, among known: some Sequence<String>) {
        StandardError.note("The schema has no \(name).\(Spelling.suggestion(for: name, among: known.sorted()))")
    }
}
