import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// What it takes, beside a commit's events, to answer its request again.
struct Receipt {
    /// An item that failed in a batch that was not atomic.
    struct Failure {
        let id: Record.ID
        let code: ZoneLogError.Code
        let message: String
        /// The save that it conflicted with.
        let serverSequence: Int?
    }

    let requestID: String
    let user: String
    /// A hash of the request's contents.
    var fingerprint: UInt64
    let failures: [Failure]
}

extension Receipt {
    func encode(into writer: inout ByteString) {
        writer.string(requestID)
        writer.string(user)
        writer.fixed(fingerprint)
        for failure in failures {
            for text in [failure.id.name, failure.code.description, failure.message] { writer.string(text) }
            writer.varint(failure.serverSequence ?? 0)
        }
    }

    init(from reader: inout ByteReader) throws {
        requestID = try reader.string()
        user = try reader.string()
        fingerprint = try reader.fixed64()
        var failures: [Failure] = []
        while !reader.isAtEnd {
            let (id, code) = (Record.ID(try reader.string()), ZoneLogError.Code(try reader.string()))
            let (message, sequence) = (try reader.string(), try reader.varint())
            failures.append(
                Failure(id: id, code: code, message: message, serverSequence: sequence > 0 ? sequence : nil))
        }
        self.failures = failures
    }
}

extension Transaction {
    /// The receipt of an earlier request, with the events it wrote.
    func receipt(for requestID: String, by user: String, in zone: ZoneState) throws -> (Receipt, Range<Int>)? {
        guard let row = try value(for: zone.keys.request(requestID, by: user), in: .requests) else { return nil }
        var position = ByteReader(row)
        guard case .records(_, let sequences, let receipt?) = try journalEntry(at: position.ordered())?.content else {
            throw ZoneLogError.damaged("The receipt of request \(Names.quoted(requestID)) is missing")
        }
        return (receipt, sequences)
    }
}

extension WriteTransaction {
    func index(_ receipt: Receipt, at position: Int, in zone: ZoneState) throws {
        try put(JournalKey.at(position), for: zone.keys.request(receipt.requestID, by: receipt.user), in: .requests)
    }

    /// A short value could be guessed from the hash of its request. A retry is refused from then on.
    func blankFingerprint(of requestID: String, by user: String, in zone: ZoneState) throws {
        guard let row = try value(for: zone.keys.request(requestID, by: user), in: .requests) else { return }
        var reader = ByteReader(row)
        let position = try reader.ordered()
        guard var entry = try journalEntry(at: position),
            case .records(let number, let sequences, var receipt) = entry.content
        else { return }
        receipt?.fingerprint = 0
        entry.content = .records(zone: number, sequences: sequences, receipt: receipt)
        try put(entry.encoded, for: JournalKey.at(position), in: .journal)
    }

    /// Takes receipts out of the journal, as they can name records, and cannot be answered without their events.
    /// - Returns: The key to go on from, if there are more than `limit` to look at.
    func removeReceipts(of zone: ZoneState, through sequence: Int, from first: ByteString, limit: Int) throws
        -> ByteString?
    {
        var rows: [(key: ByteString, position: Int)] = []
        var start: ByteString?
        try scan(.requests, prefix: zone.keys.prefix, from: first) { row in
            var value = ByteReader(row.value)
            if rows.count == limit {
                start = ByteString(row.key)
            } else {
                rows.append((ByteString(row.key), try value.ordered()))
            }
            return start == nil
        }
        for (key, position) in rows {
            guard var entry = try journalEntry(at: position),
                case .records(let number, let sequences, _) = entry.content,
                sequences.lowerBound <= sequence
            else { continue }
            entry.content = .records(zone: number, sequences: sequences, receipt: nil)
            try put(entry.encoded, for: JournalKey.at(position), in: .journal)
            try delete(key, in: .requests)
        }
        return start
    }
}
