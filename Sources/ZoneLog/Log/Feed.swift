import ZoneLogBytes
import ZoneLogStorage

/// The feed marks the events that a change fetch stops at, with one bitmap for each reason to stop.
///
/// Rows without a set bit are not stored, so a scan costs what it finds and not the length of the log.
enum FeedPlane: UInt8, CaseIterable {
    /// Saves that are still their record's latest event.
    case live
    /// Deletions that are still their record's latest event.
    case deleted
    /// See `Lineage.marker`. These are few, so each is a row that holds its record's name, and not a bit.
    case marker
    /// Deletions whose name was then taken by a record of another type. A fetch of only the old type still needs them.
    case retyped

    static var bitsPerRow: Int { 1_024 }
}

/// Collects one commit's changes to the feed, so that each row is written once.
struct FeedEdits {
    private var edits: [(plane: FeedPlane, sequence: Int, isSet: Bool)] = []

    init(eventCount: Int) {
        edits.reserveCapacity(2 * eventCount + 1)
    }

    mutating func set(_ plane: FeedPlane, at sequence: Int, to isSet: Bool) {
        edits.append((plane, sequence, isSet))
    }

    mutating func write(for zone: ZoneState, in transaction: WriteTransaction) throws {
        edits.sort { ($0.plane.rawValue, $0.sequence) < ($1.plane.rawValue, $1.sequence) }
        var rest = edits[...]
        while let first = rest.first {
            let row = first.sequence / FeedPlane.bitsPerRow
            let key = zone.keys.feed(first.plane, row: row)
            var bits = ByteString(capacity: FeedPlane.bitsPerRow / 8)
            bits.append(try transaction.value(for: key, in: .feed) ?? .empty)
            while let edit = rest.first, edit.plane == first.plane, edit.sequence / FeedPlane.bitsPerRow == row {
                let (index, bit) = (edit.sequence % FeedPlane.bitsPerRow).quotientAndRemainder(dividingBy: 64)
                while bits.count <= index * 8 { bits.fixed(UInt64(0)) }
                let word = try bits.withView { try $0.integer(at: index * 8, as: UInt64.self) }
                bits.overwrite(at: index * 8, with: edit.isSet ? word | 1 << bit : word & ~(1 << bit))
                rest.removeFirst()
            }
            while bits.count > 0, try bits.withView({ try $0.integer(at: $0.count - 8, as: UInt64.self) }) == 0 {
                bits.removeLast(8)
            }
            try bits.count == 0 ? transaction.delete(key, in: .feed) : transaction.put(bits, for: key, in: .feed)
        }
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

/// Steps through the set bits of one plane, in either direction.
struct FeedCursor {
    /// The sequence number it stands at, or nil at the end.
    private(set) var position: Int?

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
    private var currentWord: UInt64 { (try? bits.integer(at: wordIndex * 8)) ?? 0 }

    /// Starts at the first set bit from `start` on, going the given way.
    init(_ plane: FeedPlane, of zone: ZoneReader, from start: Int, descending: Bool = false) throws {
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

    @inline(__always) mutating func advance() throws {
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
