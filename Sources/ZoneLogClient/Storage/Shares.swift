import ZoneLogBytes
import ZoneLogModel

// The `shares` table: each zone's shares as the server last showed them, by the name that its feed gives them.

extension Transaction {
    func shares(in zone: ZoneRow) throws -> [Share] {
        try sql.rows("SELECT share FROM shares WHERE zone = ?", zone.number) { row in
            var reader = ByteReader(row.bytes(0))
            var share = try Share(
                zoneID: zone.id, root: reader.optionalString().map { Record.ID($0) }, link: reader.string(),
                linkPermission: Share.Permission.named(reader.string()))
            share.recordName = try reader.optionalString()
            while !reader.isAtEnd {
                try share.participants.append(
                    Share.Participant(
                        user: reader.string(), permission: .named(reader.string()) ?? .readOnly,
                        hasAccepted: reader.byte() == 1, isInvited: reader.byte() == 1))
            }
            return share
        }.sorted { ($0.root?.name ?? "").bytesPrecede($1.root?.name ?? "") }
    }

    func hasShares(in zone: ZoneRow) throws -> Bool {
        try sql.hasRow("SELECT 1 FROM shares WHERE zone = ?", zone.number)
    }
}

extension WriteTransaction {
    func save(_ share: Share, in zone: ZoneRow) throws {
        var row = ByteString()
        for text in [share.root?.name, share.link, share.linkPermission?.description, share.recordName] {
            row.string(text)
        }
        for participant in share.participants {
            for text in [participant.user, participant.permission.description] { row.string(text) }
            for flag in [participant.hasAccepted, participant.isInvited] { row.byte(flag ? 1 : 0) }
        }
        try sql.run("REPLACE INTO shares VALUES (?, ?, ?)", zone.number, share.recordID.name, row)
    }

    func removeShare(named id: Record.ID, in zone: ZoneRow) throws {
        try sql.run("DELETE FROM shares WHERE zone = ? AND name = ?", zone.number, id.name)
    }

    func removeShares(in zone: ZoneRow) throws {
        try sql.run("DELETE FROM shares WHERE zone = ?", zone.number)
    }
}
