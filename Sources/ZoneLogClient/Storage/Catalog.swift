import ZoneLogBytes
import ZoneLogModel

/// The indexes that queries have asked for. Each covers every zone, and is kept up to date from the moment that it is listed.
final class Catalog: Sendable {
    struct Index {
        let number: Int
        let definition: IndexDefinition
        /// Records up to this number have their entries.
        var builtTo: Int

        var isReady: Bool { builtTo == .max }
    }

    /// Each costs every write. An app has a fixed set of queries, so only old versions' can fill it.
    private static var limit: Int { 64 }
    private static var recordsInStep: Int { 2_000 }

    private let state: Locked<(indexes: [Index], wanted: Set<IndexDefinition>)> = Locked(([], []))

    var all: [Index] { state.withLock(\.indexes) }

    /// A full catalog starts again. Only now is it sure that no read is using it.
    func load(in transaction: WriteTransaction) throws {
        let indexes = try transaction.sql.rows("SELECT * FROM indexes") {
            try Index(number: $0.number(0), definition: IndexDefinition(decoding: $0.bytes(1)), builtTo: $0.number(2))
        }
        guard indexes.count < Self.limit else {
            return try transaction.sql.execute("DELETE FROM indexes; DELETE FROM entries")
        }
        state.withLock { $0.indexes = indexes }
    }

    /// Starts building it, unless that is under way.
    func request(_ definition: IndexDefinition, in store: LocalStore) {
        guard state.withLock({ $0.indexes.count < Self.limit && $0.wanted.insert(definition).inserted }) else { return }
        Task { [weak store] in
            while let store, (try? await build(oneStepOf: definition, in: store)) == true {}
            state.withLock { _ = $0.wanted.remove(definition) }
        }
    }

    /// - Returns: Whether there is more to do.
    func build(oneStepOf definition: IndexDefinition, in store: LocalStore) async throws -> Bool {
        try await store.write(isDurable: false) { [state] transaction, _ in
            let sql = transaction.sql
            var index =
                transaction.indexes.first { $0.definition == definition }
                ?? Index(number: transaction.indexes.count, definition: definition, builtTo: 0)
            guard !index.isReady, index.number < Self.limit else { return false }
            let rows = try sql.rows(
                "SELECT number, zone, record FROM records WHERE number > ? ORDER BY number LIMIT ?", index.builtTo,
                Self.recordsInStep
            ) {
                (number: $0.number(0), zone: $0.number(1), record: ByteSlice(copying: $0.bytes(2)))
            }
            for row in rows {
                try transaction.replaceEntries(
                    of: nil, with: RecordHeader(row.record.view), numbered: row.number, in: row.zone, indexes: [index])
            }
            index.builtTo = rows.count < Self.recordsInStep ? .max : rows[rows.count - 1].number
            var encoded = ByteString()
            definition.encode(into: &encoded)
            try sql.run("REPLACE INTO indexes VALUES (?, ?, ?)", index.number, encoded, index.builtTo)
            transaction.afterCommit.append { [index] in
                state.withLock { $0.indexes = $0.indexes.filter { $0.number != index.number } + [index] }
            }
            return !index.isReady
        }
    }
}

extension WriteTransaction {
    func replaceEntries(
        of old: RecordHeader?, with new: RecordHeader?, numbered record: Int, in zone: Int, indexes: [Catalog.Index]
    ) throws {
        for index in indexes {
            var stale: Set<ByteString> = []
            try old.map { try index.definition.forEachEntry(of: $0, at: record) { key, _ in stale.insert(key) } }
            try new.map {
                try index.definition.forEachEntry(of: $0, at: record) { key, _ in
                    // One that is being built may lack the old entries.
                    guard stale.isEmpty || stale.remove(key) == nil || !index.isReady else { return }
                    try sql.run("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", zone, index.number, key, record)
                }
            }
            for key in stale {
                try sql.run("DELETE FROM entries WHERE zone = ? AND number = ? AND key = ?", zone, index.number, key)
            }
        }
    }
}
