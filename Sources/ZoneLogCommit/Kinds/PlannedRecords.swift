/// The events that one modify adds to a zone's log.
package struct PlannedRecords: Sendable {
    package let sequences: Range<Int>
    /// One for each sequence number, unless compaction has dropped some.
    package var events: [PlannedEvent]
    package var requestID: String?
    /// Gone once the zone is deleted or the commit compacted.
    package var receipt: Receipt?
    /// The heads that the first events replace, if they were read in the transaction that applies these. They are
    /// not encoded: without them, `apply` looks up the same.
    package var replacedHeads: [PackedHead] = []
    /// `lastDeletions`, if they were sorted while no other write waited. It is not encoded either.
    package var sortedDeletions: DeletionsByName?

    package init(sequences: Range<Int>, events: [PlannedEvent], requestID: String? = nil, receipt: Receipt? = nil) {
        (self.sequences, self.events, self.requestID, self.receipt) = (sequences, events, requestID, receipt)
    }

    package var byteCount: Int { events.reduce(0) { $0 + $1.record.bytes.view.count } }

    /// The deletions after its last save.
    package var lastDeletions: ArraySlice<PlannedEvent> { events[((events.lastIndex { !$0.isDeletion } ?? -1) + 1)...] }

    /// Those that its saves name.
    package func assets() throws -> [Asset] {
        try events.flatMap { $0.kind == .save ? try EncodedFields.assets(in: $0.record.header.fields) : [] }
    }

    func encode(into writer: inout ByteString) {
        for number in [sequences.lowerBound, sequences.count, events.count] { writer.varint(number) }
        for event in events { event.encode(into: &writer) }
        writer.string(requestID)
        receipt?.encode(into: &writer)
    }

    /// Reads to the end.
    init(from reader: inout ByteReader) throws {
        let first = try reader.position()
        self.init(sequences: first..<first + (try reader.position()), events: [])
        for _ in 0..<(try reader.varint()) {
            let event = try PlannedEvent(from: &reader)
            guard sequences.contains(event.sequence), event.sequence > events.last?.sequence ?? 0 else {
                throw MalformedBytes()
            }
            events.append(event)
        }
        requestID = try reader.optionalString()
        receipt = reader.isAtEnd ? nil : try Receipt(from: &reader)
    }
}

package struct PlannedEvent: Sendable {
    package enum Kind: UInt8, Sendable {
        case save = 1
        case deletion
        /// A save whose fields have been removed.
        case erased
        /// A mirror's save, which points at the owner's.
        case mirrored
    }

    /// In one word, as a cascade may have millions.
    private let sequenceAndKind: Int
    package var sequence: Int { sequenceAndKind >> 8 }
    package var kind: Kind { Kind(rawValue: UInt8(truncatingIfNeeded: sequenceAndKind)) ?? .save }
    package var record: StoredRecord
    /// Given only where it cannot be worked out, since the earlier events may have been compacted.
    package var lineage: Lineage? {
        get { given.first }
        set { given = newValue.map { [$0] } ?? [] }
    }
    /// Out of line, as a large cascade has none.
    private var given: [Lineage] = []

    package init(sequence: Int, kind: Kind, record: StoredRecord, lineage: Lineage? = nil) {
        (sequenceAndKind, self.record) = (sequence << 8 | Int(kind.rawValue), record)
        self.lineage = lineage
    }

    package var isDeletion: Bool { kind == .deletion }

    fileprivate func encode(into writer: inout ByteString) {
        writer.varint(sequence)
        writer.byte(kind.rawValue)
        writer.counted(record.bytes.view)
        writer.varint(lineage?.birth ?? 0)
        if let lineage { for number in [lineage.previous, lineage.marker] { writer.varint(number ?? 0) } }
    }

    fileprivate init(from reader: inout ByteReader) throws {
        let (sequence, code, record) = (try reader.position(), try reader.byte(), try reader.counted())
        guard let kind = Kind(rawValue: code), (1...Names.maximumBytes).contains(try RecordHeader(record).name.count)
        else { throw MalformedBytes() }
        self.init(sequence: sequence, kind: kind, record: StoredRecord(ByteSlice(copying: record)))
        guard case let birth = try reader.position(), birth > 0 else { return }
        let (previous, marker) = (try reader.position(), try reader.position())
        guard max(previous, marker, birth - 1) < sequence else { throw MalformedBytes() }
        lineage = Lineage(previous: previous > 0 ? previous : nil, birth: birth, marker: marker > 0 ? marker : nil)
    }
}

/// How an event follows from its record's earlier ones.
package struct Lineage: Equatable, Sendable {
    /// The record's event before this one, be it a save or a deletion.
    package var previous: Int?
    /// The save that created the record.
    package var birth: Int
    /// An earlier place in the feed that the record keeps, so that it stays ahead of its children.
    package var marker: Int?

    package init(previous: Int?, birth: Int, marker: Int? = nil) {
        (self.previous, self.birth, self.marker) = (previous, birth, marker)
    }
}

/// What a mirror's save has in place of fields.
package struct MirrorPointer {
    /// The owner's event, and its record's tag.
    package let sequence: Int
    package let tag: UInt64

    package init(sequence: Int, tag: UInt64) {
        (self.sequence, self.tag) = (sequence, tag)
    }

    package init(_ record: RecordHeader) throws {
        var reader = ByteReader(record.fields)
        (tag, sequence) = (try reader.fixed64(), try reader.varint())
    }

    package var encoded: ByteString {
        var writer = ByteString()
        writer.fixed(tag)
        writer.varint(sequence)
        return writer
    }
}
