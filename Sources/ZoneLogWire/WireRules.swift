import Foundation
import ZoneLogModel

extension [Rule] {
    /// Reads a file of rules.
    package init(json: some Sequence<UInt8>) throws {
        let document = try JSONDocument(Data(json), maximumValues: .max, origin: TextPosition(), isPacked: false)
        let whole = JSONValue(document: document, index: 0)
        // It is an object where it is what `rules --json` printed.
        self = try (whole.asObject?["rules"] ?? whole).rules()
    }
}

extension JSONValue {
    fileprivate static let ruleKeys: [String] = ["name", "recordType", "operations", "require", "message"]

    package func rules() throws -> [Rule] {
        let rules = try array().map { element in
            do { return try element.object().rule() } catch var error as ZoneLogError {
                if error.mistake == nil {
                    error.mistake = (element.asObject?["require"] ?? element).line
                } else if let name = element.asObject?["name"]?.asString {
                    error.message = "The rule \(Names.quoted(name)) has a mistake. \(error.message)"
                }
                throw error
            }
        }
        try rules.validate()
        return rules
    }
}

extension JSONObject {
    /// Unlike elsewhere, an unknown or repeated key is refused, as its author would believe that it protects something.
    fileprivate func rule() throws -> Rule {
        var unused = JSONValue.ruleKeys
        for (key, member) in members {
            guard let index = unused.firstIndex(of: key) else {
                throw member.error(
                    JSONValue.ruleKeys.contains(key)
                        ? "is given twice."
                        : "is not a known key.\(Spelling.suggestion(for: key, among: JSONValue.ruleKeys))")
            }
            unused.remove(at: index)
        }
        let operations = try required("operations").array().map { element in
            let name = try element.string().lowercased()
            return try element.require(Rule.Operation.all.first { $0.description == name }, "create, update or delete")
        }
        return try Rule(
            name: requiredString("name"), recordType: requiredString("recordType"), operations: Set(operations),
            require: requiredString("require"), message: string("message"))
    }
}

extension JSONWriter {
    package mutating func members(of rule: Rule) {
        member("name", rule.name)
        member("recordType", rule.recordType)
        array("operations", Rule.Operation.all.filter(rule.operations.contains)) { $0.string($1.description) }
        member("require", rule.require)
        member("message", rule.message)
    }
}
