import Foundation
@_exported import ZoneLog
import ZoneLogBytes
@_exported import ZoneLogClient
import ZoneLogFiles
import ZoneLogStorage

extension Replica {
    /// Opens the replica in `directory`, or creates one if that is missing or empty. It makes no request.
    ///
    /// One in format 1 is migrated first, with its unsent and rejected edits. That blocks, and is safe against a kill.
    /// - Throws: `incompatibleStore` if the directory holds anything else, or another user's replica.
    public convenience init(at directory: URL, transport: any ReplicaTransport, options: Options = Options()) throws {
        try self.init(at: directory, transport: transport, options: options, migration: FirstFormat.read)
    }
}

/// A replica on LMDB. `docs/storage-format.md` describes it.
enum FirstFormat {
    private static let tables: [Table] = [
        "settings", "zones", "records", "outbox", "edited", "rejections", "uploaded", "zoneDeletions",
    ].enumerated().map { Table(index: $0, name: $1) }

    static func read(_ path: String, _ body: (FirstFormatImport.Rows) throws -> Void) throws {
        do { try open(path, body) } catch { throw ZoneLogError.translating(error) }
    }

    private static func open(_ path: String, _ body: (FirstFormatImport.Rows) throws -> Void) throws {
        let layout = Layout(
            kind: "ZoneLogReplica", version: 1, tables: tables,
            movingAdvice: {
                "An export moves a store, but not a replica. Open it once from a build with LMDB \($0), or sync it from one until no edit is "
                    + "pending, and then start a new replica in an empty directory."
            })
        let environment = try Environment(path: path, layout: layout, mapSize: 1 << 20, createsIfMissing: false)
        defer { environment.close() }
        try environment.read { transaction in
            try body(
                FirstFormatImport.Rows { name, body in
                    for table in tables where table.name == name {
                        try transaction.scan(table) { row in
                            try body(row.key, row.value)
                            return true
                        }
                    }
                } copy: {
                    try copy($0, from: BlobDirectory(inStore: path), to: $1)
                })
        }
    }

    /// One that is damaged is left behind, so that only its own edit is rejected.
    private static func copy(_ asset: Asset, from blobs: BlobDirectory, to path: String) throws {
        guard blobs.contains(asset.id) else { return }
        let (reader, file) = (
            try blobs.read(asset.id, size: asset.size, checksum: asset.checksum), try FileAccess(appendingTo: path)
        )
        do { while let chunk = try reader.next() { try file.write(chunk) } } catch let error as StorageError
            where error.kind == .damaged
        {
            unlink(path)
            return
        }
        try FileAccess.sync(path)
    }
}
