/// Sequence numbers, at a bit each where they are dense.
package struct EventSet: Sendable {
    struct Builder {
        fileprivate var words: [Int: UInt64] = [:]

        mutating func insert(_ sequence: Int) {
            words[sequence >> 6, default: 0] |= 1 << (sequence & 63)
        }

        mutating func remove(_ sequence: Int) {
            guard let word = words[sequence >> 6].map({ $0 & ~(1 << (sequence & 63)) }) else { return }
            words[sequence >> 6] = word == 0 ? nil : word
        }
    }

    private let words: [(key: Int, value: UInt64)]

    init(_ builder: Builder) {
        words = builder.words.sorted { $0.key < $1.key }
    }

    package func contains(_ sequence: Int) -> Bool {
        first(after: sequence - 1) == sequence
    }

    package func first(after sequence: Int) -> Int? {
        let start = sequence + 1
        for (key, word) in words[words.partitionPoint { $0.key >= start >> 6 }...] {
            let rest = key == start >> 6 ? word & (.max << (start & 63)) : word
            if rest != 0 { return key << 6 + rest.trailingZeroBitCount }
        }
        return nil
    }
}

extension RandomAccessCollection where Index == Int {
    /// The first index at which `isPast` holds, given that it holds at every later one.
    package func partitionPoint(_ isPast: (Element) throws -> Bool) rethrows -> Int {
        var (low, high) = (startIndex, endIndex)
        while low < high {
            let middle = low + (high - low) / 2
            if try isPast(self[middle]) { high = middle } else { low = middle + 1 }
        }
        return low
    }
}

extension ZoneReader {
    /// Each record's last event in a range, found in one pass through it.
    package func lastEvents(in sequences: Range<Int>, includingDeletions: Bool) throws -> EventSet {
        var last = EventSet.Builder()
        try forEachEvent(in: sequences) { event in
            if let previous = try event.previous() { last.remove(previous) }
            if includingDeletions || !event.isDeletion { last.insert(event.sequence) }
        }
        return EventSet(last)
    }

    /// Where the log's next blocks start. It reads only their keys.
    package func blockStarts(from start: Int, limit: Int) throws -> [Int] {
        var starts: [Int] = []
        try transaction.scan(.log, prefix: state.keys.prefix, from: state.keys.block(startingAt: start)) { row in
            starts.append(try row.key.ordered(at: state.keys.prefix.count))
            return starts.count < limit
        }
        return starts
    }

    /// What compaction keeps. It reads only the log.
    package func savesAtHorizon() throws -> EventSet {
        try lastEvents(in: 1..<state.horizon.sequence + 1, includingDeletions: false)
    }

    /// The saves that made up the zone at a point, worked out from whichever end of the log is nearer.
    package func saves(at point: Int) throws -> EventSet {
        guard state.head - point < point else { return try lastEvents(in: 1..<point + 1, includingDeletions: false) }
        var saves = EventSet.Builder()
        var live = try FeedCursor(.live, of: self, from: 0)
        while let sequence = live.position, sequence <= point {
            saves.insert(sequence)
            try live.advance()
        }
        try forEachEvent(in: point + 1..<state.head + 1) { event in
            // A later event that was not its record's birth replaced a save.
            let lineage = try event.context().lineage
            if let previous = lineage.previous, previous <= point, lineage.birth <= point { saves.insert(previous) }
        }
        return EventSet(saves)
    }
}
