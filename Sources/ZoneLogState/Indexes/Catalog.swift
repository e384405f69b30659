import ZoneLogStorage

/// Tells one index in this copy of the store from the others that it has now.
package struct IndexID: Hashable, Sendable {
    let zone: Int
    let number: Int
}

/// An index of one zone. It is built from the newest record back.
struct Index: Sendable {
    var number: Int
    let definition: IndexDefinition
    /// The `Folding.version` that its keys were made with.
    let folding: Int
    /// It has the entries of every live save after this one.
    var floor: Int

    /// Under another folding, its keys can be neither searched nor removed.
    var isCurrent: Bool {
        if case .words = definition.kind { return folding == Folding.version }
        return folding == Folding.version || folding == Folding.versionWithOtherWords
    }

    var isReady: Bool { floor == 0 && isCurrent }
}

/// A zone's indexes, lent by a transaction. Their definitions stay encoded, since a query wants few of them.
struct Catalog {
    private var entries: [(number: Int, definition: ByteView, folding: Int, floor: Int)] = []

    init(_ row: ByteView) throws {
        var reader = ByteReader(row)
        while !reader.isAtEnd {
            try entries.append(
                (reader.varint(), IndexDefinition.encoded(in: &reader), reader.varint(), reader.varint()))
        }
    }

    /// Each index slows its zone's writes, so past this many, a new one has to take another's place.
    static var slots: Int { 64 }

    var isFull: Bool { entries.count >= Self.slots }

    func index(_ definition: IndexDefinition) -> Index? {
        var encoded = ByteString()
        definition.encode(into: &encoded)
        return encoded.withView { wanted in entries.first { $0.definition.equals(wanted) } }.map {
            Index(number: $0.number, definition: definition, folding: $0.folding, floor: $0.floor)
        }
    }

    func indexes() throws -> [Index] {
        try entries.map {
            Index(
                number: $0.number, definition: try IndexDefinition(decoding: $0.definition), folding: $0.folding,
                floor: $0.floor)
        }
    }
}

extension ZoneKeys {
    var catalog: ByteString { [0] + prefix }

    func entries(of index: Index) -> ByteString {
        var key = prefix
        key.ordered(index.number)
        return key
    }
}

/// Which indexes each zone has in this copy of the store.
package struct IndexTable {
    let transaction: Transaction

    func catalog(of zone: ZoneKeys) throws -> Catalog {
        try Catalog(transaction.value(for: zone.catalog, in: .catalog) ?? .empty)
    }

    func indexes(of zone: ZoneKeys) throws -> [Index] {
        try catalog(of: zone).indexes()
    }

    /// Every zone that has indexes.
    func indexedZones() throws -> [(keys: ZoneKeys, indexes: [Index])] {
        try transaction.rows(of: .catalog, prefix: [0]) { row in
            (ZoneKeys(zone: try row.key.ordered(at: 1)), try Catalog(row.value).indexes())
        }
    }
}

struct IndexWriter {
    let transaction: WriteTransaction

    func set(_ indexes: [Index], of zone: ZoneKeys) throws {
        var row = ByteString()
        for index in indexes {
            row.varint(index.number)
            index.definition.encode(into: &row)
            row.varint(index.folding)
            row.varint(index.floor)
        }
        try transaction.set(indexes.isEmpty ? nil : row, for: zone.catalog, in: .catalog)
    }

    /// - Returns: The indexes that are left.
    @discardableResult
    func drop(of zone: ZoneKeys, where isUnwanted: (Index) -> Bool) throws -> [Index] {
        let all = try IndexTable(transaction: transaction).indexes(of: zone)
        guard all.contains(where: isUnwanted) else { return all }
        for index in all where isUnwanted(index) {
            try DebrisWriter(transaction: transaction).discard(zone.entries(of: index), in: .entries)
        }
        let kept = all.filter { !isUnwanted($0) }
        try set(kept, of: zone)
        return kept
    }
}
