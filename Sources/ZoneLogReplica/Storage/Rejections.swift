import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

extension Transaction {
    func rejections() throws -> [(zone: ZoneID, edit: Edit, error: ZoneLogError)] {
        try rows(of: .rejections) { row in
            var reader = ByteReader(row.value)
            let zone = try ZoneID(key: reader.counted())
            var error = try ZoneLogError(verdictFrom: &reader)
            let edit = try Edit(row: reader.rest)
            error.recordID = edit.id
            return (zone, edit, error)
        }
    }
}

extension WriteTransaction {
    func reject(_ edit: Edit, in zone: ZoneRow, with error: ZoneLogError, touched: inout Touched) throws {
        var row = ByteString()
        row.counted(zone.id.key)
        error.encodeVerdict(into: &row)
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
