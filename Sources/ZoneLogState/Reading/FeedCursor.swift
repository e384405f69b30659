import ZoneLogStorage

/// Steps through the set bits of one plane, in either direction.
package struct FeedCursor {
    /// The sequence number it stands at, or nil at the end.
    package private(set) var position: Int?

    private let cursor: Cursor
    private let prefix: ByteString
    private let isDescending: Bool
    private var bits: ByteView = .empty
    private var rowStart: Int = 0
    private var wordIndex: Int = 0
    /// The bits of the current word that are still to come.
    private var word: UInt64 = 0

    private static var wordsPerRow: Int { FeedPlane.bitsPerRow / 64 }

    /// A row ends after the last word that has a bit set.
    private var currentWord: UInt64 { wordIndex * 8 < bits.count ? (try? bits.integer(at: wordIndex * 8)) ?? 0 : 0 }

    /// Starts at the first set bit from `start` on, going the given way.
    package init(_ plane: FeedPlane, of zone: ZoneReader, from start: Int, descending: Bool = false) throws {
        cursor = try zone.transaction.cursor(over: .feed)
        prefix = zone.state.keys.feed(plane)
        isDescending = descending
        let (row, bit) = start.quotientAndRemainder(dividingBy: FeedPlane.bitsPerRow)
        let key = zone.state.keys.feed(plane, row: row)
        guard try load(descending ? cursor.seek(atOrBefore: key) : cursor.seek(atOrAfter: key)) else { return }
        if rowStart == start - bit {
            wordIndex = bit / 64
            let wanted: UInt64 = descending ? .max >> (63 - bit % 64) : .max << (bit % 64)
            word = currentWord & wanted
        }
        try advance()
    }

    @inline(__always) package mutating func advance() throws {
        guard try word != 0 || findWord() else {
            position = nil
            return
        }
        let bit = isDescending ? 63 &- word.leadingZeroBitCount : word.trailingZeroBitCount
        word &= ~(1 &<< UInt64(truncatingIfNeeded: bit))
        position = rowStart &+ wordIndex &* 64 &+ bit
    }

    private mutating func findWord() throws -> Bool {
        while word == 0 {
            wordIndex += isDescending ? -1 : 1
            if (0..<Self.wordsPerRow).contains(wordIndex) {
                word = currentWord
            } else if try !load(isDescending ? cursor.previous() : cursor.next()) {
                return false
            }
        }
        return true
    }

    private mutating func load(_ row: Cursor.Row?) throws -> Bool {
        guard let row, row.key.starts(with: prefix) else { return false }
        var key = ByteReader(try row.key.dropFirst(prefix.count))
        rowStart = try key.ordered() &* FeedPlane.bitsPerRow
        bits = row.value
        wordIndex = isDescending ? Self.wordsPerRow - 1 : 0
        word = currentWord
        return true
    }
}

/// Steps through the markers.
struct MarkerCursor {
    /// The sequence number it stands at, or nil at the end.
    private(set) var position: Int?
    private(set) var name: ByteView = .empty

    private let cursor: Cursor
    private let prefix: ByteString

    init(of zone: ZoneReader, from start: Int) throws {
        cursor = try zone.transaction.cursor(over: .feed)
        prefix = zone.state.keys.feed(.marker)
        try load(cursor.seek(atOrAfter: zone.state.keys.feed(.marker, row: start)))
    }

    mutating func advance() throws {
        try load(cursor.next())
    }

    private mutating func load(_ row: Cursor.Row?) throws {
        position = nil
        guard let row, row.key.starts(with: prefix) else { return }
        var key = ByteReader(try row.key.dropFirst(prefix.count))
        (position, name) = (try key.ordered(), row.value)
    }
}
