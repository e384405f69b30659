import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// One commit in the store-wide order. A database token is a position in this order.
struct JournalEntry {
    enum Content {
        /// Events in the log of the zone with this number. There are none where only a receipt was to be kept.
        case records(zone: Int, sequences: Range<Int>, receipt: Receipt?)
        case zone(ZoneID, ZoneEvent)
    }

    let commitID: UInt64
    var content: Content
}

/// A step in the life of a zone.
struct ZoneEvent {
    enum Kind: UInt8 {
        case created = 1
        case deleted, purged
    }

    let kind: Kind
    let incarnation: UInt64
    let stamp: Stamp
}

extension JournalEntry {
    private static var recordsKind: UInt8 { 0 }

    var encoded: ByteString {
        var writer = ByteString()
        writer.fixed(commitID)
        switch content {
        case .records(let zone, let sequences, let receipt):
            writer.byte(Self.recordsKind)
            for number in [zone, sequences.lowerBound, sequences.count] { writer.varint(number) }
            receipt?.encode(into: &writer)
        case .zone(let id, let event):
            writer.byte(event.kind.rawValue)
            writer.fixed(event.incarnation)
            writer.signedVarint(event.stamp.instant.microseconds)
            for text in [id.name, id.owner, event.stamp.user, event.stamp.device] { writer.string(text) }
        }
        return writer
    }

    init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        commitID = try reader.fixed64()
        let code = try reader.byte()
        if code == Self.recordsKind {
            let (zone, first, count) = (try reader.varint(), try reader.varint(), try reader.varint())
            let receipt = reader.isAtEnd ? nil : try Receipt(from: &reader)
            content = .records(zone: zone, sequences: first..<first + count, receipt: receipt)
            return
        }
        guard let kind = ZoneEvent.Kind(rawValue: code) else { throw MalformedBytes() }
        let (incarnation, time) = (try reader.fixed64(), Instant(microseconds: try reader.signedVarint()))
        let id = ZoneID(name: try reader.string(), owner: try reader.optionalString())
        let stamp = Stamp(at: time, user: try reader.string(), device: try reader.optionalString())
        content = .zone(id, ZoneEvent(kind: kind, incarnation: incarnation, stamp: stamp))
    }
}

extension Transaction {
    func journalEntry(at position: Int) throws -> JournalEntry? {
        try value(for: JournalKey.at(position), in: .journal).map(JournalEntry.init(decoding:))
    }

    /// The position of the last entry, or 0.
    func journalHead() throws -> Int {
        guard let row = try cursor(over: .journal).last() else { return 0 }
        var key = ByteReader(row.key)
        return try key.ordered()
    }
}

extension WriteTransaction {
    /// - Returns: The entry's position.
    func appendToJournal(_ entry: JournalEntry) throws -> Int {
        let position = try journalHead() + 1
        try append(entry.encoded, for: JournalKey.at(position), in: .journal)
        return position
    }
}
