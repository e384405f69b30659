import ZoneLogBytes
import ZoneLogModel

/// An event in the log whose checksum has been verified. Its bytes are lent by a transaction.
struct StoredEvent {
    /// How an event relates to others.
    struct Context {
        /// The record's event before this one, be it a save or a deletion.
        var previous: Int?
        /// The save that created the record.
        var birth: Int
        /// The events of its commit.
        var commit: ClosedRange<Int>
        /// On the last event of a commit that had one.
        var requestID: String?
    }

    private enum Kind: UInt8 {
        case save = 1
        case deletion = 2
    }

    let sequence: Int
    let isDeletion: Bool
    /// The encoded record.
    let record: ByteView
    private let encodedContext: ByteView

    @inline(__always) init(verifying frame: ByteView, sequence: Int, incarnation: UInt64) throws {
        var reader = ByteReader(frame)
        guard let checksum = try? reader.fixed64(),
            checksum == XXH64.hash(reader.rest, seed: Self.seed(sequence, incarnation)),
            let kind = Kind(rawValue: try reader.byte())
        else { throw ZoneLogError.damaged("Event \(sequence) of the zone's log fails its checksum") }
        self.sequence = sequence
        isDeletion = kind == .deletion
        encodedContext = try reader.counted()
        record = reader.rest
    }

    func header() throws -> RecordHeader {
        try RecordHeader(record)
    }

    func context() throws -> Context {
        var reader = ByteReader(encodedContext)
        let commit = try sequence - reader.varint()...sequence + reader.varint()
        let (sincePrevious, sinceBirth) = (try reader.varint(), try reader.varint())
        return Context(
            previous: sincePrevious == 0 ? nil : sequence - sincePrevious, birth: sequence - sinceBirth, commit: commit,
            requestID: reader.isAtEnd ? nil : reader.rest.string)
    }

    /// A record's tag is its commit's ID plus its place in the commit, so the ID is not stored again.
    func commitID() throws -> UInt64 {
        var reader = ByteReader(encodedContext)
        return try record.integer(at: 0, as: UInt64.self) &- UInt64(reader.varint())
    }

    /// A copy that outlives the transaction.
    func copiedRecord() -> Record {
        Record(StoredRecord(ByteSlice(copying: record)))
    }

    static func encode(
        _ event: PlannedEvent, sequence: Int, context: Context, zone: ZoneState, into writer: inout ByteString
    ) throws {
        var encodedContext = ByteString()
        encodedContext.varint(sequence - context.commit.lowerBound)
        encodedContext.varint(context.commit.upperBound - sequence)
        encodedContext.varint(sequence - (context.previous ?? sequence))
        encodedContext.varint(sequence - context.birth)
        if let requestID = context.requestID { encodedContext.append(requestID) }

        let start = writer.count
        writer.fixed(UInt64(0))
        writer.byte((event.isDeletion ? Kind.deletion : .save).rawValue)
        writer.counted(encodedContext)
        writer.append(event.record.bytes.view)
        let checksum = try writer.withView {
            XXH64.hash(try $0.dropFirst(start + 8), seed: seed(sequence, zone.incarnation))
        }
        writer.overwrite(at: start, with: checksum)
    }

    /// An event that is whole but in the wrong place fails its checksum too.
    @inline(__always) private static func seed(_ sequence: Int, _ incarnation: UInt64) -> UInt64 {
        incarnation &+ UInt64(truncatingIfNeeded: sequence)
    }
}
