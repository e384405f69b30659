import ZoneLog
import ZoneLogWire

extension Command {
    private static let importFile: Option = Option("--import", "FILE", help: "Replace the rules with a JSON file's")

    static let rules: Command = Command(
        name: "rules", operands: ["STORE"],
        summary: "Print or replace the rules that every write has to pass",
        details: """
            The file is a JSON array. Each rule has a name, a recordType, operations (create, update or delete), a predicate to
            require, and perhaps a message. A file with a mistake changes nothing, and an empty array removes every rule.
            """,
        options: [importFile, .json, .maximumSize],
        examples: ["zonelog rules ./store --import rules.json", "zonelog rules ./store > rules.json"]
    ) { arguments, output in
        let imported = try arguments[importFile].map([Rule].init(file:))
        let store = try arguments.openStore(at: arguments.operands[0], creating: imported != nil)
        if let imported {
            try await store.setRules(imported)
            try imported.noteUnknownNames(in: store)
        }
        let rules = try store.rules()
        if output.isJSON { return try output.jsonLine { $0.objects("rules", rules) { $0.members(of: $1) } } }
        guard imported == nil else { return try output.line("The store has \(rules.count.counting("rule")).") }
        try output.line(
            "[" + rules.map { rule in JSONWriter.text { $0.members(of: rule) } }.joined(separator: ",\n ") + "]")
    }
}
