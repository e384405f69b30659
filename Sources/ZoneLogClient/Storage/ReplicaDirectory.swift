import Foundation
import ZoneLogBytes
import ZoneLogFiles
import ZoneLogModel

/// A replica's files. One `Replica` has them at a time, since two that synced at once would apply pages out of order.
package final class ReplicaDirectory: Sendable {
    package let path: String
    private let lock: Locked<Int32?>

    /// "ZLRe"
    private static var applicationID: Int { 0x5A4C_5265 }
    private static var format: Int { 2 }
    static var dataName: String { "replica.sqlite" }

    /// `docs/storage-format.md` describes the rows.
    private static var tables: String {
        """
        CREATE TABLE settings (name BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
        CREATE TABLE zones (id BLOB PRIMARY KEY, row BLOB NOT NULL) WITHOUT ROWID;
        CREATE TABLE records (
            number INTEGER PRIMARY KEY, zone INTEGER NOT NULL, name BLOB NOT NULL, generation INTEGER NOT NULL,
            record BLOB NOT NULL, UNIQUE (zone, name));
        CREATE TABLE outbox (
            number INTEGER PRIMARY KEY, zone INTEGER NOT NULL, name BLOB NOT NULL, type BLOB NOT NULL,
            kind INTEGER NOT NULL, edit BLOB NOT NULL);
        CREATE INDEX outbox_by_zone ON outbox (zone);
        CREATE INDEX outbox_by_record ON outbox (zone, name);
        CREATE INDEX outbox_by_type ON outbox (zone, type);
        CREATE INDEX outbox_by_kind ON outbox (zone, kind);
        CREATE TABLE rejections (number INTEGER PRIMARY KEY, row BLOB NOT NULL);
        CREATE TABLE uploaded (zone INTEGER, own BLOB, servers BLOB NOT NULL, PRIMARY KEY (zone, own)) WITHOUT ROWID;
        CREATE TABLE zone_deletions (id BLOB PRIMARY KEY, token BLOB NOT NULL) WITHOUT ROWID;
        CREATE TABLE shares (zone INTEGER, name BLOB, share BLOB NOT NULL, PRIMARY KEY (zone, name));
        CREATE TABLE fields (type BLOB, key BLOB, is_list INTEGER NOT NULL, PRIMARY KEY (type, key)) WITHOUT ROWID;
        CREATE TABLE indexes (number INTEGER PRIMARY KEY, definition BLOB NOT NULL, built_to INTEGER NOT NULL);
        CREATE TABLE entries (zone INTEGER, number INTEGER, key BLOB, record INTEGER NOT NULL, PRIMARY KEY (zone, number, key)) WITHOUT ROWID;
        PRAGMA application_id = \(applicationID); PRAGMA user_version = \(format);
        """
    }

    init(_ url: URL) throws {
        path = try url.filePath()
        do {
            try FileManager.default.createDirectory(
                atPath: path, withIntermediateDirectories: true, attributes: [.posixPermissions: 0o700])
        } catch {
            throw ZoneLogError(.storageFailure, "Could not make the directory \(path) (\(error.localizedDescription)).")
        }
        let descriptor = open(path, O_RDONLY | O_CLOEXEC)
        guard descriptor >= 0 else { throw Self.failure(to: "open", path) }
        guard flock(descriptor, LOCK_EX | LOCK_NB) == 0 else {
            Foundation.close(descriptor)
            throw ZoneLogError(.serviceUnavailable, "Another replica has \(path) open. Close that first, or share it.")
        }
        lock = Locked(descriptor)
    }

    deinit {
        close()
    }

    func close() {
        guard let descriptor = lock.withLock({ $0.take() }) else { return }
        // A child process may have a copy of the descriptor for a moment.
        flock(descriptor, LOCK_UN)
        Foundation.close(descriptor)
    }

    var dataFile: String { path + "/" + Self.dataName }
    package var stagedFolder: String { path + "/staged" }
    var cacheFolder: String { path + "/cache" }

    /// While it has that format's file, nothing else in it counts.
    var hasFirstFormat: Bool { FileManager.default.fileExists(atPath: path + "/data.mdb") }

    /// Opens the connection that writes, and makes the file if the directory is empty.
    func openForWriting(maximumSize: Int, replacingFirstFormat: Bool = false) throws -> Connection {
        let names = try Self.names(in: path).filter { !$0.hasPrefix(".") }
        if replacingFirstFormat {
            for name in names where name.hasPrefix(Self.dataName) || name == "staged" {
                try Self.remove(path + "/" + name)
            }
        } else if !names.isEmpty && !names.contains(Self.dataName) {
            throw ZoneLogError(.incompatibleStore, "\(path) holds other files. Give a replica a directory of its own.")
        }
        // SQLite would let everyone read it.
        if !names.contains(Self.dataName) || replacingFirstFormat {
            Foundation.close(open(dataFile, O_WRONLY | O_CREAT | O_CLOEXEC, 0o600))
        }
        let connection = try Connection(path: dataFile)
        let found = try connection.first(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        ) { (id: $0.number(0), format: $0.number(1), isEmpty: $0.number(2) == 0) }
        guard let found, found.isEmpty || (found.id, found.format) == (Self.applicationID, Self.format) else {
            throw ZoneLogError(
                .incompatibleStore,
                found?.id == Self.applicationID
                    ? "\(path) has replica format \(found?.format ?? 0), and this version reads format \(Self.format). Upgrade ZoneLog."
                    : "\(dataFile) is not a replica's file.")
        }
        try connection.execute(
            """
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
            PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4096; PRAGMA max_page_count = \(min(maximumSize / 4_096, Int(Int32.max)));
            """)
        if found.isEmpty { try connection.transaction(writing: true) { try connection.execute(Self.tables) } }
        for folder in [stagedFolder, cacheFolder] where mkdir(folder, 0o700) != 0 && errno != EEXIST {
            throw Self.failure(to: "make", folder)
        }
        if found.isEmpty { try FileAccess.sync(path) }
        return connection
    }

    /// Removing the old data file is what completes a migration, so all the new files are on disk first.
    func removeFirstFormat() throws {
        if hasFirstFormat {
            for folder in [stagedFolder, path] { try FileAccess.sync(folder) }
            try Self.remove(path + "/data.mdb")
            try FileAccess.sync(path)
        }
        for name in try Self.names(in: path) where ["lock.mdb", "assets", "upload"].contains(name) {
            try Self.remove(path + "/" + name)
        }
    }

    static func names(in folder: String) throws -> [String] {
        do { return try FileManager.default.contentsOfDirectory(atPath: folder) } catch {
            throw failure(to: "list", folder, error)
        }
    }

    private static func remove(_ path: String) throws {
        do { try FileManager.default.removeItem(atPath: path) } catch { throw failure(to: "remove", path, error) }
    }

    package static func failure(to verb: String, _ path: String, _ cause: (any Error)? = nil) -> ZoneLogError {
        let isFull = cause.map { ($0 as? CocoaError)?.code == .fileWriteOutOfSpace } ?? (errno == ENOSPC)
        return ZoneLogError(
            isFull ? .storeFull : .storageFailure,
            "Could not \(verb) \(path) (\(cause?.localizedDescription ?? String(cString: strerror(errno)))).")
    }
}
