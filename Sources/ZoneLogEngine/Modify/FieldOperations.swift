import ZoneLogState

extension Modification {
    /// In order of key bytes, once they have been found fit to apply.
    func checkedOperations() throws(ZoneLogError) -> [FieldOperation] {
        guard case .save(let record, _) = action else { return [] }
        var keys = Set(record.edits.fields.keys)
        for operation in operations {
            do throws(ZoneLogError) {
                try EncodedFields.check(operation.operand, for: operation.key, of: id)
                guard keys.insert(operation.key).inserted else {
                    throw ZoneLogError(
                        .invalidArguments,
                        "The field \(operation.key) of \(id) is changed twice. Give it one value or one operation.")
                }
            } catch {
                throw error.at(.field(operation.key))
            }
        }
        return operations.sorted { $0.key.bytesPrecede($1.key) }
    }
}

extension ModifyRequest.Save {
    /// Adds the operations' results to the edits, so that all that follows sees an ordinary save.
    /// - Returns: The item's own error, if they do not suit the server's record.
    mutating func apply(
        _ operations: [FieldOperation], to server: RecordHeader?, of id: Record.ID, schema: Schema, in tables: Tables,
        arena: inout ByteArena
    ) throws -> ZoneLogError? {
        let declared = schema.types[(server?.type ?? type).string]?.fields
        var (stored, results) = (EncodedFields(server?.fields ?? .empty), ByteString())
        var field = try stored.next()
        for operation in operations {
            while let passed = field, operation.key.withView(passed.key.precedes) { field = try stored.next() }
            let current = try field.flatMap { operation.key.withView($0.key.equals) ? try $0.value() : nil }
            // A long list costs far more to go through than to read.
            try tables.spend(((current?.list?.count ?? 0) + (operation.operand.list?.count ?? 0)) / 8)
            do throws(ZoneLogError) {
                let result = try operation.result(
                    on: current, isDeclaredDouble: declared?[operation.key]?.type.scalar == .double, of: id)
                EncodedFields.encode(result, for: operation.key, into: &results)
            } catch {
                return error
            }
        }
        edits = try results.withView { results in
            try arena.slice { try EncodedFields.merge(edits, with: results, keepingRemovals: true, into: &$0) }.view
        }
        return nil
    }
}
