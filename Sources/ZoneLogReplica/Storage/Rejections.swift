import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

extension Transaction {
    func rejections() throws -> [(zone: ZoneID, edit: Edit, error: ZoneLogError)] {
        try rows(of: .rejections) { row in
            var reader = ByteReader(row.value)
            let (zone, code, message) = try (ZoneID(key: reader.counted()), reader.string(), reader.string())
            let edit = try Edit(row: reader.rest)
            return (zone, edit, ZoneLogError(ZoneLogError.Code(code), message, recordID: edit.id))
        }
    }
}

extension WriteTransaction {
    func reject(_ edit: Edit, in zone: ZoneRow, with error: ZoneLogError, touched: inout Touched) throws {
        var row = ByteString()
        row.counted(zone.id.key)
        for text in [error.code.description, error.message] { row.string(text) }
        try put(row + edit.encoded, for: ByteString(ordered: edit.number), in: .rejections)
        try remove(edit, in: zone, touched: &touched)
        guard error.code != .unknownItem, !error.isZoneGone, let base = edit.base else { return }

        // The record keeps the owners that it was to leave, so deleting one of those would now take it too.
        func owners(of record: Record) -> Set<Record.ID> {
            Set(record.fields.values.flatMap(\.links).filter { $0.action == .deleteSelf }.map(\.target))
        }
        for owner in owners(of: base).subtracting(owners(of: edit.local)) {
            for deletion in try edits(to: owner, in: zone)
            where deletion.kind == .deletion && deletion.number > edit.number {
                let message = "The record \(owner) was not deleted, since \(edit.id) could not be moved out of it."
                try reject(deletion, in: zone, with: ZoneLogError(.batchRequestFailed, message), touched: &touched)
            }
        }
    }

    func dismissRejection(numbered number: Int) throws {
        try delete(ByteString(ordered: number), in: .rejections)
    }
}
