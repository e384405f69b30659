import ZoneLogBytes
import ZoneLogModel

// The `zone_deletions` table: zones that the app has deleted, and the server may still have.

extension Transaction {
    func zoneDeletions() throws -> [(id: ZoneID, token: ChangeToken)] {
        try sql.rows("SELECT id, token FROM zone_deletions") {
            try (ZoneID(key: $0.bytes(0)), ChangeToken($0.bytes(1).string))
        }
    }

    func isDeletionPending(of id: ZoneID) throws -> Bool {
        try sql.hasRow("SELECT 1 FROM zone_deletions WHERE id = ?", id.key)
    }
}

extension WriteTransaction {
    /// A zone that was never fetched is only forgotten, since the server's zone of that name may be another device's.
    func noteDeletion(of zone: ZoneRow) throws {
        guard let token = zone.token ?? zone.formerToken else { return try noteChange(to: zone.id) }
        try sql.run("REPLACE INTO zone_deletions VALUES (?, ?)", zone.id.key, token.firstSpelling)
    }

    /// The zone is then fetched, in case another has its name.
    func finishDeletion(of id: ZoneID) throws {
        try sql.run("DELETE FROM zone_deletions WHERE id = ?", id.key)
        try noteChange(to: id)
    }
}
