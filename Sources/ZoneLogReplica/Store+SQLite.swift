import Foundation
import ZoneLogFiles

extension Store {
    /// Writes the records at a point, and the events up to it, to a new SQLite file. `docs/debugging.md` describes its tables.
    ///
    /// The file appears only once it is whole.
    /// - Parameters:
    ///   - zoneID: Every zone, if nil.
    ///   - point: Now, if nil. A token or a sequence number needs `zoneID`.
    /// - Throws: `invalidArguments` if the file exists.
    public func exportToSQLite(_ file: URL, zoneID: ZoneID? = nil, at point: Point? = nil) async throws {
        let path = try file.filePath()
        let exists = ZoneLogError(.invalidArguments, "\(path) exists. Name a new file.")
        guard (try? FileManager.default.attributesOfItem(atPath: path)) == nil else { throw exists }
        let snapshots = try snapshots(of: zoneID, at: point)
        let folder = try TemporaryFolder(in: file.deletingLastPathComponent())
        defer { withExtendedLifetime(folder) {} }
        let draft = folder.url.path + "/export"
        Foundation.close(open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0o600))

        var tables = try SQLiteTables(Connection(path: draft))
        for (zone, snapshot) in snapshots {
            for try await page in snapshot.recordPages() { for record in page { try tables.add(record, in: zone) } }
        }
        let ends = Dictionary(uniqueKeysWithValues: snapshots.map { ($0, $1.token) })
        for try await commit in playback(Playback.Options(zoneID: zoneID)) {
            guard let token = commit.token, let end = ends[commit.zoneID], token.incarnation == end.incarnation,
                token.head <= end.head
            else { continue }
            try tables.add(commit)
        }
        try tables.finish()
        try FileAccess.sync(draft)
        // Unlike a rename, this fails if another file has come meanwhile.
        guard link(draft, path) == 0 else {
            throw errno == EEXIST ? exists : ReplicaDirectory.failure(to: "make", path)
        }
    }

    private func snapshots(of zoneID: ZoneID?, at point: Point?) throws -> [(ZoneID, Snapshot)] {
        switch point {
        case .sequence where zoneID == nil, .token where zoneID == nil:
            throw ZoneLogError(
                .invalidArguments, "A token or a sequence number is one zone's. Name it, or give a time.")
        default:
            return try (zoneID.map { [ownersZone($0)] } ?? zones()).map {
                ($0.id, try $0.snapshot(at: point ?? .sequence(.max)))
            }
        }
    }
}
