import ZoneLog
import ZoneLogWire

extension Call {
    private enum Outcome {
        case record(ModifyResult.Item)
        case share(Share)
        case endedShare(Record.ID?)
    }

    private typealias Batch = (
        zone: Zone, options: ModifyOptions, records: [(index: Int, modification: Modification)],
        shares: [(index: Int, operation: ShareOperation)], styles: [JSONWriter.Style]
    )

    /// An atomic batch is one write. Otherwise the records are, and each share follows in one of its own.
    func modifyRecords() async throws -> WebResponse {
        let batch: Batch
        do { batch = try await readBatch() } catch {
            database.noteRefusal(error)
            throw error
        }
        let (zone, options, records, shares, styles) = batch
        var outcomes = [Outcome?](repeating: nil, count: styles.count)
        let edits = shares.map { $0.operation.edit(isShared: database.scope == .shared) }
        var (results, token) = try await commit(
            records.map(\.modification), options.isAtomic ? edits : [], in: zone, options: options)
        for edit in options.isAtomic ? [] : edits {
            results += try await commit([], [edit], in: zone, options: ModifyOptions()).outcomes
        }
        for (index, result) in zip(records.map(\.index) + shares.map(\.index), results) { outcomes[index] = result }

        return try reply(recordCount: styles.count, canPack: true) { json in
            enter(zone.id, in: &json)
            try json.array("records", zip(styles, outcomes.compactMap(\.self))) { json, pair in
                json.style = pair.0
                if case .record(.saved(let record)) = pair.1, json.pack(record) { return }
                try json.object { json in
                    switch pair.1 {
                    case .record(.saved(let record)): json.members(of: record)
                    case .record(.deleted(let id)): json.deletionMembers(id.name)
                    case .record(.failed(let error)): json.members(of: error)
                    case .endedShare(let id): json.deletionMembers(id?.name ?? "")
                    case .share(let share): try write(share, to: &json)
                    }
                }
            }
            json.member("syncToken", token?.description)
        }
    }

    private func readBatch() async throws -> Batch {
        let zone = try zone(of: body)
        let operations = try limiting(body.elements("operations"), named: "operations", to: limits.modifyItems)
        var options = ModifyOptions(
            isAtomic: try body.flag("atomic") ?? !zone.id.isDefault, requestID: try body.string("requestID"))
        options.ifUnexpired = try body.token("ifUnexpired")
        options.creationOrder = try body.creationOrder(limit: operations.count)
        var records: [(index: Int, modification: Modification)] = []
        var shares: [(index: Int, operation: ShareOperation)] = []
        // As many as JSON could bring.
        var valuesLeft = max(1 << 20, handler.options.bodyBytes / 6)
        for (index, element) in operations.enumerated() {
            if case .packed(let part) = element {
                records.append((index, try part.modification(valuesLeft: &valuesLeft)))
            }
            guard let operation = element.object else { continue }
            func generatedName() -> String {
                ModifyBody.generatedName(requestID: options.requestID, index: index, zone: zone.id)
            }
            let share = try await shareOperation(operation, orNamed: generatedName, in: zone)
            if let flaw = share?.flaw {
                // It fails among the records, so that an atomic batch writes none of them.
                let name =
                    try operation.object("record").string("recordName")
                    ?? generatedName()
                records.append((index, .unreadable(Record.ID(name), because: flaw)))
            } else if let share {
                shares.append((index, share))
                guard shares.count <= Self.maximumShares else { throw Self.tooManyShares }
            } else {
                records.append((index, try modification(operation, at: index, in: zone, requestID: options.requestID)))
            }
        }
        // These are read now, since the reply must not fail once the commit is made.
        let styles = try itemStyles(of: operations.map(\.object))
        _ = try body.flag("exactDates")
        return (zone, options, records, shares, styles)
    }

    private func modification(_ operation: JSONObject, at index: Int, in zone: Zone, requestID: String?) throws
        -> Modification
    {
        let context = fieldContext(in: zone) {
            let record = try operation.object("record")
            return try record.string("recordType")
                ?? record.string("recordName").flatMap { try? zone.record(for: Record.ID($0), desiredKeys: []).type }
        }
        return try ModifyBody.modification(from: operation, at: index, requestID: requestID, in: context)
    }

    /// - Returns: No token if an atomic batch failed.
    private func commit(_ modifications: [Modification], _ edits: [ShareEdit], in zone: Zone, options: ModifyOptions)
        async throws
        -> (outcomes: [Outcome], token: ChangeToken?)
    {
        do {
            let result = try await zone.modify(modifications, shares: edits, options: options)
            return (
                result.items.map(Outcome.record)
                    + zip(result.shares, edits).map { $0.map(Outcome.share) ?? .endedShare($1.id) }, result.token
            )
        } catch let error as ZoneLogError where !error.itemErrors.isEmpty {
            let others = edits.dropFirst(error.itemErrors.count - modifications.count).map {
                ZoneLogError(
                    .batchRequestFailed, "Nothing was written, because a record failed in the same atomic batch.",
                    recordID: $0.id)
            }
            return ((error.itemErrors + others).map { .record(.failed($0)) }, nil)
        }
    }
}
