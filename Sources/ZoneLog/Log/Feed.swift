import ZoneLogBytes
import ZoneLogStorage

/// The feed marks the events that a change fetch stops at, with one bitmap for each reason to stop.
///
/// Rows without a set bit are not stored, so a scan costs what it finds and not the length of the log.
enum FeedPlane: UInt8 {
    /// Saves that are still their record's latest event.
    case live
    /// Deletions that are still their record's latest event.
    case deleted
    /// See `Head.marker`.
    case marker
    /// Deletions whose name was then taken by a record of another type. A fetch of only the old type still needs them.
    case retyped

    static var bitsPerRow: Int { 1_024 }
}

/// Collects one commit's changes to the feed, so that each row is written once.
struct FeedEdits {
    private struct RowID: Hashable {
        let plane: FeedPlane
        let row: Int
    }

    private let keys: ZoneKeys
    private let transaction: WriteTransaction
    private var rows: [RowID: [UInt8]] = [:]

    init(of zone: ZoneState, in transaction: WriteTransaction) {
        keys = zone.keys
        self.transaction = transaction
    }

    mutating func set(_ plane: FeedPlane, at sequence: Int, to isSet: Bool) throws {
        let (row, bit) = sequence.quotientAndRemainder(dividingBy: FeedPlane.bitsPerRow)
        let id = RowID(plane: plane, row: row)
        var bits = try rows.removeValue(forKey: id) ?? storedBits(id)
        if isSet { bits[bit / 8] |= 1 << (bit % 8) } else { bits[bit / 8] &= ~(1 << (bit % 8)) }
        rows[id] = bits
    }

    func write() throws {
        for (id, bits) in rows.sorted(by: { ($0.key.plane.rawValue, $0.key.row) < ($1.key.plane.rawValue, $1.key.row) })
        {
            let key = keys.feed(id.plane, row: id.row)
            if bits.allSatisfy({ $0 == 0 }) {
                try transaction.delete(key, in: .feed)
            } else {
                try transaction.put(bits, for: key, in: .feed)
            }
        }
    }

    private func storedBits(_ id: RowID) throws -> [UInt8] {
        let size = FeedPlane.bitsPerRow / 8
        let stored = try transaction.value(for: keys.feed(id.plane, row: id.row), in: .feed)
        return try stored?.slice(from: 0, count: size).array ?? [UInt8](repeating: 0, count: size)
    }
}

/// Steps through the set bits of one plane, in either direction.
struct FeedCursor {
    /// The sequence number it stands at, or nil at the end.
    private(set) var position: Int?

    private let cursor: Cursor
    private let prefix: [UInt8]
    private let isDescending: Bool
    private var bits: ByteView = .empty
    private var rowStart: Int = 0
    private var wordIndex: Int = 0
    /// The bits of the current word that are still to come.
    private var word: UInt64 = 0

    private static var wordsPerRow: Int { FeedPlane.bitsPerRow / 64 }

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
            word = try bits.integer(at: wordIndex * 8) & wanted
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
                word = try bits.integer(at: wordIndex * 8)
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
        word = try bits.integer(at: wordIndex * 8)
        return true
    }
}
