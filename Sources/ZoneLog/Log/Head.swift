import ZoneLogBytes
import ZoneLogStorage

/// A record's latest event.
struct Head {
    let sequence: Int
    let isDeletion: Bool
    /// See `Lineage.marker`.
    let marker: Int?

    /// Where a scan of the feed first meets the record.
    var firstFeedPosition: Int { marker ?? sequence }
}

extension Transaction {
    func head(named name: ByteView, in zone: ZoneState) throws -> Head? {
        guard let row = try value(for: zone.keys.head(name), in: .heads) else { return nil }
        var reader = ByteReader(row)
        let packed = try reader.varint()
        return Head(
            sequence: packed >> 1, isDeletion: packed & 1 == 1, marker: reader.isAtEnd ? nil : try reader.varint())
    }
}

extension WriteTransaction {
    func setHead(_ head: Head, named name: ByteView, in zone: ZoneState) throws {
        var writer = ByteString()
        writer.varint(head.sequence << 1 | (head.isDeletion ? 1 : 0))
        if let marker = head.marker { writer.varint(marker) }
        try put(writer, for: zone.keys.head(name), in: .heads)
    }
}
