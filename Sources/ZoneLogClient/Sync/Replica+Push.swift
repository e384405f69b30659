import Foundation
import ZoneLogModel

/// A batch is stored before it is sent, and sent again unchanged until its outcome is known.
extension Replica {
    /// Within CloudKit's limits. A server or proxy with lower ones gets smaller batches once it has refused.
    private static var batchItems: Int { 200 }
    /// Batches in a row that settle nothing, as when another writer keeps getting in first.
    private static var maximumSetbacks: Int { 32 }

    /// Sends the edits that there are now, with a fetch after each batch.
    func push(_ id: ZoneID) async throws {
        var (size, setbacks, attempt, waiting) = (Self.batchItems, 0, Attempt.later, WaitingEdits())
        var hasFoundCulprit = false
        // On the writer's queue, so that no save is halfway through adding to an edit.
        let last = try await store.write(isDurable: false) { [progress] transaction, _ in
            let number = try transaction.lastNumber()
            progress.update { $0.lastClaimedEdit = number }
            return number
        }
        try await reviseHeldEdits(in: id)
        while let zone = try store.read({ try $0.zoneRow(id) }), zone.isVisible,
            try !store.read({ try $0.isDeletionPending(of: id) })
        {
            if let flight = zone.flight {
                let canSplit = flight.edits.count > 1 && flight.edits.count <= size
                switch try await send(flight, in: zone, attempt: attempt, canSplit: canSplit) {
                case .settled:
                    // Batches grow again only once one has got through, in case the proxy is refusing them all.
                    (size, setbacks, hasFoundCulprit) = (hasFoundCulprit ? Self.batchItems : size, 0, false)
                case .setback: setbacks += 1
                case .refused: (setbacks, hasFoundCulprit) = (0, true)
                case .tooLarge: size = (flight.edits.count + 1) / 2
                case .hasArrived: attempt = .knownToHaveArrived
                }
                try await pull(id)
            } else if zone.standing != .present || zone.token == nil || zone.isBehind {
                try await pull(id)
                setbacks += 1
            } else {
                waiting.held = progress.state.heldEdits.filter { $1.zone.id == id }
                guard !waiting.held.values.contains(where: \.pausesSending) else { return }
                waiting.awaitsUpload = awaitsUpload
                let edits = try store.read { try $0.nextBatch(in: zone, through: last, limit: size, passing: &waiting) }
                guard !edits.isEmpty else {
                    guard let next = waiting.nextRound else { return }
                    waiting = next
                    continue
                }
                waiting.held = [:]
                try await prepare(edits, in: zone)
                attempt = .first
            }
            guard setbacks <= Self.maximumSetbacks else {
                throw ZoneLogError(
                    .serviceUnavailable, "Other writers keep changing the same records in \(id). Try again.")
            }
        }
    }

    /// What is known of a batch's earlier tries.
    private enum Attempt {
        case first, later, knownToHaveArrived
    }

    private enum Outcome {
        case settled, setback, refused, tooLarge, hasArrived
    }

