import ZoneLogStorage

/// The feed marks the events that a change fetch stops at, with one bitmap for each reason to stop.
///
/// Rows without a set bit are not stored, so a scan costs what it finds and not the length of the log.
package enum FeedPlane: UInt8, CaseIterable {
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

    /// Where markers come and go, in order. Each that comes has its record's name.
    private var markers: [(sequence: Int, name: ByteString?)] = []

    init(eventCount: Int) {
        edits.reserveCapacity(2 * eventCount + 1)
    }

    mutating func set(_ plane: FeedPlane, at sequence: Int, to isSet: Bool) {
        edits.append((plane, sequence, isSet))
    }

    mutating func setMarker(at sequence: Int, to name: ByteView?) {
        markers.append((sequence, name.map(ByteString.init)))
    }

    mutating func write(for zone: ZoneState, in transaction: WriteTransaction) throws {
        for (sequence, name) in markers {
            try transaction.set(name, for: zone.keys.feed(.marker, row: sequence), in: .feed)
        }
        // Apart from each other, a large commit's planes are mostly in order already.
        if edits.count > 1_000 { edits = edits.filter { $0.plane == .live } + edits.filter { $0.plane != .live } }
        edits.sort { ($0.plane.rawValue, $0.sequence) < ($1.plane.rawValue, $1.sequence) }
        var (rest, bits) = (edits[...], ByteString())
        while let first = rest.first {
            let row = first.sequence / FeedPlane.bitsPerRow
            let key = zone.keys.feed(first.plane, row: row)
            bits.removeAll()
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
