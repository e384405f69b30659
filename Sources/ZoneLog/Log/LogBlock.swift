import ZoneLogBytes
import ZoneLogStorage

/// Consecutive events of one zone in one row: their count, where each ends, then the events.
///
/// A row for each event would cost a cursor step and a cache miss for each, and leave pages a third empty.
struct LogBlock {
    let sequences: Range<Int>
    private let ends: ByteView
    private let frames: ByteView

    /// The size of the count and of each end.
    static var numberSize: Int { 4 }

    /// Nil if the row is another zone's.
    init?(_ row: Cursor.Row?, zone: Int) throws {
        guard let row else { return nil }
        var key = ByteReader(row.key)
        guard try key.ordered() == zone else { return nil }
        let first = try key.ordered()
        let count = Int(try row.value.integer(at: 0, as: UInt32.self))
        sequences = first..<first + count
        ends = try row.value.slice(from: Self.numberSize, count: count * Self.numberSize)
        frames = try row.value.dropFirst((1 + count) * Self.numberSize)
    }

    var byteCount: Int { Self.numberSize + ends.count + frames.count }

    /// An event's bytes, not yet verified.
    @inline(__always) func frame(at sequence: Int) throws(MalformedBytes) -> ByteView {
        let offset = (sequence &- sequences.lowerBound) &* Self.numberSize
        let start = offset == 0 ? 0 : Int(try ends.integer(at: offset &- Self.numberSize, as: UInt32.self))
        return try frames.slice(from: start, count: Int(ends.integer(at: offset, as: UInt32.self)) &- start)
    }

    static func encode(_ frames: ArraySlice<ByteView>) -> [UInt8] {
        var writer = ByteWriter(capacity: frames.reduce(numberSize) { $0 + numberSize + $1.count })
        writer.fixed(UInt32(truncatingIfNeeded: frames.count))
        var end = 0
        for frame in frames {
            end += frame.count
            writer.fixed(UInt32(truncatingIfNeeded: end))
        }
        for frame in frames { writer.append(frame) }
        return writer.bytes
    }
}

extension WriteTransaction {
    /// LMDB's own header on a value that has pages to itself.
    private static var pageHeaderSize: Int { 16 }
    private static var maximumBlockPages: Int { 16 }

    /// Adds events after the zone's head. Small commits top up the last block until it fills a page. Large ones are cut
    /// into blocks that fill whole pages.
    func appendToLog(_ newFrames: [ByteView], of zone: ZoneState) throws {
        var frames = newFrames
        var firstSequence = zone.head + 1
        let lastRow = try cursor(over: .log).seek(atOrBefore: zone.keys.block(startingAt: zone.head))
        if let last = try LogBlock(lastRow, zone: zone.number), last.sequences.upperBound == firstSequence,
            let next = frames.first, last.byteCount + LogBlock.numberSize + next.count <= capacity(ofPages: 1)
        {
            frames = try last.sequences.map { try last.frame(at: $0) } + frames
            firstSequence = last.sequences.lowerBound
        }

        // The last block's bytes are lent, but they all go into the first block, which is encoded before any write.
        var bytesLeft = frames.reduce(0) { $0 + LogBlock.numberSize + $1.count }
        var start = 0
        while start < frames.count {
            let pages = min(max(1, bytesLeft / pageSize), Self.maximumBlockPages)
            var (end, size) = (start, 0)
            repeat {
                size += LogBlock.numberSize + frames[end].count
                end += 1
            } while end < frames.count && size + 2 * LogBlock.numberSize + frames[end].count <= capacity(ofPages: pages)
            try put(
                LogBlock.encode(frames[start..<end]), for: zone.keys.block(startingAt: firstSequence + start), in: .log)
            bytesLeft -= size
            start = end
        }
    }

    private func capacity(ofPages count: Int) -> Int {
        count * pageSize - Self.pageHeaderSize
    }
}
