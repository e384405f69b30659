/// An event in the log whose checksum has been verified. Its bytes are lent by a transaction.
package struct StoredEvent {
    /// How an event relates to others.
    package struct Context {
        package var lineage: Lineage
        /// The events of its commit.
        package var commit: ClosedRange<Int>
        /// On the last event of a commit that had one.
        package var requestID: String?
    }

    package typealias Kind = PlannedEvent.Kind

    package let sequence: Int
    package private(set) var kind: Kind
    /// The encoded record.
    package private(set) var record: ByteView
    private let encodedContext: ByteView

    @inline(__always) package init(verifying frame: ByteView, sequence: Int, incarnation: UInt64) throws {
        var reader = ByteReader(frame)
        guard let checksum = try? reader.fixed64(),
            checksum == (try? reader.rest.checksum(seed: Self.seed(sequence, incarnation))),
            let kind = Kind(rawValue: try reader.byte())
        else { throw ZoneLogError.damaged("Event \(sequence) of the zone's log fails its checksum") }
        self.sequence = sequence
        self.kind = kind
        encodedContext = try reader.counted()
        record = reader.rest
    }

    /// A save that is in no log, and so has no sequence number or context.
    package init(unlogged record: ByteView) {
        (sequence, kind, self.record, encodedContext) = (0, .save, record, .empty)
    }

    package var isDeletion: Bool { if case .deletion = kind { true } else { false } }

    package func header() throws -> RecordHeader {
        try RecordHeader(record)
    }

    func assets() throws -> [Asset] {
        kind == .save ? try EncodedFields.assets(in: header().fields) : []
    }

    /// This event's place in the log, with another record.
    package func showing(_ record: ByteView, as kind: Kind) -> StoredEvent {
        var event = self
        (event.record, event.kind) = (record, kind)
        return event
    }

    package func context() throws -> Context {
        var reader = ByteReader(encodedContext)
        func earlier(by distance: Int) -> Int? { distance == 0 ? nil : sequence - distance }
        let commit = try sequence - reader.varint()...sequence + reader.varint()
        let lineage = try Lineage(
            previous: earlier(by: reader.varint()), birth: sequence - reader.varint(),
            marker: earlier(by: reader.varint()))
        return Context(lineage: lineage, commit: commit, requestID: reader.isAtEnd ? nil : reader.rest.string)
    }

    package func previous() throws -> Int? {
        try context().lineage.previous
    }

    /// A record's tag is its commit's ID plus its place in the commit, so the ID is not stored again.
    package func commitID() throws -> UInt64 {
        var reader = ByteReader(encodedContext)
        return try record.integer(at: 0, as: UInt64.self) &- UInt64(reader.varint())
    }

    /// A copy that outlives the transaction.
    package func copiedRecord() -> Record {
        Record(StoredRecord(ByteSlice(copying: record)))
    }

    package static func encode(
        _ kind: Kind, record: ByteView, sequence: Int, context: Context, zone: ZoneState, into writer: inout ByteString
    ) throws {
        var encodedContext = ByteString()
        encodedContext.varint(sequence - context.commit.lowerBound)
        encodedContext.varint(context.commit.upperBound - sequence)
        encodedContext.varint(sequence - (context.lineage.previous ?? sequence))
        encodedContext.varint(sequence - context.lineage.birth)
        encodedContext.varint(sequence - (context.lineage.marker ?? sequence))
        if let requestID = context.requestID { encodedContext.append(requestID) }

        let start = writer.count
        writer.fixed(UInt64(0))
        writer.byte(kind.rawValue)
        writer.counted(encodedContext)
        writer.append(record)
        let checksum = try writer.withView {
            try $0.dropFirst(start + 8).checksum(seed: seed(sequence, zone.incarnation))
        }
        writer.overwrite(at: start, with: checksum)
    }

    /// An event that is whole but in the wrong place fails its checksum too.
    @inline(__always) private static func seed(_ sequence: Int, _ incarnation: UInt64) -> UInt32 {
        UInt32(truncatingIfNeeded: incarnation) &+ UInt32(truncatingIfNeeded: sequence)
    }
}
