import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

extension Share {
    /// It has to fit in a key beside a user's name.
    static var maximumLinkBytes: Int { 64 }

    func encode(into writer: inout ByteString) {
        for text in [zoneID.name, zoneID.owner, root?.name, link, linkPermission?.description] { writer.string(text) }
        for text in [recordName, recordFields] { writer.string(text) }
        for participant in participants {
            writer.string(participant.user)
            writer.byte(
                (participant.permission == .readWrite ? 1 : 0) | (participant.hasAccepted ? 2 : 0)
                    | (participant.isInvited ? 4 : 0))
        }
    }

    /// Reads to the end.
    init(from reader: inout ByteReader) throws {
        try self.init(
            zoneID: ZoneID(name: reader.string(), owner: reader.optionalString()),
            root: reader.optionalString().map { Record.ID($0) }, link: reader.string())
        linkPermission = Permission.named(try reader.string())
        (recordName, recordFields) = (try reader.optionalString(), try reader.optionalString())
        while !reader.isAtEnd {
            let (user, flags) = (try reader.string(), try reader.byte())
            participants.append(
                Participant(
                    user: user, permission: flags & 1 != 0 ? .readWrite : .readOnly, hasAccepted: flags & 2 != 0,
                    isInvited: flags & 4 != 0))
        }
    }
}

/// Keys of the `shares` table.
enum ShareKey {
    fileprivate static func share(of root: Record.ID?, in zone: ZoneState) -> ByteString {
        var key = [0] + zone.keys.prefix
        key.append(root?.name ?? "")
        return key
    }

    fileprivate static func link(_ link: String) -> ByteString {
        [1] + link.withView(ByteString.init)
    }

    /// The shares of one zone that a user has accepted.
    fileprivate static func memberships(of user: String, in zone: ZoneState) -> ByteString {
        var key = [2] + zone.keys.prefix
        key.string(user)
        return key
    }

    /// Everyone who has ever had a mirror with this name.
    static func mirrors(named name: String) -> ByteString {
        var key: ByteString = [3]
        key.string(name)
        return key
    }
}

extension Transaction {
    func share(of root: Record.ID?, in zone: ZoneState) throws -> Share? {
        try share(at: ShareKey.share(of: root, in: zone))
    }

    func share(linked link: String) throws -> Share? {
        guard link.utf8.count <= Share.maximumLinkBytes, let key = try value(for: ShareKey.link(link), in: .shares)
        else { return nil }
        return try share(at: ByteString(key))
    }

    func hasShares(in zone: ZoneState) throws -> Bool {
        guard try rowCount(of: .shares) > 0 else { return false }
        let prefix = ShareKey.share(of: nil, in: zone)
        return try cursor(over: .shares).seek(atOrAfter: prefix)?.key.starts(with: prefix) ?? false
    }

    func shares(in zone: ZoneState) throws -> [Share] {
        var shares: [Share] = []
        try cursor(over: .shares).scan(prefix: ShareKey.share(of: nil, in: zone)) { row in
            var reader = ByteReader(row.value)
            shares.append(try Share(from: &reader))
            return true
        }
        return shares
    }

    func shares(acceptedBy user: String, in zone: ZoneState) throws -> [Share] {
        var keys: [ByteString] = []
        try cursor(over: .shares).scan(prefix: ShareKey.memberships(of: user, in: zone)) { row in
            keys.append(ByteString(row.value))
            return true
        }
        return try keys.compactMap(share(at:))
    }

    private func share(at key: ByteString) throws -> Share? {
        guard let row = try value(for: key, in: .shares) else { return nil }
        var reader = ByteReader(row)
        return try Share(from: &reader)
    }
}

extension WriteTransaction {
    func apply(_ change: ShareChange) throws {
        guard let zone = try zoneState(ZoneAddress(change.share.zoneID)), zone.status == .live else {
            throw ZoneLogError.damaged("The zone of a share, \(change.share.zoneID), is missing")
        }
        if let old = try share(of: change.share.root, in: zone) { try setRows(of: old, in: zone, to: false) }
        if !change.isEnded { try setRows(of: change.share, in: zone, to: true) }
    }

    func removeShares(in zone: ZoneState) throws {
        for share in try shares(in: zone) { try setRows(of: share, in: zone, to: false) }
    }

    private func setRows(of share: Share, in zone: ZoneState, to isPresent: Bool) throws {
        let (key, link) = (ShareKey.share(of: share.root, in: zone), ShareKey.link(share.link))
        var row = ByteString()
        share.encode(into: &row)
        let memberships = share.members.map { (ShareKey.memberships(of: $0.user, in: zone) + link, key) }
        for (key, value) in [(key, row), (link, key)] + memberships {
            try isPresent ? put(value, for: key, in: .shares) : delete(key, in: .shares)
        }
    }
}
