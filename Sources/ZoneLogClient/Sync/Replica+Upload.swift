import ZoneLogModel

/// Uploads go beside the exchange. An edit waits in the outbox until its files are on the server, and later ones go past it.
extension Replica {
    /// - Returns: Whether any edit has less to wait for.
    func upload() async throws -> Bool {
        progress.update { $0.troubles[.upload] = nil }
        guard assets.mayHaveFiles, try !waitingUploads().isEmpty else {
            progress.update { $0.errors[.upload] = nil }
            return false
        }
        return try await takingTurn(at: .upload) {
            var hasEnded = false
            for (asset, zone, edit) in try waitingUploads() {
                try await attempt(zone.id, for: .upload) { _ in
                    // The edit may have gone meanwhile, or have had its file sent for another.
                    let isWanted = try store.read {
                        try $0.editIfPresent(numbered: edit, in: zone) != nil
                            && $0.serverAsset(for: asset, in: zone) == asset
                    }
                    guard isWanted, progress.state.refusedUploads[asset.id] == nil else { return }
                    do { try await assets.upload(asset, to: zone, by: transport.upload) } catch let error
                        as ZoneLogError
                        where error.isVerdict || error.isZoneGone || error.isRefusedByProxy
                    {
                        progress.update { $0.refusedUploads[asset.id] = error }
                    }
                    hasEnded = true
                    progress.wake(.exchange)
                }
            }
            return hasEnded
        }
    }

    func awaitsUpload(_ edit: Edit, in zone: ZoneRow, _ transaction: Transaction) throws -> Bool {
        let unsent = try assets.unsent(by: edit, in: zone, transaction)
        return !unsent.isEmpty && unsent.allSatisfy { progress.state.refusedUploads[$0.id] == nil }
    }

    /// Throws why one of the edit's files was not taken. The next upload tries it again.
    func requireUploads(of edit: Edit) throws {
        for asset in edit.delta.assets {
            if let refusal = progress.update({ $0.refusedUploads.removeValue(forKey: asset.id) }) { throw refusal }
        }
    }

    private func waitingUploads() throws -> [(asset: Asset, zone: ZoneRow, edit: Int)] {
        let state = progress.state
        return try store.read { transaction in
            try transaction.zoneRows().filter {
                try $0.standing == .present && $0.token != nil && !transaction.isDeletionPending(of: $0.id)
            }.flatMap { zone in
                try transaction.edits(in: zone).filter { edit in
                    try edit.stage == .queued && state.heldEdits[edit.number]?.due ?? .now <= .now
                        && awaitsUpload(edit, in: zone, transaction)
                }.flatMap { edit in try assets.unsent(by: edit, in: zone, transaction).map { ($0, zone, edit.number) } }
            }
        }
    }
}
