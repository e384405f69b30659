import ZoneLogStorage

/// One commit in the store-wide order. A database token is a position in this order.
package struct JournalEntry {
    package enum Content {
        /// Events in the log of the zone with this number. There are none where only a receipt was to be kept.
        case records(zone: Int, sequences: Range<Int>, receipt: Receipt?)
        /// Any other commit is kept whole. A zone's creation is without its horizon, which may move.
        case whole(PlannedCommit.Content)
    }

    package let commitID: UInt64
    /// The number of its `CommitGroup`.
    package let group: Int
    package var content: Content

    package var whole: PlannedCommit.Content? { if case .whole(let whole) = content { whole } else { nil } }
}

extension JournalEntry.Content {
    fileprivate static var recordsCode: UInt8 { 0 }

    init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        guard try reader.byte() == Self.recordsCode else {
            self = .whole(try PlannedCommit.Content(decoding: bytes))
            return
        }
        let (zone, first, count) = (try reader.varint(), try reader.varint(), try reader.varint())
        let receipt = reader.isAtEnd ? nil : try Receipt(from: &reader)
        self = .records(zone: zone, sequences: first..<first + count, receipt: receipt)
    }
}

extension JournalEntry {
    package var encoded: ByteString {
        var writer = ByteString()
        writer.fixed(commitID)
        writer.varint(group)
        switch content {
        case .records(let zone, let sequences, let receipt):
            writer.byte(Content.recordsCode)
            for number in [zone, sequences.lowerBound, sequences.count] { writer.varint(number) }
            receipt?.encode(into: &writer)
        case .whole(let content):
            content.encode(into: &writer)
        }
        return writer
    }

    init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        (commitID, group, content) = try (reader.fixed64(), reader.varint(), Content(decoding: reader.rest))
    }
}

/// The order of all commits.
package struct JournalTable {
    let transaction: Transaction

    fileprivate static let lastGroupKey: ByteString = AppliedKey.lastGroup.bytes

    package func entry(at position: Int) throws -> JournalEntry? {
        try transaction.value(for: ByteString(ordered: position), in: .journal).map(JournalEntry.init(decoding:))
    }

    /// A store that was replayed in part has gaps between its positions.
    package func entry(after position: Int) throws -> (position: Int, entry: JournalEntry)? {
        guard let row = try transaction.cursor(over: .journal).seek(atOrAfter: ByteString(ordered: position + 1)) else {
            return nil
        }
        return (try row.key.ordered(), try JournalEntry(decoding: row.value))
    }

    /// Whether a token that may have been for one of format 1's views is from this history. Their commits left gaps.
    package func mayHave(commit id: UInt64, at position: Int) throws -> Bool {
        try position == 0 ? id == 0 : entry(at: position).map { $0.commitID == id } ?? (position < end().position)
    }

    /// The position of the last entry, and the number of the last group that was applied. Each starts at 0.
    package func end() throws -> (position: Int, group: Int) {
        let group = try transaction.counter(for: Self.lastGroupKey, in: .applied)
        guard let row = try transaction.cursor(over: .journal).last() else { return (0, group) }
        var (key, entry) = (ByteReader(row.key), ByteReader(try row.value.dropFirst(8)))
        return (try key.ordered(), max(group, try entry.varint()))
    }
}

struct JournalWriter {
    let transaction: WriteTransaction

    func append(_ entry: JournalEntry, at position: Int) throws {
        try transaction.append(entry.encoded, for: ByteString(ordered: position), in: .journal)
    }

    /// Only to take something out of an entry.
    func change(at position: Int, _ change: (inout JournalEntry.Content) throws -> Void) throws {
        guard var entry = try JournalTable(transaction: transaction).entry(at: position) else {
            throw ZoneLogError.damaged("Entry \(position) is missing from the journal")
        }
        try change(&entry.content)
        try transaction.put(entry.encoded, for: ByteString(ordered: position), in: .journal)
    }

    /// For a group that has no entry. The others need no such write, which would cost each commit a page.
    func setLastGroup(_ number: Int) throws {
        try transaction.setCounter(to: number, for: JournalTable.lastGroupKey, in: .applied)
    }
}
