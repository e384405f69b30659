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

    func allFrames() throws -> [ByteView] {
        try sequences.map(frame)
    }

    static func encode(_ frames: ArraySlice<ByteView>) -> ByteString {
        var writer = ByteString(capacity: frames.reduce(numberSize) { $0 + numberSize + $1.count })
        writer.fixed(UInt32(truncatingIfNeeded: frames.count))
        var end = 0
        for frame in frames {
            end += frame.count
            writer.fixed(UInt32(truncatingIfNeeded: end))
        }
        for frame in frames { writer.append(frame) }
        return writer
    }
}

extension WriteTransaction {
    /// LMDB's own header on a value that has pages to itself.
    private static var pageHeaderSize: Int { 16 }
    private static var maximumBlockPages: Int { 16 }

    /// A block up to this size is loose: it lies in a leaf page among others, so a small commit dirties one page.
    private var looseSize: Int { pageSize / 4 }
    /// Once the loose blocks at a log's end add up to this, they are packed.
    private var packingSize: Int { 4 * pageSize }

    /// Adds events after the zone's head.
    func appendToLog(_ newFrames: [ByteView], of zone: ZoneState) throws {
        let newSize = newFrames.reduce(0) { $0 + LogBlock.numberSize + $1.count }
        let rows = try cursor(over: .log)
        var loose: [LogBlock] = []
        var row = try rows.seek(atOrBefore: zone.keys.block(startingAt: zone.head))
        while let block = try LogBlock(row, zone: zone.number), block.byteCount <= looseSize,
            block.sequences.upperBound == loose.last?.sequences.lowerBound ?? zone.head + 1
        {
            if loose.isEmpty && block.byteCount + newSize <= looseSize {
                let key = zone.keys.block(startingAt: block.sequences.lowerBound)
                return try put(LogBlock.encode((block.allFrames() + newFrames)[...]), for: key, in: .log)
            }
            loose.append(block)
            row = try rows.previous()
        }
        guard loose.reduce(newSize, { $0 + $1.byteCount }) >= packingSize else {
            return try putBlocks(of: newFrames, startingAt: zone.head + 1, in: zone)
        }

        var arena = ByteArena()
        let kept = try loose.reversed().flatMap { try $0.allFrames() }.map { arena.copy($0) }
        for block in loose { try delete(zone.keys.block(startingAt: block.sequences.lowerBound), in: .log) }
        try putBlocks(of: kept + newFrames, startingAt: zone.head + 1 - kept.count, in: zone)
        withExtendedLifetime(arena) {}
    }

    /// Cuts events into blocks that fill whole pages, and leaves what is left over loose.
    func putBlocks(of frames: [ByteView], startingAt firstSequence: Int, in zone: ZoneState) throws {
        var bytesLeft = frames.reduce(0) { $0 + LogBlock.numberSize + $1.count }
        var start = 0
        while start < frames.count {
            let pages = min(bytesLeft / pageSize, Self.maximumBlockPages)
            let capacity = pages == 0 ? looseSize : pages * pageSize - Self.pageHeaderSize
            var (end, size) = (start, 0)
            repeat {
                size += LogBlock.numberSize + frames[end].count
                end += 1
            } while end < frames.count && size + 2 * LogBlock.numberSize + frames[end].count <= capacity
            try put(
                LogBlock.encode(frames[start..<end]), for: zone.keys.block(startingAt: firstSequence + start), in: .log)
            bytesLeft -= size
            start = end
        }
    }
}
