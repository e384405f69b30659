import ZoneLogStorage

/// Each record's latest event, by name.
struct HeadTable {
    let transaction: Transaction

    func head(named name: ByteView, in zone: ZoneState) throws -> Head? {
        guard let row = try transaction.value(for: zone.keys.head(name), in: .heads) else { return nil }
        var reader = ByteReader(row)
        let packed = try reader.varint()
        return Head(
            sequence: packed >> 1, isDeletion: packed & 1 == 1, marker: reader.isAtEnd ? nil : try reader.varint())
    }
}

struct HeadWriter {
    let transaction: WriteTransaction

    func set(_ head: Head, named name: ByteView, in zone: ZoneState) throws {
        var writer = ByteString()
        writer.varint(head.sequence << 1 | (head.isDeletion ? 1 : 0))
        if let marker = head.marker { writer.varint(marker) }
        try transaction.put(writer, for: zone.keys.head(name), in: .heads)
    }

    /// Sets the heads of very many deletions.
    /// - Returns: The heads that they replace, in the order of the events.
    func replace(with deletions: DeletionsByName, in zone: ZoneState) throws -> [PackedHead] {
        try transaction.bypassWriteBuffer()
        var replaced = Array(repeating: PackedHead(nil), count: deletions.count)
        try deletions.forEachHead { name, place, head in
            replaced[place] = PackedHead(try HeadTable(transaction: transaction).head(named: name, in: zone))
            try set(head, named: name, in: zone)
        }
        return replaced
    }

    func remove(named name: ByteView, in zone: ZoneState) throws {
        try transaction.delete(zone.keys.head(name), in: .heads)
    }
}
