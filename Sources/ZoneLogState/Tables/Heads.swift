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

    /// Sets the heads of very many deletions. Going in order of name keeps the table's pages in the cache.
    /// - Returns: The heads that they replace, in the order of the events.
    func replace(with deletions: ArraySlice<PlannedEvent>, in zone: ZoneState) throws -> [PackedHead] {
        try transaction.bypassWriteBuffer()
        var order = deletions.enumerated().map { index, event in
            (
                start: UInt64(0), name: event.record.header.name, index: index,
                new: PackedHead(Head(sequence: event.sequence, isDeletion: true, marker: event.lineage?.marker))
            )
        }
        // Eight bytes after what all the names start with are enough to bring neighbours together.
        let first = order.first?.name.buffer ?? ByteView.empty.buffer
        let shared = order.reduce(first.count) { length, entry in
            (0..<length).first { $0 >= entry.name.count || entry.name.buffer[$0] != first[$0] } ?? length
        }
        for index in order.indices {
            let name = order[index].name.buffer
            order[index].start = (shared..<shared + 8).reduce(0) { $0 << 8 | UInt64($1 < name.count ? name[$1] : 0) }
        }
        order.sort { $0.start < $1.start }
        var replaced = Array(repeating: PackedHead(nil), count: deletions.count)
        for (place, entry) in order.enumerated() {
            if place + 8 < order.count { order[place + 8].name.prefetch() }
            replaced[entry.index] = PackedHead(
                try HeadTable(transaction: transaction).head(named: entry.name, in: zone))
            if let head = entry.new.head { try set(head, named: entry.name, in: zone) }
        }
        return replaced
    }

    func remove(named name: ByteView, in zone: ZoneState) throws {
        try transaction.delete(zone.keys.head(name), in: .heads)
    }
}
