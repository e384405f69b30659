extension Schema {
    /// The schema as a `.ckdb` file, in order of name.
    public var ckdb: String {
        let declarations =
            roles.sorted().map { "    CREATE ROLE \(Self.written($0));\n" }
            + types.sorted { $0.key < $1.key }.map {
                "    RECORD TYPE \(Self.written($0.key)) (\n\(Self.members(of: $0.value))    );\n"
            }
        return (["DEFINE SCHEMA\n"] + declarations).joined(separator: "\n")
    }

    private static func members(of type: RecordType) -> String {
        let fields = type.fields.sorted { $0.key < $1.key }.map { (name: written($0.key), field: $0.value) }
        let width = fields.map(\.name.count).max() ?? 0
        let lines =
            fields.map { name, field in
                name + String(repeating: " ", count: width + 1 - name.count) + "\(field.type)"
                    + (field.options.isEmpty ? "" : " \(field.options)")
            }
            + type.grants.sorted { $0.key < $1.key }.map { role, permissions in
                "GRANT \(Permission.allCases.filter(permissions.contains).map(\.rawValue).joined(separator: ", ")) TO \(written(role))"
            }
        return lines.isEmpty ? "" : lines.map { "        " + $0 }.joined(separator: ",\n") + "\n"
    }

    private static func written(_ name: String) -> String {
        let isPlain =
            (try? Names.validateIdentifier(name, as: "name")) != nil
            && !SchemaParser.reservedWords.contains(name.uppercased())
        return isPlain ? name : "\"\(name)\""
    }
}

extension Schema.FieldType: CustomStringConvertible {
    package var description: String {
        let single =
            (isEncrypted ? "ENCRYPTED " : "") + scalar.rawValue
            + (preferred.map { " PREFERRED AS \($0.rawValue)" } ?? "")
        return isList ? "LIST<\(single)>" : single
    }
}

extension Schema.IndexOptions: CustomStringConvertible {
    static let keywords: [(word: String, option: Self)] = [
        ("QUERYABLE", .queryable), ("SEARCHABLE", .searchable), ("SORTABLE", .sortable),
    ]

    package var description: String { Self.keywords.filter { contains($0.option) }.map(\.word).joined(separator: " ") }
}
