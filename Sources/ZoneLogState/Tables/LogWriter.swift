import ZoneLogStorage

/// Lays events out in the blocks of a zone's log.
struct LogWriter {
    let transaction: WriteTransaction

    private static var maximumBlockPages: Int { 16 }
    /// A longer run of numbers without events ends a block.
    private static var maximumGap: Int { 16 }
    /// Adding up the loose blocks reads cold pages, so small commits do it only once in this many events.
    private static var countingStride: Int { 8 }

    /// A block up to this size is loose: it lies in a leaf page among others, so a small commit dirties one page.
    private var looseSize: Int { transaction.pageSize / 4 }
    /// Once the loose blocks at a log's end add up to this, they are packed.
    private var packingSize: Int { 4 * transaction.pageSize }

    /// Adds events after the zone's head.
    func append(_ frames: [LogBlock.Frame], of zone: ZoneState) throws {
        guard let first = frames.first, let last = frames.last else { return }
        let newSize = frames.reduce(0) { $0 + $1.bytes.count }
        let rows = try transaction.cursor(over: .log)
        // A damaged block is left as it is, so that it cannot take new events with it.
        func looseBlock(_ row: Cursor.Row?, before sequence: Int) -> LogBlock? {
            guard let block = try? LogBlock(row, zone: zone.number), block.byteCount <= looseSize else { return nil }
            return block.isSound(before: sequence) && sequence - block.sequences.upperBound < Self.maximumGap
                ? block : nil
        }
        var block = looseBlock(
            try rows.seek(atOrBefore: zone.keys.block(startingAt: zone.head)), before: first.sequence)
        if let block {
            let growth = newSize + (last.sequence + 1 - block.sequences.upperBound) * LogBlock.numberSize
            if block.byteCount + growth <= looseSize {
                let key = zone.keys.block(startingAt: block.sequences.lowerBound)
                return try transaction.put(LogBlock.encode(frames[...], after: block), for: key, in: .log)
            }
            let isCountDue = block.sequences.lowerBound / Self.countingStride != (zone.head + 1) / Self.countingStride
            guard isCountDue || newSize > looseSize else { return try putBlocks(of: frames, in: zone) }
        }
        var loose: [LogBlock] = []
        while let found = block, loose.count < 256 {
            loose.append(found)
            block = looseBlock(try rows.previous(), before: found.sequences.lowerBound)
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
        for block in blocks {
            try transaction.delete(zone.keys.block(startingAt: block.sequences.lowerBound), in: .log)
        }
        try putBlocks(of: copies + new, in: zone)
        withExtendedLifetime(arena) {}
    }

    /// For a zone whose whole log goes. It reads no block, since one may be damaged.
    func removeBlocks(through sequence: Int, of zone: ZoneState) throws {
        let rows = try transaction.cursor(over: .log)
        while let key = try rows.seek(atOrAfter: zone.keys.prefix).map({ ByteString($0.key) }),
            key <= zone.keys.block(startingAt: sequence)
        {
            try transaction.delete(key, in: .log)
        }
    }

    /// Cuts events into blocks that fill whole pages, and leaves what is left over loose.
    private func putBlocks(of frames: [LogBlock.Frame], in zone: ZoneState) throws {
        var bytesLeft = frames.reduce(0) { $0 + LogBlock.numberSize + $1.bytes.count }
        var start = 0
        while start < frames.count {
            let pages = min(bytesLeft / transaction.pageSize, Self.maximumBlockPages)
            let capacity = pages == 0 ? looseSize : pages * transaction.pageSize - LMDBFormat.current.pageHeaderSize
            var (end, size) = (start, LogBlock.numberSize)
            while end < frames.count {
                let step = end == start ? 1 : frames[end].sequence - frames[end - 1].sequence
                size += step * LogBlock.numberSize + frames[end].bytes.count
                guard end == start || (size <= capacity && step <= Self.maximumGap) else { break }
                bytesLeft -= LogBlock.numberSize + frames[end].bytes.count
                end += 1
            }
            try transaction.put(
                LogBlock.encode(frames[start..<end]), for: zone.keys.block(startingAt: frames[start].sequence), in: .log
            )
            start = end
        }
    }
}
