import ZoneLogState

/// Holds a batch's saves against the schema, and gathers what they add to it in development.
struct SchemaCheck {
    private let stored: StoredSchema
    /// The saves that have a type or a field that the schema lacks.
    private(set) var novelties: Set<Record.ID> = []

    /// The last save's type, which the next is likely to have.
    private var last: (type: ByteView, fields: [(key: ByteString, type: Schema.FieldType)]?) = (.empty, nil)

    init(_ stored: StoredSchema) {
        self.stored = stored
    }

    /// A field that the server's record already has as it is passes, whatever the schema has since become.
    mutating func objection(to save: Proposal) throws -> ZoneLogError? {
        let isProduction = stored.environment == .production
        if save.typeName != last.type { last = (save.typeName, stored.sortedFields[save.type]) }
        guard let declared = last.fields ?? (isProduction ? nil : []) else {
            return save.refusal("has the type \(save.type), which the production schema lacks. Import one that has it.")
                .at(.type)
        }
        var isNovel = last.fields == nil
        defer { if isNovel { novelties.insert(save.id) } }
        var (fields, index) = (EncodedFields(save.fields), 0)
        while let field = try fields.next() {
            while index < declared.count, declared[index].key.withView({ $0.precedes(field.key) }) { index += 1 }
            let type =
                index < declared.count && declared[index].key.withView(field.key.equals)
                ? declared[index].type : nil
            if try type?.accepts(field.type) == true || save.leavesAlone(field) { continue }
            if let type { return save.mismatch(of: field, with: type) }
            // An empty list of no kind cannot have taught the schema its field.
            if Schema.FieldType(code: field.type) == nil { continue }
            guard !isProduction else {
                return save.refusal(
                    "has the field \(field.key.string), which \(save.type) lacks in the production schema. Import one that has it."
                ).at(.field(field.key.string))
            }
            isNovel = true
        }
        return nil
    }

    /// What the saves add to the schema, and those that disagree with an earlier one about a new field.
    func additions(from saves: [Proposal]) throws -> (schema: Schema, conflicts: [Record.ID: ZoneLogError]) {
        var (added, conflicts): (Schema, [Record.ID: ZoneLogError]) = (Schema(), [:])
        // In order of name, so that the order of the batch does not matter.
        for save in novelties.isEmpty ? [] : saves.filter({ novelties.contains($0.id) }).sorted(by: { $0.id < $1.id }) {
            var type = added.types[save.type] ?? Schema.RecordType()
            var fields = EncodedFields(save.fields)
            while let field = try fields.next() {
                let key = field.key.string
                guard stored.schema.types[save.type]?.fields[key] == nil, try !save.leavesAlone(field),
                    let given = Schema.FieldType(code: field.type),
                    type.fields[key]?.type.accepts(field.type) != true
                else { continue }
                if let first = type.fields[key]?.type,
                    (first.scalar, given.scalar, first.isList) != (.int64, .double, given.isList)
                {
                    conflicts[save.id] = save.mismatch(of: field, with: first)
                }
                type.fields[key] = Schema.Field(type: given)
            }
            if conflicts[save.id] == nil && (!type.fields.isEmpty || stored.schema.types[save.type] == nil) {
                added.types[save.type] = type
            }
        }
        return (added, conflicts)
    }
}

extension Proposal {
    fileprivate func refusal(_ finding: String) -> ZoneLogError {
        ZoneLogError(.invalidArguments, "The record \(id) \(finding)", recordID: id)
    }

    fileprivate func mismatch(of field: EncodedFields.Field, with declared: Schema.FieldType) -> ZoneLogError {
        let given = Schema.FieldType(code: field.type)?.description ?? "list"
        return refusal(
            "has a \(given) for \(type).\(field.key.string), which is a \(declared). A field keeps its type: convert the value, or use another key."
        ).at(.field(field.key.string))
    }

    fileprivate func leavesAlone(_ field: EncodedFields.Field) throws -> Bool {
        var olds = EncodedFields(current?.fields ?? .empty)
        while let old = try olds.next() { if old.key.equals(field.key) { return old.hasSameValue(as: field) } }
        return false
    }
}

extension Schema {
    func requireSize(within limits: Limits, adding additions: Schema = Schema()) throws {
        let count = [self, additions].flatMap(\.types.values).reduce(types.merging(additions.types) { $1 }.count) {
            $0 + $1.fields.count
        }
        guard count > limits.schemaFields else { return }
        throw ZoneLogError.overLimit(
            "schemaFields", of: limits.schemaFields, "The schema would have \(count) types and fields",
            "Keep data in values, and not in keys.")
    }
}
