import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// An index of one zone. It is built from the newest record back.
struct Index: Sendable {
    let number: Int
    let definition: IndexDefinition
    /// The `Folding.version` that its keys were made with.
    let folding: Int
    /// It has the entries of every live save after this one.
    var floor: Int

    /// Under another folding, its keys can be neither searched nor removed.
    var isCurrent: Bool { folding == Folding.version }
    var isReady: Bool { floor == 0 && isCurrent }
}

/// Something that a production schema would have to declare for a query.
struct IndexNeed: Hashable, Sendable {
    let type: String
    let field: String
    let option: Schema.IndexOptions

    static let prefix: ByteString = [1]
}

extension ZoneKeys {
    var catalog: ByteString { [0] + prefix }

    func entries(of index: Index) -> ByteString {
        var key = prefix
        key.ordered(index.number)
        return key
    }
}

extension Transaction {
    func indexes(of zone: ZoneKeys) throws -> [Index] {
        try value(for: zone.catalog, in: .catalog).map(Self.indexes(in:)) ?? []
    }

    static func indexes(in row: ByteView) throws -> [Index] {
        var (reader, indexes): (ByteReader, [Index]) = (ByteReader(row), [])
        while !reader.isAtEnd {
            indexes.append(
                try Index(
                    number: reader.varint(), definition: IndexDefinition(from: &reader), folding: reader.varint(),
                    floor: reader.varint()))
        }
        return indexes
    }

    /// Every zone that has indexes.
    func indexedZones() throws -> [(keys: ZoneKeys, indexes: [Index])] {
        var zones: [(ZoneKeys, [Index])] = []
        try cursor(over: .catalog).scan(prefix: [0]) { row in
            var key = ByteReader(try row.key.dropFirst(1))
            zones.append((ZoneKeys(zone: try key.ordered()), try Self.indexes(in: row.value)))
            return true
        }
        return zones
    }

    func recordedNeeds() throws -> [IndexNeed] {
        var needs: [IndexNeed] = []
        try cursor(over: .catalog).scan(prefix: IndexNeed.prefix) { row in
            var reader = ByteReader(row.value)
            needs.append(
                try IndexNeed(
                    type: reader.string(), field: reader.string(), option: Schema.IndexOptions(rawValue: reader.byte()))
            )
            return true
        }
        return needs
    }
}

extension WriteTransaction {
    func setIndexes(_ indexes: [Index], of zone: ZoneKeys) throws {
        var row = ByteString()
        for index in indexes {
            row.varint(index.number)
            index.definition.encode(into: &row)
            row.varint(index.folding)
            row.varint(index.floor)
        }
        try indexes.isEmpty ? delete(zone.catalog, in: .catalog) : put(row, for: zone.catalog, in: .catalog)
    }

    /// - Returns: The indexes that are left.
    @discardableResult
    func dropIndexes(of zone: ZoneKeys, where isUnwanted: (Index) -> Bool) throws -> [Index] {
        let all = try indexes(of: zone)
        guard all.contains(where: isUnwanted) else { return all }
        for index in all where isUnwanted(index) { try deleteAll(withPrefix: zone.entries(of: index), in: .entries) }
        let kept = all.filter { !isUnwanted($0) }
        try setIndexes(kept, of: zone)
        return kept
    }

    func record(_ need: IndexNeed) throws {
        var (row, key): (ByteString, ByteString) = ([], IndexNeed.prefix)
        row.string(need.type)
        row.string(need.field)
        row.byte(need.option.rawValue)
        // Two names would not fit in a key.
        key.fixed(XXH64.hash(row))
        if try value(for: key, in: .catalog) == nil { try put(row, for: key, in: .catalog) }
    }
}

/// Collects changes to a zone's indexes, to write them in order of key.
struct IndexEdits {
    private let zone: ZoneKeys
    private var arena: ByteArena = ByteArena()
    private var edits: [(key: ByteView, value: ByteView?)] = []

    init(of zone: ZoneKeys) {
        self.zone = zone
    }

    mutating func set(_ record: RecordHeader, at sequence: Int, in index: Index, to isPresent: Bool) throws {
        let prefix = zone.entries(of: index)
        try index.definition.forEachEntry(of: record, at: sequence) { key, value in
            edits.append(
                ((prefix + key).withView { arena.copy($0) }, isPresent ? value.withView { arena.copy($0) } : nil))
        }
    }

    /// Only the last edit of each key counts.
    mutating func write(to transaction: WriteTransaction) throws {
        edits.sort { $0.key.precedes($1.key) }
        for (index, edit) in edits.enumerated() where index + 1 == edits.count || !edits[index + 1].key.equals(edit.key)
        {
            try transaction.set(edit.value, for: edit.key, in: .entries)
        }
    }
}
