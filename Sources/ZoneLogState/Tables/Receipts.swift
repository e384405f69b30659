import ZoneLogStorage

/// Finds a request's receipt, which is in its commit's journal entry.
package struct ReceiptTable {
    let transaction: Transaction

    /// The receipt of an earlier request, with the events it wrote.
    package func receipt(for requestID: String, by user: String, in zone: ZoneState) throws -> (Receipt, Range<Int>)? {
        try position(of: requestID, by: user, in: zone).map(receipt(at:))
    }

    /// The journal positions of the receipts up to an event, from among `limit` that it looks at.
    /// - Returns: Also where to go on from, if there are more.
    package func positions(in zone: ZoneState, through sequence: Int, from start: ByteString?, limit: Int) throws
        -> (positions: [Int], next: ByteString?)
    {
        var (positions, next): ([Int], ByteString?) = ([], nil)
        try transaction.scan(.requests, prefix: zone.keys.prefix, from: start) { row in
            if positions.count == limit {
                next = ByteString(row.key)
            } else {
                positions.append(try row.value.ordered())
            }
            return next == nil
        }
        return (try positions.filter { try receipt(at: $0).1.lowerBound <= sequence }, next)
    }

    fileprivate func position(of requestID: String, by user: String, in zone: ZoneState) throws -> Int? {
        try transaction.value(for: zone.keys.request(requestID, by: user), in: .requests)?.ordered()
    }

    private func receipt(at position: Int) throws -> (Receipt, Range<Int>) {
        let entry = try JournalTable(transaction: transaction).entry(at: position)
        guard case .records(_, let sequences, let receipt?) = entry?.content else {
            throw ZoneLogError.damaged("The receipt of commit \(position) is missing")
        }
        return (receipt, sequences)
    }
}

struct ReceiptWriter {
    let transaction: WriteTransaction

    func index(_ receipt: Receipt, of sequences: Range<Int>, at position: Int, in zone: ZoneState) throws {
        try AccountWriter(transaction: transaction).log(receipt, of: sequences, sign: 1, in: zone)
        try transaction.put(
            ByteString(ordered: position), for: zone.keys.request(receipt.requestID, by: receipt.user), in: .requests)
    }

    /// A short value could be guessed from the hash of its request. A retry is refused from then on.
    func blankFingerprint(of requestID: String, by user: String, in zone: ZoneState) throws {
        guard let position = try ReceiptTable(transaction: transaction).position(of: requestID, by: user, in: zone)
        else { return }
        try change(at: position, in: zone) { $0?.fingerprint = 0 }
    }

    /// Receipts can name records, and cannot be answered without their events.
    func remove(at positions: [Int], in zone: ZoneState) throws {
        for position in positions {
            try change(at: position, in: zone) { receipt in
                guard let gone = receipt.take() else { return }
                try transaction.delete(zone.keys.request(gone.requestID, by: gone.user), in: .requests)
            }
        }
    }

    private func change(at position: Int, in zone: ZoneState, _ change: (inout Receipt?) throws -> Void) throws {
        try JournalWriter(transaction: transaction).change(at: position) { content in
            guard case .records(zone.number, let sequences, var receipt) = content else { return }
            let before = receipt
            try change(&receipt)
            if receipt == nil {
                try AccountWriter(transaction: transaction).log(before, of: sequences, sign: -1, in: zone)
            }
            content = .records(zone: zone.number, sequences: sequences, receipt: receipt)
        }
    }
}
