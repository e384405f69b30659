import Foundation
import ZoneLogBytes
import ZoneLogFiles
import ZoneLogModel

/// What a replica's files hold, for a bug report. It reads a copy of them, so they stay as they are.
public struct ReplicaReport: Sendable {
    /// How far the device had got with one zone.
    public struct ZoneState: Sendable {
        /// It may be one that is shared with the user.
        public let id: ZoneID
        /// `present`, `toCreate`, `resyncing`, `heardOf` if it has yet to be fetched, or `absent` if the server lacked it.
        public let standing: String
        /// Nil before its first fetch.
        public let token: ChangeToken?
        /// The server's records that it has, without its own edits.
        public let recordCount: Int
        /// Whether it should have every record as of its token, with no fetch or backfill under way.
        public let isWhole: Bool
    }

    /// A save or deletion that the device had not yet seen come back from the server.
    public struct PendingEdit: Sendable {
        /// Rises in the order that edits were made.
        public let id: Int
        /// The zone that it is for.
        public let zoneID: ZoneID
        /// Set for a deletion too.
        public let recordID: Record.ID
        /// What the app saved, with its edits in `changedKeys`. Nil for a deletion.
        public let record: Record?
        /// `queued`, `inFlight` if its answer had not come, or `acknowledged`.
        public let stage: String
    }

    /// Whose replica it is.
    public let user: String
    /// Those of the private and the shared database, where it has them.
    public let databaseTokens: [DatabaseScope: ChangeToken]
    /// Every zone that it knows of.
    public let zones: [ZoneState]
    /// Oldest first.
    public let pendingEdits: [PendingEdit]
    /// Those that the app had not dismissed, oldest first.
    public let rejectedEdits: [Replica.RejectedEdit]
    /// The zones that the app has deleted, and the server has yet to.
    public let pendingZoneDeletions: [ZoneID]

    private let store: LocalStore
    private let copy: TemporaryFolder

    package init(at url: URL, migration: @escaping FirstFormatImport.Source) throws {
        let path = try url.filePath()
        copy = try Self.copy(URL(fileURLWithPath: path))
        do {
            user = try Self.user(in: copy.url.path, migration: migration)
            store = try LocalStore(at: copy.url, user: user, options: Replica.Options(), migration: migration)
        } catch var error as ZoneLogError {
            error.message = error.message.replacingOccurrences(of: copy.url.path, with: path)
            throw error
        }
        (databaseTokens, zones, pendingEdits, rejectedEdits, pendingZoneDeletions) = try store.read { transaction in
            let rows = try transaction.zoneRows()
            let edits = try rows.flatMap { zone in try transaction.edits(in: zone).map { PendingEdit($0, in: zone.id) }
            }
            return try (
                [.private: transaction.token(of: .private), .shared: transaction.token(of: .shared)].compactMapValues(
                    \.self),
                rows.map { try ZoneState($0, in: transaction) }, edits.sorted { $0.id < $1.id },
                transaction.rejections().map(Replica.RejectedEdit.init), transaction.zoneDeletions().map(\.0)
            )
        }
    }

    /// The server's version as the device has it.
    package func record(_ id: Record.ID, in zone: ZoneID) throws -> Record? {
        try store.read { transaction in
            try transaction.zoneRow(zone).flatMap { try transaction.serverRecord(id, in: $0) }
        }
    }

    package func forEachRecord(in zone: ZoneID, _ body: (Record) throws -> Void) throws {
        try store.read { transaction in
            guard let row = try transaction.zoneRow(zone) else { return }
            try transaction.forEachServerRecord(in: row) { bytes, _ in try body(Record(copying: bytes)) }
        }
    }

    /// Even a connection that only reads would write beside the file. Assets are not needed.
    private static func copy(_ url: URL) throws -> TemporaryFolder {
        let (name, manager) = (ReplicaDirectory.dataName, FileManager.default)
        var isFolder: ObjCBool = false
        let isFile = manager.fileExists(atPath: url.path, isDirectory: &isFolder) && !isFolder.boolValue
        let data = isFile ? url.path : url.path + "/" + name
        let files = [name: data, name + "-wal": data + "-wal", "data.mdb": url.path + "/data.mdb"].filter {
            manager.fileExists(atPath: $1)
        }
        guard !files.isEmpty else {
            throw ZoneLogError(.storeNotFound, "There is no replica in \(url.path). Name the folder that has \(name).")
        }
        let folder = try TemporaryFolder()
        for (name, source) in files {
            let (input, output) = try (
                FileAccess(reading: URL(fileURLWithPath: source)), FileAccess(appendingTo: folder.url.path + "/" + name)
            )
            while let chunk = try input.read(upTo: 1 << 20) { try output.write(chunk) }
        }
        return folder
    }

    private static func user(in folder: String, migration: FirstFormatImport.Source) throws -> String {
        var user: String?
        if FileManager.default.fileExists(atPath: folder + "/data.mdb") {
            try migration(folder) { try $0.forEach("settings") { if $0.string == "user" { user = $1.string } } }
        } else {
            user = try Transaction(ReplicaDirectory(URL(fileURLWithPath: folder)).openForWriting(maximumSize: .max))
                .setting("user")
        }
        guard let user else { throw ZoneLogError(.incompatibleStore, "The file is empty, or is not a replica's.") }
        return user
    }
}

extension ReplicaReport.ZoneState {
    fileprivate init(_ zone: ZoneRow, in transaction: Transaction) throws {
        let count = try transaction.sql.first("SELECT count(*) FROM records WHERE zone = ?", zone.number) {
            $0.number(0)
        }
        self.init(
            id: zone.id, standing: "\(zone.standing)", token: zone.token, recordCount: count ?? 0,
            isWhole: zone.standing == .present && zone.isWhole && zone.token?.position == zone.token?.head)
    }
}

extension ReplicaReport.PendingEdit {
    fileprivate init(_ edit: Edit, in zone: ZoneID) {
        self.init(
            id: edit.number, zoneID: zone, recordID: edit.id, record: edit.kind == .deletion ? nil : edit.local,
            stage: "\(edit.stage)")
    }
}
