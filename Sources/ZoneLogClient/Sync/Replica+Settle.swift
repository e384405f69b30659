import ZoneLogModel

/// Ending a batch's flight.
extension Replica {
    func requeue(_ edits: [Edit], in zone: ZoneRow, inDoubt: Bool) async throws {
        try await update(zone) { transaction, zone, touched in
            for edit in edits where !edit.operations.isEmpty { touched.add(edit.id, in: zone.id) }
            try transaction.endFlight(in: &zone, requeuing: edits, inDoubt: inDoubt)
        }
    }

    /// - Returns: Whether any edit was applied or rejected.
    func settle(_ edits: [Edit], as items: [ModifyResult.Item], in zone: ZoneRow) async throws -> Bool {
        try await update(zone) { [assets] transaction, zone, touched in
            var (again, failed): ([Edit], [(edit: Edit, error: ZoneLogError)]) = ([], [])
            var created: [Int: Record] = [:]
            for (var edit, item) in zip(edits, items) {
                guard case .failed(let error) = item else {
                    (edit.stage, edit.delta) = (.acknowledged, edit.sent?.delta ?? edit.delta)
                    if case .saved(let record) = item {
                        for operation in edit.operations {
                            edit.delta.fields[operation.key] = .some(record[operation.key])
                        }
                        if edit.kind == .creation, edit.sent?.changeTag == nil {
                            (created[edit.number], edit.time) = (record, record.created?.instant ?? edit.time)
                        }
                    }
                    edit.operations = []
                    try transaction.save(edit, in: zone)
                    zone.acknowledged.append(edit.number)
                    continue
                }
                let staged = edit.delta.assets.filter { assets.file(of: $0) != nil }
                if error.isRefusedByProxy {
                    again.append(edit)
                } else if error.code == .unknownItem || error.serverRecord?.id == edit.id {
                    // A fetch would not bring a record that lies in a backfill.
                    try transaction.setServerRecord(error.serverRecord, for: edit.id, in: &zone, touched: &touched)
                    again.append(edit)
                } else if error.code == .assetNotAvailable && !staged.isEmpty && !edit.hasUploadedAgain {
                    // The server has collected an upload that waited too long, or lost it to a restore.
                    for asset in staged { try transaction.forgetUpload(of: asset, in: zone) }
                    edit.hasUploadedAgain = true
                    again.append(edit)
                } else {
                    failed.append((edit, error))
                }
            }
            // A link may have failed only because the edit that it needs is to be tried again.
            let mayMend = !again.isEmpty
            // The culprit comes first, as the rest of its transaction is rejected in its name.
            for (edit, error) in failed.filter({ $0.error.code != .batchRequestFailed })
                + failed.filter({ $0.error.code == .batchRequestFailed })
            {
                if mayMend && [.referenceViolation, .permissionFailure, .batchRequestFailed].contains(error.code) {
                    again.append(edit)
                } else {
                    try transaction.reject(edit, in: zone, with: error, touched: &touched)
                }
            }
            again = try again.filter { try transaction.editIfPresent(numbered: $0.number, in: zone) != nil }
            try transaction.endFlight(in: &zone, requeuing: again, inDoubt: false)
            try transaction.placeCreations(before: created, in: &zone)
            // They now show the server's counts and dates, and the dates of unsent records follow from those.
            for edit in edits { touched.add(edit.id, in: zone.id) }
            if !created.isEmpty, try transaction.hasEdits(in: zone, besides: zone.acknowledged.count) {
                touched.noteNewDates(in: zone.id)
            }
            return again.count < edits.count
        } ?? true
    }
}

extension WriteTransaction {
    fileprivate func endFlight(in zone: inout ZoneRow, requeuing edits: [Edit], inDoubt: Bool) throws {
        for var edit in edits {
            (edit.stage, edit.sent) = (.queued, inDoubt ? edit.sent : nil)
            try save(edit, in: zone)
        }
        (zone.flight, zone.needsFetch, zone.isBehind) = (nil, true, true)
    }
}
