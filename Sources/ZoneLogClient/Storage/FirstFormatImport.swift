import ZoneLogBytes
import ZoneLogModel

/// Fills a new file from the rows of a format 1 replica, which only `ZoneLogReplica` can read.
package struct FirstFormatImport {
    package struct Rows {
        package let forEach:
            (_ table: String, _ body: (_ key: ByteView, _ value: ByteView) throws -> Void) throws -> Void
        /// Writes an asset's bytes to a file, if the replica has them.
        package let copy: (Asset, _ file: String) throws -> Void

        package init(
            forEach: @escaping (String, (ByteView, ByteView) throws -> Void) throws -> Void,
            copy: @escaping (Asset, String) throws -> Void
        ) {
            (self.forEach, self.copy) = (forEach, copy)
        }
    }

    /// Opens the old files in a directory for as long as `body` runs.
    package typealias Source = (_ path: String, _ body: (Rows) throws -> Void) throws -> Void

    private let old: Rows
    private let transaction: WriteTransaction

    /// Until its last step, the directory is still the old replica, and another try starts afresh.
    static func run(_ source: Source?, in store: LocalStore, maximumSize: Int, beforeWrite: () throws -> Void) throws {
        guard let source else {
            throw ZoneLogError(
                .incompatibleStore,
                "\(store.directory.path) holds a replica in format 1, or a server's store, and ZoneLogClient reads neither. Open a replica once from a file that imports ZoneLogReplica, which migrates it with its unsent edits. If it has none, remove the directory."
            )
        }
        try source(store.directory.path) { old in
            try old.forEach("settings") {
                if $0.string == "user" { try WriteTransaction.require($1.string, toBe: store.user) }
            }
            let writer = Writer(
                try store.directory.openForWriting(maximumSize: maximumSize, replacingFirstFormat: true))
            try writer.write(in: store) { transaction, _ in
                try FirstFormatImport(old: old, transaction: transaction).copyEverything()
                try beforeWrite()
            }
        }
        try beforeWrite()
        try store.directory.removeFirstFormat()
        try beforeWrite()
    }

    private func copyEverything() throws {
        let sql = transaction.sql
        try old.forEach("settings") { try transaction.setSetting($0.string, to: $1.string) }
        try old.forEach("zones") { try sql.run("INSERT INTO zones VALUES (?, ?)", $0, $1) }
        try old.forEach("zoneDeletions") { try sql.run("INSERT INTO zone_deletions VALUES (?, ?)", $0, $1) }
        try forEachNumbered("rejections") { number, _, row in
            try sql.run("INSERT INTO rejections VALUES (?, ?)", number, row)
        }
        try forEachNumbered("uploaded") { try sql.run("INSERT INTO uploaded VALUES (?, ?, ?)", $0, $1, $2) }
        try forEachNumbered("records") { zone, _, row in
            var reader = ByteReader(row)
            let generation = try reader.varint()
            _ = try transaction.insert(reader.rest, in: zone, generation: generation)
        }
        try forEachNumbered("outbox") { zone, _, row in try transaction.save(Edit(row: row), inZoneNumbered: zone) }
        // That format kept no shares.
        for var zone in try transaction.zoneRows() {
            zone.needsFetch = zone.needsFetch || zone.isVisible
            try transaction.save(zone)
        }
        for asset in try transaction.assetsOfEdits() where Asset.isValid(id: asset.id) {
            try old.copy(asset, transaction.store.directory.stagedFolder + "/" + asset.id)
        }
    }

    /// For a table whose keys start with a number.
    private func forEachNumbered(
        _ table: String, _ body: (Int, _ restOfKey: ByteView, _ value: ByteView) throws -> Void
    ) throws {
        try old.forEach(table) { key, value in
            var reader = ByteReader(key)
            let number = try reader.ordered()
            try body(number, reader.rest, value)
        }
    }
}
