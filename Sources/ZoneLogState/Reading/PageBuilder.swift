/// Gathers a page's events while they are lent, then copies them out of the map into one allocation.
package struct PageBuilder {
    private struct Lent {
        let sequence: Int
        /// The whole frame until it has been verified, and then the record.
        let bytes: ByteView
        /// Nil until then.
        let kind: StoredEvent.Kind?

        /// `==` would be a generic call for each event.
        @inline(__always) func isOf(_ wanted: StoredEvent.Kind) -> Bool {
            switch (kind, wanted) {
            case (.save, .save), (.deletion, .deletion), (.erased, .erased): true
            default: false
            }
        }
    }

    package let options: PageOptions
    private let incarnation: UInt64
    private var events: [Lent] = []
    package private(set) var byteCount: Int = 0
    /// The events that were read and left out by the type filter.
    package private(set) var skippedCount: Int = 0
    private var skippedBytes: Int = 0

    /// With this many skipped, a filtered page ends even if it is empty.
    private static var maximumSkipped: Int { 10_000 }

    private static var lookahead: Int { 16 }

    package init(_ options: PageOptions, for zone: ZoneReader) {
        var options = options
        options.readFilter = zone.readFilter
        self.init(options, incarnation: zone.state.incarnation)
    }

    /// - Parameter incarnation: Needed only for events that are added unverified.
    package init(_ options: PageOptions, incarnation: UInt64) {
        self.incarnation = incarnation
        self.options = options
        events.reserveCapacity(min(options.limit, 512))
    }

    package var count: Int { events.count }

    package var isFull: Bool {
        events.count >= options.limit || skippedCount >= Self.maximumSkipped || skippedBytes >= options.maximumBytes
    }

    /// An empty page has room for anything, so that paging always advances.
    @inline(__always) package func hasRoom(for bytes: ByteView) -> Bool {
        byteCount + bytes.count <= options.maximumBytes || events.isEmpty
    }

    /// Whether the event passes the type filter. If not, it counts towards the page's bound on work.
    @inline(__always) package mutating func admits(_ event: StoredEvent) throws -> Bool {
        if try options.wants(event) { return true }
        skip(event)
        return false
    }

    package mutating func skip(_ event: StoredEvent) {
        skippedCount += 1
        skippedBytes += event.record.count
    }

    @inline(__always) package mutating func add(_ event: StoredEvent) {
        events.append(Lent(sequence: event.sequence, bytes: event.record, kind: event.kind))
        byteCount += event.record.count
    }

    /// Adds a run of events from the log, for a page that is not filtered by type.
    @inline(never) mutating func add(_ sequences: Range<Int>, of zone: ZoneReader) throws {
        var next = sequences.lowerBound
        while next < sequences.upperBound {
            let block = try zone.loadBlock(holding: next)
            let run = next..<min(block.sequences.upperBound, sequences.upperBound)
            for sequence in run { add(unverified: try block.frame(at: sequence), at: sequence) }
            next = run.upperBound
        }
    }

    /// Adds an event without reading it, so that `finish` can have the next ones on their way from memory as it goes.
    @inline(__always) package mutating func add(unverified frame: ByteView, at sequence: Int) {
        events.append(Lent(sequence: sequence, bytes: frame, kind: nil))
        byteCount += frame.count
    }

    /// Takes a run of saves straight from the feed, for a page that is not filtered by type.
    /// - Returns: False if the page filled first.
    @inline(never) mutating func addSaves(
        from live: inout FeedCursor, before end: Int, in zone: ZoneReader, position: inout Int
    ) throws -> Bool {
        var block: LogBlock?
        while let sequence = live.position, sequence < end {
            if block?.sequences.contains(sequence) != true { block = try zone.loadBlock(holding: sequence) }
            guard events.count < options.limit, let frame = try block?.frame(at: sequence), hasRoom(for: frame) else {
                return false
            }
            add(unverified: frame, at: sequence)
            position = sequence
            try live.advance()
        }
        return true
    }

    mutating func removeEvents(from index: Int) {
        byteCount -= events[index...].reduce(0) { $0 + $1.bytes.count }
        events.removeSubrange(index...)
    }

    /// The size of the copy, which is less than `byteCount` where keys are left out.
    package func copiedByteCount() throws -> Int {
        guard options.keys != nil else { return byteCount }
        var total = 0
        for event in events { try forEachPart(of: verified(event)) { total += $0.count } }
        return total
    }

    package mutating func finish() throws -> CopiedEvents {
        if options.keys != nil { events = try events.map(verified) }
        var bytes = ByteSlice.Builder(capacity: try copiedByteCount())
        for event in events.prefix(Self.lookahead) { event.bytes.prefetch() }
        let (lent, hasAllKeys) = (events, options.keys == nil)
        let entries = try lent.indices.map { index in
            if index &+ Self.lookahead < lent.count { lent[index &+ Self.lookahead].bytes.prefetch() }
            let (event, offset) = (try verified(lent[index]), bytes.count)
            if hasAllKeys {
                try bytes.append(event.bytes)
            } else {
                try forEachPart(of: event) { part throws(MalformedBytes) in try bytes.append(part) }
            }
            return CopiedEvents.Entry(
                sequence: event.sequence, offset: offset, length: bytes.count &- offset,
                isDeletion: event.isOf(.deletion), isErased: event.isOf(.erased))
        }
        return CopiedEvents(bytes: bytes.finish(), entries: entries)
    }

    @inline(__always) private func verified(_ lent: Lent) throws -> Lent {
        guard case .none = lent.kind else { return lent }
        let event = try StoredEvent(verifying: lent.bytes, sequence: lent.sequence, incarnation: incarnation)
        return Lent(sequence: lent.sequence, bytes: event.record, kind: event.kind)
    }

    @inline(__always) private func forEachPart(of event: Lent, _ body: (ByteView) throws(MalformedBytes) -> Void) throws
    {
        guard let keys = options.keys, event.isOf(.save) else { return try body(event.bytes) }
        let fields = try RecordHeader.fields(of: event.bytes)
        try body(event.bytes.slice(from: 0, count: event.bytes.count - fields.count))
        try keys.forEachField(in: fields, body)
    }
}
