import ZoneLogBytes

/// A put or deletion in a buffered table. It is encoded as a table's index, a counted key, and a counted value after a
/// byte that says whether there is one.
struct Edit {
    let encoded: ByteView
    let table: Int
    let key: ByteView
    /// Nil for a deletion.
    let value: ByteView?

    init(from reader: inout ByteReader) throws(MalformedBytes) {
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
        let hash: UInt32
        /// The entry before it in its bucket, or -1.
        var earlier: Int32
    }

    private var arena: ByteArena = ByteArena()
    private var entries: [Entry] = []
    /// The latest entry in each.
    private var buckets: [Int32] = []

    /// Random, so that nobody can choose names that collide.
    private static let seed: UInt64 = .random(in: 0...UInt64.max)

    var count: Int { entries.count }

    static func hash(of group: ByteView) -> UInt32 {
        UInt32(truncatingIfNeeded: XXH64.hash(group, seed: seed))
    }

    mutating func append(_ encoded: ByteView, hash: UInt32) {
        entries.append(Entry(encoded: arena.copy(encoded), hash: hash, earlier: -1))
        guard entries.count > buckets.count else { return chain(entries.count - 1) }
        buckets = Array(repeating: -1, count: max(16, 4 * buckets.count))
        for number in entries.indices { chain(number) }
    }

    subscript(number: Int) -> Edit {
        get throws(MalformedBytes) {
            var reader = ByteReader(entries[number].encoded)
            return try Edit(from: &reader)
        }
    }

    /// Among the first `limit` edits, the latest with this hash that `isWanted`.
    @inline(__always) func latest(hash: UInt32, limit: Int, where isWanted: (Edit) -> Bool) throws -> Edit? {
        var number = buckets.isEmpty ? -1 : Int(buckets[Int(hash) & (buckets.count - 1)])
        while number >= 0 {
            if number < limit && entries[number].hash == hash, case let edit = try self[number], isWanted(edit) {
                return edit
            }
            number = Int(entries[number].earlier)
        }
        return nil
    }

    private mutating func chain(_ number: Int) {
        let bucket = Int(entries[number].hash) & (buckets.count - 1)
        entries[number].earlier = buckets[bucket]
        buckets[bucket] = Int32(truncatingIfNeeded: number)
    }
}
