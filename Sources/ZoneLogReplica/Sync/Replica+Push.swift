import Foundation
import ZoneLog

/// A batch is stored before it is sent, and sent again unchanged until its outcome is known.
extension Replica {
    /// Within CloudKit's limits. A server with lower ones gets smaller batches once it has refused.
    private static var batchItems: Int { 200 }
    /// Batches in a row that settle nothing, as when another writer keeps getting in first.
    private static var maximumSetbacks: Int { 32 }

    /// Sends the edits that there are now, with a fetch after each batch.
    func push(_ id: ZoneID) async throws {
        var (size, setbacks) = (Self.batchItems, 0)
        var last: Int?
        while true {
            // On the writer's queue, so that no save is halfway through adding to an edit.
            let (found, claimed) = try await store.write { [progress, last] transaction, _ in
                let number = try last ?? transaction.lastNumber()
                progress.claimEdits(through: number)
                return (try transaction.zoneRow(id), number)
            }
            last = claimed
            guard let zone = found, zone.isVisible, try !store.read({ try $0.isDeletionPending(of: id) }) else {
                return
            }
            if let flight = zone.flight {
                switch try await send(flight, in: zone) {
                case .settled: setbacks = 0
                case .setback: setbacks += 1
                case .refusedOne: (size, setbacks) = (Self.batchItems, 0)
                case .tooLarge: size = (flight.edits.count + 1) / 2
                }
                try await pull(id)
            } else if zone.standing != .present || zone.token == nil || zone.isBehind {
                try await pull(id)
                setbacks += 1
            } else {
                let edits = try store.read { try $0.nextBatch(in: zone, through: claimed, limit: size) }
                guard !edits.isEmpty else { return }
                try await prepare(edits, in: zone)
            }
            guard setbacks <= Self.maximumSetbacks else {
                throw ZoneLogError(
                    .serviceUnavailable, "Other writers keep changing the same records in \(id). Try again.")
            }
        }
    }

    private enum Outcome {
        case settled, setback, refusedOne, tooLarge
    }

    private func prepare(_ edits: [Edit], in zone: ZoneRow) async throws {
        var plans: [(Edit, Plan)] = []
        for edit in edits {
            do {
                for asset in edit.delta.assets { try await assets.upload(asset, to: zone, by: transport) }
                plans.append((edit, try plan(edit, in: zone)))
            } catch let error as ZoneLogError where error.isVerdict || error.isZoneGone {
                plans.append((edit, .reject(error)))
            }
        }
        try await update(zone) { [plans] transaction, zone, touched in
            var numbers: [Int] = []
            for (var edit, plan) in plans {
                switch plan {
                case .skip: try transaction.remove(edit, in: zone, touched: &touched)
                case .reject(let error): try transaction.reject(edit, in: zone, with: error, touched: &touched)
                case .send(let changeTag, let delta):
                    (edit.stage, edit.sent) = (.inFlight, (changeTag, delta))
                    try transaction.save(edit, in: zone)
                    numbers.append(edit.number)
                }
            }
            guard let token = zone.token, !numbers.isEmpty else { return }
            zone.flight = ZoneRow.Flight(requestID: UUID().uuidString, token: token, edits: numbers)
            zone.needsFetch = true
        }
    }

    private func send(_ flight: ZoneRow.Flight, in zone: ZoneRow) async throws -> Outcome {
        let edits = try store.read { transaction in
            try transaction.latest(zone) != nil
                ? flight.edits.map { try transaction.edit(numbered: $0, in: zone) } : []
        }
        guard !edits.isEmpty else { return .setback }
        let batch = EditBatch(
            zoneID: zone.id, modifications: edits.map(\.modification), requestID: flight.requestID, token: flight.token)
        let items: [ModifyResult.Item]
        do {
            items = try await transport.send(batch)
        } catch let error as ZoneLogError where error.voidsToken {
            // Only after a restore is it certain that no earlier try was applied.
            try await requeue(edits, in: zone, inDoubt: error.expiry != .restored)
            return .setback
        } catch let error as ZoneLogError where error.isVerdict {
            guard edits.count == 1 else {
                try await requeue(edits, in: zone, inDoubt: false)
                return .tooLarge
            }
            _ = try await settle(edits, as: [.failed(error)], in: zone)
            return .refusedOne
        }
        guard items.count == edits.count else {
            throw ZoneLogError(.networkFailure, "The server's answer is for another batch.")
        }
        return try await settle(edits, as: items, in: zone) ? .settled : .setback
    }

    private func requeue(_ edits: [Edit], in zone: ZoneRow, inDoubt: Bool) async throws {
        try await update(zone) { transaction, zone, _ in
            for var edit in edits {
                (edit.stage, edit.sent) = (.queued, inDoubt ? edit.sent : nil)
                try transaction.save(edit, in: zone)
            }
            zone.endFlight()
        }
    }

    /// - Returns: Whether any edit was applied or rejected.
    private func settle(_ edits: [Edit], as items: [ModifyResult.Item], in zone: ZoneRow) async throws -> Bool {
        try await update(zone) { [assets] transaction, zone, touched in
            var (again, failed): ([Edit], [(edit: Edit, error: ZoneLogError)]) = ([], [])
            for (var edit, item) in zip(edits, items) {
                guard case .failed(let error) = item else {
                    (edit.stage, edit.delta) = (.acknowledged, edit.sent?.delta ?? edit.delta)
                    try transaction.save(edit, in: zone)
                    zone.acknowledged.append(edit.number)
                    continue
                }
                let staged = edit.delta.assets.filter(assets.contains)
                if error.code == .unknownItem || error.serverRecord?.id == edit.id {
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
            for (edit, error) in failed {
                if mayMend && (error.code == .referenceViolation || error.code == .permissionFailure) {
                    again.append(edit)
                } else {
                    try transaction.reject(edit, in: zone, with: error, touched: &touched)
                }
            }
            for var edit in again {
                (edit.stage, edit.sent) = (.queued, nil)
                try transaction.save(edit, in: zone)
            }
            zone.endFlight()
            return again.count < edits.count
        } ?? true
    }
}

extension ZoneRow {
    fileprivate mutating func endFlight() {
        (flight, needsFetch, isBehind) = (nil, true, true)
    }
}

extension Edit {
    fileprivate var modification: Modification {
        guard kind != .deletion else { return .delete(id, ifChangeTagIs: sent?.changeTag) }
        return .save((sent?.delta ?? delta).applied(to: Record(type: type, name: id.name, changeTag: sent?.changeTag)))
    }
}
