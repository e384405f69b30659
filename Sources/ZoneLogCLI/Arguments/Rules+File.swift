import ZoneLog
import ZoneLogWire

extension [Rule] {
    init(file: String) throws {
        do { try self.init(json: Descriptor.reading(file).text(maximumBytes: 16 << 20)) } catch var error
            as ZoneLogError
        {
            if case .line(let line) = error.mistake { error.message = "Line \(line): \(error.message)" }
            throw error
        }
    }

    /// A rule for a misspelt type would never refuse anything.
    func noteUnknownTypes(in store: Store) throws {
        let types = try store.schema().recordTypes
        for rule in self where !types.isEmpty && !types.contains(rule.recordType) {
            StandardError.note(
                "Note: the rule \(Names.quoted(rule.name)) is for the type \(rule.recordType), which the schema lacks."
                    + Spelling.suggestion(for: rule.recordType, among: types))
        }
    }
}
