/// Reads CloudKit's schema language. Most keywords can be names too, so it goes by position.
struct SchemaParser {
    private var lexer: SchemaLexer
    private var next: SchemaLexer.Token
    private var schema: Schema = Schema()
    /// Checked at the end, as a role may be created after its first grant.
    private var grantees: [SchemaLexer.Token] = []

    static let reservedWords: Set<String> = ["GRANT", "PREFERRED", "QUERYABLE", "SORTABLE", "SEARCHABLE"]

    static func parse(_ text: String) throws(ZoneLogError) -> Schema {
        var lexer = SchemaLexer(text)
        let first = try lexer.next()
        var parser = SchemaParser(lexer: lexer, next: first)
        try parser.file()
        return parser.schema
    }

    private mutating func file() throws(ZoneLogError) {
        try expect("DEFINE")
        try expect("SCHEMA")
        while next.kind != .end {
            if try take("CREATE") {
                try expect("ROLE")
                let role = try name("a role's name")
                guard !role.text.hasPrefix("_") else {
                    throw role.error("Roles that start with _ belong to the system. Choose another name.")
                }
                guard schema.roles.insert(role.text).inserted else {
                    throw role.error("The role \(role.text) is created twice. Remove one.")
                }
            } else if try take("RECORD") {
                try expect("TYPE")
                try recordType()
            } else {
                throw unexpected(wanting: "RECORD TYPE or CREATE ROLE")
            }
            if next.kind != .end { try expect(";") }
        }
        if let role = grantees.first(where: { !schema.roles.contains($0.text) && !Schema.systemRoles.contains($0.text) }
        ) {
            throw role.error(
                "There is no role \(role.text). Add CREATE ROLE for it, or use \"_world\", \"_icloud\" or \"_creator\"."
            )
        }
    }

    private mutating func recordType() throws(ZoneLogError) {
        let typeName = try name("a record type's name")
        guard !typeName.text.hasPrefix("_") else {
            throw typeName.error("Types that start with _ belong to the system. Choose another name.")
        }
        guard schema.types[typeName.text] == nil else {
            throw typeName.error("The type \(typeName.text) is declared twice. Merge the two.")
        }
        var type = Schema.RecordType()
        try expect("(")
        while try !take(")") {
            if try take("GRANT") { try grant(in: &type) } else { try field(in: &type) }
            guard try take(",") || isNext(")") else { throw unexpected(wanting: "\",\" or \")\"") }
        }
        type.fields = type.fields.filter { Schema.systemFields[$0.key] == nil || !$0.value.options.isEmpty }
        schema.types[typeName.text] = type
    }

    private mutating func grant(in type: inout Schema.RecordType) throws(ZoneLogError) {
        var permissions: Set<Schema.Permission> = []
        repeat { permissions.insert(try keyword(from: Schema.Permission.allCases)) } while try take(",")
        try expect("TO")
        let role = try name("a role")
        grantees.append(role)
        type.grants[role.text, default: []].formUnion(permissions)
    }

    private mutating func field(in type: inout Schema.RecordType) throws(ZoneLogError) {
        let key = try name("a field, GRANT or \")\"")
        guard type.fields[key.text] == nil else {
            throw key.error("The field \(key.text) is declared twice. Remove one.")
        }
        var field = Schema.Field(type: try fieldType())
        while let option = Schema.IndexOptions.keywords.first(where: { isNext($0.word) }) {
            try expect(option.word)
            field.options.insert(option.option)
        }
        if key.text.hasPrefix("_") {
            guard let fixed = Schema.systemFields[key.text] else {
                throw key.error(
                    "There is no system field \(key.text). They are \(Schema.systemFields.keys.sorted().joined(separator: ", "))."
                )
            }
            guard field.type == fixed else { throw key.error("The system field \(key.text) is always a \(fixed).") }
        }
        type.fields[key.text] = field
    }

    private mutating func fieldType() throws(ZoneLogError) -> Schema.FieldType {
        let isList = try take("LIST")
        if isList { try expect("<") }
        let start = next
        let isEncrypted = try take("ENCRYPTED")
        var type = Schema.FieldType(
            scalar: try keyword(from: Schema.ScalarType.allCases), isList: isList, isEncrypted: isEncrypted)
        guard !isEncrypted || ![.asset, .reference, .number].contains(type.scalar) else {
            throw start.error("A \(type.scalar.rawValue) cannot be ENCRYPTED. Leave that out.")
        }
        if type.scalar == .number, try take("PREFERRED") {
            try expect("AS")
            type.preferred = try keyword(from: [.int64, .double])
        }
        if isList { try expect(">") }
        return type
    }

    private mutating func keyword<Word: RawRepresentable<String>>(from words: [Word]) throws(ZoneLogError) -> Word {
        guard let word = words.first(where: { isNext($0.rawValue) }) else {
            throw unexpected(wanting: "one of " + words.map(\.rawValue).joined(separator: ", "))
        }
        try expect(word.rawValue)
        return word
    }

    private mutating func name(_ role: String) throws(ZoneLogError) -> SchemaLexer.Token {
        let token = next
        guard token.kind == .word || token.kind == .quoted else { throw unexpected(wanting: role) }
        guard token.kind == .quoted || !Self.reservedWords.contains(token.text.uppercased()) else {
            throw token.error("\(token.text) is a reserved word. Put it in double quotes to use it as a name.")
        }
        // The system's own names start with underscores, or have dots.
        let plain = String(token.text.drop { $0 == "_" }.filter { $0 != "." })
        do { try Names.validateIdentifier(plain, as: "name") } catch { throw token.error(error.message) }
        next = try lexer.next()
        return token
    }

    private func isNext(_ text: String) -> Bool {
        next.kind != .quoted && next.text.uppercased() == text
    }

    private mutating func take(_ text: String) throws(ZoneLogError) -> Bool {
        guard isNext(text) else { return false }
        next = try lexer.next()
        return true
    }

    private mutating func expect(_ text: String) throws(ZoneLogError) {
        guard try take(text) else { throw unexpected(wanting: text.count == 1 ? "\"\(text)\"" : text) }
    }

    private func unexpected(wanting wanted: String) -> ZoneLogError {
        next.error(
            "Expected \(wanted), and found \(next.kind == .end ? "the end of the file" : Names.quoted(next.text)).")
    }
}
