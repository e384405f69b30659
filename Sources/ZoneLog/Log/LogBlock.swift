import ZoneLogBytes
import ZoneLogStorage

/// Consecutive events of one zone in one row: their count, where each ends, then the events. An event that
/// compaction has dropped takes no bytes, or lies between blocks.
///
/// A row for each event would cost a cursor step and a cache miss for each, and leave pages a third empty.
struct LogBlock {
    struct Frame {
        let sequence: Int
        var bytes: ByteView
    }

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

    /// Starts loading what `init` and `frame(at:)` will read.
    static func prefetchPlace(of sequence: Int, in row: Cursor.Row) {
        var key = ByteReader(row.key)
        guard (try? key.ordered()) != nil, let first = try? key.ordered() else { return }
        row.value.prefetch(lines: 1)
        try? row.value.dropFirst((sequence &- first) &* numberSize).prefetch(lines: 1)
    }

    var byteCount: Int { Self.numberSize + ends.count + frames.count }

    /// An event's bytes, not yet verified.
    @inline(__always) func frame(at sequence: Int) throws(MalformedBytes) -> ByteView {
        let offset = (sequence &- sequences.lowerBound) &* Self.numberSize
        let start = offset == 0 ? 0 : Int(try ends.integer(at: offset &- Self.numberSize, as: UInt32.self))
        return try frames.slice(from: start, count: Int(ends.integer(at: offset, as: UInt32.self)) &- start)
    }

    func allFrames() throws -> [Frame] {
        try sequences.map { Frame(sequence: $0, bytes: try frame(at: $0)) }.filter { !$0.bytes.isEmpty }
    }

    /// - Parameter frames: At least one, in order.
    static func encode(_ frames: ArraySlice<Frame>) -> ByteString {
        let first = frames.first?.sequence ?? 0
        let count = (frames.last?.sequence ?? 0) - first + 1
        var writer = ByteString(capacity: frames.reduce((1 + count) * numberSize) { $0 + $1.bytes.count })
        writer.fixed(UInt32(truncatingIfNeeded: count))
        var (next, end) = (first, 0)
        for frame in frames {
            for _ in next..<frame.sequence { writer.fixed(UInt32(truncatingIfNeeded: end)) }
            (next, end) = (frame.sequence + 1, end + frame.bytes.count)
            writer.fixed(UInt32(truncatingIfNeeded: end))
        }
        for frame in frames { writer.append(frame.bytes) }
        return writer
    }
}

extension WriteTransaction {
    /// LMDB's own header on a value that has pages to itself.
    private static var pageHeaderSize: Int { 16 }
    private static var maximumBlockPages: Int { 16 }
    /// A longer run of dropped events ends a block.
    private static var maximumGap: Int { 64 }

    /// A block up to this size is loose: it lies in a leaf page among others, so a small commit dirties one page.
    private var looseSize: Int { pageSize / 4 }
    /// Once the loose blocks at a log's end add up to this, they are packed.
    private var packingSize: Int { 4 * pageSize }

    /// Adds events after the zone's head.
    func appendToLog(_ frames: [LogBlock.Frame], of zone: ZoneState) throws {
        guard let last = frames.last else { return }
        let newSize = frames.reduce(0) { $0 + $1.bytes.count }
        let rows = try cursor(over: .log)
        var loose: [LogBlock] = []
        var row = try rows.seek(atOrBefore: zone.keys.block(startingAt: zone.head))
        while let block = try LogBlock(row, zone: zone.number), block.byteCount <= looseSize, loose.count < 256 {
            let growth = newSize + (last.sequence + 1 - block.sequences.upperBound) * LogBlock.numberSize
            if loose.isEmpty && block.byteCount + growth <= looseSize {
                let key = zone.keys.block(startingAt: block.sequences.lowerBound)
                return try put(LogBlock.encode((block.allFrames() + frames)[...]), for: key, in: .log)
            }
            loose.append(block)
            row = try rows.previous()
        }
        guard loose.reduce(newSize, { $0 + $1.byteCount }) >= packingSize else {
            return try putBlocks(of: frames, in: zone)
        }
        try replace(loose, with: loose.reversed().flatMap { try $0.allFrames() }, followedBy: frames, in: zone)
    }

    /// Swaps neighbouring blocks for others. `kept` may be lent by them.
    func replace(
        _ blocks: [LogBlock], with kept: [LogBlock.Frame], followedBy new: [LogBlock.Frame] = [], in zone: ZoneState
    ) throws {
        var arena = ByteArena()
        let copies = kept.map { LogBlock.Frame(sequence: $0.sequence, bytes: arena.copy($0.bytes)) }
        for block in blocks { try delete(zone.keys.block(startingAt: block.sequences.lowerBound), in: .log) }
        try putBlocks(of: copies + new, in: zone)
        withExtendedLifetime(arena) {}
    }

    /// Cuts events into blocks that fill whole pages, and leaves what is left over loose.
    private func putBlocks(of frames: [LogBlock.Frame], in zone: ZoneState) throws {
        var bytesLeft = frames.reduce(0) { $0 + LogBlock.numberSize + $1.bytes.count }
        var start = 0
        while start < frames.count {
            let pages = min(bytesLeft / pageSize, Self.maximumBlockPages)
            let capacity = pages == 0 ? looseSize : pages * pageSize - Self.pageHeaderSize
            var (end, size) = (start, LogBlock.numberSize)
            while end < frames.count {
                let step = end == start ? 1 : frames[end].sequence - frames[end - 1].sequence
                size += step * LogBlock.numberSize + frames[end].bytes.count
                guard end == start || (size <= capacity && step <= Self.maximumGap) else { break }
                bytesLeft -= LogBlock.numberSize + frames[end].bytes.count
                end += 1
            }
            try put(
                LogBlock.encode(frames[start..<end]), for: zone.keys.block(startingAt: frames[start].sequence), in: .log
            )
            start = end
        }
    }
}