    private func prepare(_ edits: [Edit], in zone: ZoneRow) async throws {
        var plans: [(Edit, Plan)] = []
        let settled = try planInDoubt(forTransaction: edits, in: zone)
        for var edit in edits {
            do {
                try requireUploads(of: edit)
                if edit.transaction != nil && settled == nil { edit.sent = nil }
                plans.append((edit, try settled ?? plan(edit, in: zone)))
            } catch let error as ZoneLogError where error.isVerdict || error.isZoneGone {
                plans.append((edit, .reject(error)))
            } catch let error as ZoneLogError where error.isRefusedByProxy {
                // The rest of the batch may depend on it.
                return try await hold(edit, in: zone, refusedWith: error)
            }
        }
        try await update(zone) { [plans] transaction, zone, touched in
            var numbers: [Int] = []
            for case (let edit, .reject(let error)) in plans {
                try transaction.reject(edit, in: zone, with: error, touched: &touched)
            }
            for (var edit, plan) in plans where try transaction.editIfPresent(numbered: edit.number, in: zone) != nil {
                switch plan {
                case .skip: try transaction.remove(edit, in: zone, touched: &touched)
                case .reject: break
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

    private func send(_ flight: ZoneRow.Flight, in zone: ZoneRow, attempt: Attempt, canSplit: Bool) async throws
        -> Outcome
    {
        let (edits, order) = try store.read { transaction in
            let edits =
                try transaction.latest(zone) != nil
                ? flight.edits.map { try transaction.edit(numbered: $0, in: zone) } : []
            return (edits, try transaction.creationOrder(of: edits, in: zone))
        }
        guard !edits.isEmpty else { return .setback }
        let batch = flight.batch(of: edits, in: zone, order: order)
        let items: [ModifyResult.Item]
        do {
            do { items = try await transport.send(batch) } catch let error as ZoneLogError
                where error.isVerdict || error.isRefusedByProxy
            {
                return try await takeBack(
                    flight, of: edits, in: zone, refusedWith: error, attempt: attempt,
                    canSplit: canSplit && !batch.isAtomic)
            }
            // The server does not remember an atomic batch that failed, so a copy that is on its way could still succeed.
            if batch.isAtomic, items.contains(where: \.isFailure), attempt != .knownToHaveArrived,
                try await !withdraw(flight, in: zone)
            {
                return .hasArrived
            }
        } catch let error as ZoneLogError where error.voidsToken {
            // Only after a restore is it certain that no earlier try was applied.
            try await requeue(edits, in: zone, inDoubt: error.expiry != .restored)
            return .setback
        }
        guard items.count == edits.count, zip(edits, items).allSatisfy({ $0.id == $1.recordID ?? $0.id }) else {
            throw ZoneLogError.answerToAnotherRequest
        }
        var hasProgressed = try await settle(edits, as: items, in: zone)
        for case (let edit, .failed(let error)) in zip(edits, items) where error.isRefusedByProxy {
            try await hold(edit, in: zone, refusedWith: error)
            hasProgressed = true
        }
        return hasProgressed ? .settled : .setback
    }

    /// For a batch that was refused as a whole. Only the server's refusal of a first try shows that it was not applied.
    private func takeBack(
        _ flight: ZoneRow.Flight, of edits: [Edit], in zone: ZoneRow, refusedWith error: ZoneLogError, attempt: Attempt,
        canSplit: Bool
    ) async throws -> Outcome {
        guard attempt != .knownToHaveArrived else {
            // Its answer cannot be had again, so the records have to show what became of it.
            try await requeue(edits, in: zone, inDoubt: true)
            return .setback
        }
        let isFinal = error.isVerdict && attempt == .first
        if isFinal && !canSplit {
            _ = try await settle(edits, as: edits.map { _ in .failed(error) }, in: zone)
            return .refused
        }
        if !isFinal, try await !withdraw(flight, in: zone) { return .hasArrived }
        try await requeue(edits, in: zone, inDoubt: false)
        // If the proxy names a time, no part of the batch goes before then.
        if canSplit && !(error.isRefusedByProxy && error.retryAfter != nil) { return .tooLarge }
        guard error.isRefusedByProxy else { return .setback }
        for edit in edits { try await hold(edit, in: zone, refusedWith: error) }
        return .refused
    }

    /// Spends the batch's request ID on an empty one. The server takes an ID with only one set of contents, so after
    /// that no copy of the batch that is still on its way can be applied.
    /// - Returns: False if the batch had got there first.
    private func withdraw(_ flight: ZoneRow.Flight, in zone: ZoneRow) async throws -> Bool {
        do {
            guard try await transport.send(flight.batch(of: [], in: zone)).isEmpty else {
                throw ZoneLogError.answerToAnotherRequest
            }
            return true
        } catch let error as ZoneLogError where error.isVerdict {
            return error.code != .invalidArguments
        }
    }
}

extension ZoneRow.Flight {
    fileprivate func batch(of edits: [Edit], in zone: ZoneRow, order: CreationOrder = CreationOrder()) -> EditBatch {
        EditBatch(
            zoneID: zone.id, modifications: edits.map(\.modification), requestID: requestID, token: token,
            isAtomic: edits.first?.transaction != nil, creationOrder: order)
    }
}

extension ModifyResult.Item {
    var isFailure: Bool { if case .failed = self { true } else { false } }

    fileprivate var recordID: Record.ID? {
        switch self {
        case .saved(let record): record.id
        case .deleted(let id): id
        case .failed(let error): error.recordID
        }
    }
}

extension Edit {
    fileprivate var modification: Modification {
        guard kind != .deletion else { return .delete(id, ifChangeTagIs: sent?.changeTag) }
        var changes = sent?.delta ?? delta
        let tag = sent?.changeTag
        // A new record goes with what its operations make of it.
        guard !operations.isEmpty, tag != nil else {
            return .save(changes.applied(to: Record(type: type, name: id.name, changeTag: tag)))
        }
        for operation in operations { changes.fields[operation.key] = nil }
        guard !changes.isEmpty else { return .save(Record(type: "", name: id.name), applying: operations) }
        return .save(
            changes.applied(to: Record(type: type, name: id.name, changeTag: tag)),
            savePolicy: .ifServerRecordUnchanged, applying: operations)
    }
}
