import ZoneLogBytes

/// A put or deletion in a buffered table. It is encoded as a table's index, a counted key, and a counted value after a
/// byte that says whether there is one.
struct Edit {
    let encoded: ByteView
    let table: Int
    let key: ByteView
    /// Nil for a deletion.
    let value: ByteView?

    @inline(__always) init(from reader: inout ByteReader) throws(MalformedBytes) {
        let start = reader.rest
        table = Int(try reader.byte())
        key = try reader.counted()
        value = try reader.byte() == 0 ? nil : try reader.counted()
        encoded = try start.slice(from: 0, count: start.count - reader.rest.count)
    }

    static func encode(_ value: ByteView?, for key: ByteView, in table: Table, into writer: inout ByteString) {
        writer.byte(UInt8(truncatingIfNeeded: table.index))
        writer.counted(key)
        writer.byte(value == nil ? 0 : 1)
        if let value { writer.counted(value) }
    }
}

/// Edits in the order they were made, in memory, with a hash table to find those of one group of keys.
struct EditIndex {
    private struct Entry {
        let encoded: ByteView
        /// The entry before it with the same hash, or -1.
        let earlier: Int32
    }

    /// A hash and its latest entry, or -1 in a free slot. So a search for what is absent reads no entry.
    private typealias Slot = (hash: UInt32, latest: Int32)

    private var arena: ByteArena = ByteArena()
    private var entries: [Entry] = []
    /// Each entry's `lead`, apart from the rest so that going through them all is quick.
    private var leads: [UInt32] = []
    private var slots: [Slot] = Array(repeating: (0, -1), count: 16)
    private var usedSlots: Int = 0

    /// Random, so that nobody can choose names that collide.
    private static let seed: UInt64 = .random(in: 0...UInt64.max)

    var count: Int { entries.count }

    static func hash(of group: ByteView) -> UInt32 {
        UInt32(truncatingIfNeeded: XXH64.hash(group, seed: seed))
    }

    /// A table's index, and the first three bytes of a key.
    private static func lead(table: Int, key: ByteView) -> UInt32 {
        (0..<3).reduce(UInt32(truncatingIfNeeded: table)) { $0 << 8 | UInt32($1 < key.count ? key.buffer[$1] : 0) }
    }

    /// Those among a range of edits that are in a table, and whose keys have a prefix.
    func edits(_ numbers: Range<Int>, of table: Table, withPrefix prefix: ByteView) throws -> [Edit] {
        let (lead, shift) = (Self.lead(table: table.index, key: prefix), UInt32(8 * max(0, 3 - prefix.count)))
        var found: [Edit] = []
        for number in numbers where (leads[number] ^ lead) &>> shift == 0 {
            if case let edit = try self[number], edit.key.starts(with: prefix) { found.append(edit) }
        }
        return found
    }

    mutating func append(_ edit: Edit, hash: UInt32) {
        leads.append(Self.lead(table: edit.table, key: edit.key))
        let place = place(of: hash)
        entries.append(Entry(encoded: arena.copy(edit.encoded), earlier: slots[place].latest))
        if slots[place].latest < 0 { usedSlots += 1 }
        slots[place] = (hash, Int32(truncatingIfNeeded: entries.count - 1))
        guard 2 * usedSlots > slots.count else { return }
        for slot in exchange(&slots, with: Array(repeating: (0, -1), count: 4 * slots.count)) where slot.latest >= 0 {
            slots[self.place(of: slot.hash)] = slot
        }
    }

    subscript(number: Int) -> Edit {
        get throws(MalformedBytes) {
            var reader = ByteReader(entries[number].encoded)
            return try Edit(from: &reader)
        }
    }

    /// Among the first `limit` edits, the latest with this hash that `isWanted`.
    @inline(__always) func latest(hash: UInt32, limit: Int, where isWanted: (Edit) -> Bool) throws -> Edit? {
        var number = Int(slots[place(of: hash)].latest)
        while number >= 0 {
            if number < limit, case let edit = try self[number], isWanted(edit) { return edit }
            number = Int(entries[number].earlier)
        }
        return nil
    }

    /// The slot that has this hash, or the free one where it would go.
    private func place(of hash: UInt32) -> Int {
        var place = Int(hash) & (slots.count - 1)
        while slots[place].latest >= 0 && slots[place].hash != hash { place = (place + 1) & (slots.count - 1) }
        return place
    }

    func encoded(_ number: Int) -> ByteView { entries[number].encoded }
}
