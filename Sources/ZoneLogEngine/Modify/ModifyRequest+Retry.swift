import ZoneLogState

extension ModifyRequest {
    /// What to keep so that this request can be answered again. Nil without a request ID.
    func receipt(failures: [Record.ID: ZoneLogError], in reader: ZoneReader) throws -> Receipt? {
        guard let requestID = options.requestID else { return nil }
        // A retry finds its invalid items again by itself, and their names may be of any length.
        let kept = try failures.filter { invalidItems[$0.key] == nil }.sorted { $0.key < $1.key }.map { id, error in
            Receipt.Failure(
                id: id, code: error.code, message: error.message, rule: error.rule,
                serverSequence: error.serverRecord == nil ? nil : try reader.liveEvent(for: id)?.sequence)
        }
        return Receipt(requestID: requestID, user: author.user, fingerprint: fingerprint, failures: kept)
    }

    /// The result that this request got before, if it is a retry.
    func firstResult(in reader: ZoneReader) throws -> ModifyResult? {
        guard let requestID = options.requestID,
            let (receipt, sequences) = try reader.tables.receipts.receipt(
                for: requestID, by: author.user, in: reader.state)
        else { return nil }
        guard receipt.fingerprint == fingerprint else {
            throw ZoneLogError(
                .invalidArguments,
                "The request ID \(Names.quoted(requestID)) was already used with other contents. Use a new one."
            ).at(.requestID)
        }

        var saved: [Record] = []
        for sequence in sequences {
            let event = try reader.event(at: sequence)
            if event.isDeletion { break }
            saved.append(event.copiedRecord())
        }
        var failures = invalidItems
        for failure in receipt.failures {
            var serverRecord = try failure.serverSequence.map { try reader.event(at: $0).copiedRecord() }
            if serverRecord == nil && failure.code == .serverRecordChanged && zone.id.owner == nil {
                serverRecord = Record(.blank(forUser: failure.id))
            }
            failures[failure.id] = failure.error
            failures[failure.id]?.serverRecord = serverRecord
        }
        return result(saved: saved, failures: failures, token: try reader.token(atCommitEnd: sequences.upperBound - 1))
    }
}

extension ZoneReader {
    /// Throws `changeTokenExpired` unless every request that was applied after the token is still remembered.
    func requireReceipts(since token: ChangeToken) throws {
        guard let view else { return try check(token) }
        guard try view.mayHaveLostReceipts(since: token) else { return }
        throw ZoneLogError(
            .changeTokenExpired,
            "The zone \(view.source.address.id) has been compacted past this token, and may have forgotten the request. Fetch to see whether it was applied.",
            expiry: .compacted)
    }
}
