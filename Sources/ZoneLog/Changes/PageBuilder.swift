import ZoneLogBytes
import ZoneLogModel

/// What a caller wants of a page.
struct PageOptions: Sendable {
    let limit: Int
    let maximumBytes: Int
    let keys: KeySelection?
    private let types: [[UInt8]]?

    init(desiredKeys: [String]?, recordTypes: [String]?, limit: Int?, limits: Limits) throws {
        guard recordTypes?.isEmpty != true else {
            throw ZoneLogError(
                .invalidArguments, "The list of record types is empty, so nothing could match. Leave it out for all.")
        }
        for type in recordTypes ?? [] { try Names.validateIdentifier(type, as: "record type") }
        self.limit = try limits.pageSize(for: limit)
        maximumBytes = limits.pageBytes
        keys = desiredKeys.map(KeySelection.init)
        types = recordTypes?.map { Array($0.utf8) }
    }

    var filtersTypes: Bool { types != nil }

    @inline(__always) func wants(_ event: StoredEvent) throws -> Bool {
        guard let types else { return true }
        let type = try event.header().type
        return types.contains { $0.withView(type.equals) }
    }
}

/// Gathers a page's events while they are lent, then copies them out of the map into one allocation.
struct PageBuilder {
    private struct Lent {
        let sequence: Int
        let isDeletion: Bool
        let record: ByteView
    }

    let options: PageOptions
    private var events: [Lent] = []
    private(set) var byteCount: Int = 0
    /// The events that were read and left out by the type filter.
    private(set) var skippedCount: Int = 0
    private var skippedBytes: Int = 0

    /// With this many skipped, a filtered page ends even if it is empty.
    private static var maximumSkipped: Int { 10_000 }

    init(_ options: PageOptions) {
        self.options = options
        events.reserveCapacity(min(options.limit, 512))
    }

    var count: Int { events.count }

    var isFull: Bool {
        events.count >= options.limit || skippedCount >= Self.maximumSkipped || skippedBytes >= options.maximumBytes
    }

    /// An empty page has room for anything, so that paging always advances.
    @inline(__always) func hasRoom(for event: StoredEvent) -> Bool {
        byteCount + event.record.count <= options.maximumBytes || events.isEmpty
    }

    /// Whether the event passes the type filter. If not, it counts towards the page's bound on work.
    @inline(__always) mutating func admits(_ event: StoredEvent) throws -> Bool {
        if try options.wants(event) { return true }
        skip(event)
        return false
    }

    mutating func skip(_ event: StoredEvent) {
        skippedCount += 1
        skippedBytes += event.record.count
    }

    @inline(__always) mutating func add(_ event: StoredEvent) {
        events.append(Lent(sequence: event.sequence, isDeletion: event.isDeletion, record: event.record))
        byteCount += event.record.count
    }

    mutating func removeEvents(from index: Int) {
        byteCount -= events[index...].reduce(0) { $0 + $1.record.count }
        events.removeSubrange(index...)
    }

    /// The size of the copy, which is less than `byteCount` where keys are left out.
    func copiedByteCount() throws -> Int {
        guard options.keys != nil else { return byteCount }
        var total = 0
        for event in events { try forEachPart(of: event) { total += $0.count } }
        return total
    }

    func finish() throws -> CopiedEvents {
        var bytes = ByteSlice.Builder(capacity: try copiedByteCount())
        var entries: [CopiedEvents.Entry] = []
        entries.reserveCapacity(events.count)
        for event in events {
            let offset = bytes.count
            try forEachPart(of: event) { part throws(MalformedBytes) in try bytes.append(part) }
            entries.append(
                CopiedEvents.Entry(
                    sequence: event.sequence, isDeletion: event.isDeletion, offset: offset, length: bytes.count - offset
                ))
        }
        return CopiedEvents(bytes: bytes.finish(), entries: entries)
    }

    @inline(__always) private func forEachPart(of event: Lent, _ body: (ByteView) throws(MalformedBytes) -> Void) throws
    {
        guard let keys = options.keys, !event.isDeletion else { return try body(event.record) }
        let fields = try RecordHeader.fields(of: event.record)
        try body(event.record.slice(from: 0, count: event.record.count - fields.count))
        try keys.forEachField(in: fields, body)
    }
}

/// A page's events, in memory of their own.
struct CopiedEvents: Sendable {
    struct Entry {
        let sequence: Int
        let isDeletion: Bool
        let offset: Int
        let length: Int
    }

    let bytes: ByteSlice
    let entries: [Entry]

    @inline(__always) func record(_ entry: Entry) -> StoredRecord {
        // Entries were measured while the bytes were copied, so the fallback is never taken.
        StoredRecord((try? bytes.slice(from: entry.offset, count: entry.length)) ?? bytes)
    }

    @inline(__always) func change(_ entry: Entry) -> RecordChange {
        entry.isDeletion ? .deleted(Deletion(record(entry))) : .saved(Record(record(entry)))
    }

    var changes: [RecordChange] { entries.map(change) }
    var records: [Record] { entries.map { Record(record($0)) } }
}
