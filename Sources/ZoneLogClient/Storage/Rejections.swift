import ZoneLogBytes
import ZoneLogModel

extension Transaction {
    func rejections() throws -> [(zone: ZoneID, edit: Edit, error: ZoneLogError)] {
        try sql.rows("SELECT row FROM rejections ORDER BY number") { row in
            var reader = ByteReader(row.bytes(0))
            let zone = try ZoneID(key: reader.counted())
            var error = try ZoneLogError(verdictFrom: &reader)
            let edit = try Edit(row: reader.rest)
            error.recordID = edit.id
            return (zone, edit, error)
        }
    }
}

extension WriteTransaction {
    /// The rest of its transaction goes with it.
    func reject(_ edit: Edit, in zone: ZoneRow, with error: ZoneLogError, touched: inout Touched) throws {
        guard try editIfPresent(numbered: edit.number, in: zone) != nil else { return }
        var shared = ZoneLogError(.batchRequestFailed, "Nothing of its transaction was written. \(error.message)")
        shared.rule = error.rule
        if error.isZoneGone || error.code == .serverResponseLost { shared = error }
        for member in try members(ofTransactionOf: edit, in: zone) {
            try rejectAlone(member, in: zone, with: member.number == edit.number ? error : shared, touched: &touched)
        }
    }

    private func rejectAlone(_ edit: Edit, in zone: ZoneRow, with error: ZoneLogError, touched: inout Touched) throws {
        var row = ByteString()
        row.counted(zone.id.key)
        error.encodeVerdict(into: &row)
        try sql.run("REPLACE INTO rejections VALUES (?, ?)", edit.number, row + edit.encoded)
        try remove(edit, in: zone, touched: &touched)
        guard error.code != .unknownItem, !error.isZoneGone, let base = edit.base else { return }

        // The record keeps the owners that it was to leave, so deleting one of those would now take it too.
        func owners(of record: Record) -> Set<Record.ID> {
            Set(record.fields.values.flatMap(\.links).filter { $0.action == .deleteSelf }.map(\.target))
        }
        for owner in owners(of: base).subtracting(owners(of: edit.local)) {
            for deletion in try edits(to: owner, in: zone)
            where deletion.kind == .deletion && deletion.number > edit.number
                && (edit.transaction == nil || deletion.transaction != edit.transaction)
            {
                let message = "The record \(owner) was not deleted, since \(edit.id) could not be moved out of it."
                try reject(deletion, in: zone, with: ZoneLogError(.batchRequestFailed, message), touched: &touched)
            }
        }
    }

    func dismissRejection(numbered number: Int) throws {
        try sql.run("DELETE FROM rejections WHERE number = ?", number)
        writer.hasDeleted = true
    }
}
