import ZoneLog

extension Command {
    private static let importFile: Option = Option("--import", "FILE", help: "Replace the schema with a .ckdb file's")
    private static let environment: Option = Option(
        "--environment", "NAME", help: "Switch to development or production")

    static let schema: Command = Command(
        name: "schema", operands: ["STORE"],
        summary: "Print or set the schema",
        details: """
            In development, saves add fields and every field can be queried. The printed schema has the indexes that queries
            have needed. In production only what is declared can be saved and queried, and an import cannot drop or retype it.
            """,
        options: [importFile, environment, .json, .maximumSize],
        examples: [
            "zonelog schema ./store > app.ckdb", "zonelog schema ./store --import app.ckdb --environment production",
        ]
    ) { arguments, output in
        let wanted = try arguments.value(of: environment, wanting: "development or production", Schema.Environment.init)
        let imported = try arguments[importFile].map {
            try Schema(ckdb: Descriptor.reading($0).text(maximumBytes: 16 << 20))
        }
        let store = try arguments.openStore(at: arguments.operands[0], creating: imported != nil)
        let isSetting = imported != nil || wanted != nil
        if isSetting { try await store.setSchema(imported, environment: wanted) }
        let (schema, current) = (try store.schema(), try store.schemaEnvironment())
        try output.report(
            isSetting
                ? "The schema has \(schema.recordTypes.count.counting("record type")), and is in \(current)."
                : "// In \(current)\n" + schema.ckdb.dropLast(),
            Fact("environment", "\(current)"), Fact("ckdb", schema.ckdb))
    }
}
