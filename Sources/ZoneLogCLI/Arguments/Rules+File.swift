import ZoneLog
import ZoneLogWire

extension [Rule] {
    init(file: String) throws {
        do {
            try self.init(json: Descriptor.reading(file).utf8(maximumBytes: 16 << 20))
        } catch let error as ZoneLogError {
            throw error.namingItsLine
        }
    }

    /// A rule for a misspelt type would never refuse anything, and a misspelt field is always nil.
    func noteUnknownNames(in store: Store) throws {
        let types = try store.schema().types
        for rule in self where !types.isEmpty {
            func note(_ use: String, _ name: String, unlessAmong known: [String], orLike more: [String] = []) {
                guard !known.contains(name) else { return }
                StandardError.note(
                    "Note: the rule \(Names.quoted(rule.name)) \(use) \(name), which the schema lacks."
                        + Spelling.suggestion(for: name, among: known.sorted() + more))
            }
            note("is for the type", rule.recordType, unlessAmong: types.map(\.key))
            guard let own = types[rule.recordType] else { continue }
            for (key, isOfParent) in rule.condition.fields {
                let known = (isOfParent ? types.map(\.value) : [own]).flatMap(\.fields.keys)
                note("reads the field", key, unlessAmong: known, orLike: QueryKey.System.allCases.map(\.rawValue))
            }
        }
    }
}
