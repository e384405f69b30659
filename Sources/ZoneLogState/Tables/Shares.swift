import ZoneLogStorage

/// Keys of the `shares` table.
private enum ShareKey {
    static func root(_ root: Record.ID?, in zone: ZoneState) -> ByteString {
        [0] + zone.keys.prefix + ByteString(utf8: root?.name ?? "")
    }

    static func link(_ link: String) -> ByteString {
        [1] + ByteString(utf8: link)
    }

    /// The shares of one zone that a user has accepted, or one of them.
    static func membership(of user: String, in zone: ZoneState, linked link: String = "") -> ByteString {
        var key = [2] + zone.keys.prefix
        key.string(user)
        key.append(link)
        return key
    }

    /// The owner's feed of a zone's shares, or for a user, the shares that they have lost.
    static func feed(of user: String?, in zone: ZoneState) -> ByteString {
        var key = feeds(in: zone)
        key.string(user)
        return key
    }

    static func feeds(in zone: ZoneState) -> ByteString { [4] + zone.keys.prefix }

    static func name(_ name: String, in zone: ZoneState) -> ByteString {
        [3] + zone.keys.prefix + ByteString(utf8: name)
    }
}

/// A share, with when it was made and last changed, and by whom.
package struct StoredShare: Sendable {
    package let created: Stamp
    package let modified: Stamp
    package let share: Share
    /// The journal positions of those two changes.
    package let positions: (created: Int, latest: Int)
}

/// What is left of a share that has ended, or that one participant has lost.
package struct EndedShare: Sendable {
    package let name: Record.ID
    package let root: Record.ID?
}

extension StoredShare {
    fileprivate init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        positions = try (reader.varint(), reader.varint())
        (created, modified, share) = try (Stamp(from: &reader), Stamp(from: &reader), Share(from: &reader))
    }

    fileprivate var encoded: ByteString {
        var row = ByteString()
        for position in [positions.created, positions.latest] { row.varint(position) }
        for stamp in [created, modified] { stamp.encode(into: &row) }
        share.encode(into: &row)
        return row
    }
}

/// Shares by link, root, name and participant. Only a whole share costs more with more participants.
package struct ShareTable {
    let transaction: Transaction

    package func link(of root: Record.ID?, in zone: ZoneState) throws -> String? {
        try transaction.value(for: ShareKey.root(root, in: zone), in: .shares)?.string
    }

    /// By the name that a web client gave it.
    package func link(named name: String, in zone: ZoneState) throws -> String? {
        try name.utf8.count > Names.maximumBytes
            ? nil : transaction.value(for: ShareKey.name(name, in: zone), in: .shares)?.string
    }

    package func stored(linked link: String) throws -> StoredShare? {
        guard link.utf8.count <= Share.maximumLinkBytes else { return nil }
        return try transaction.value(for: ShareKey.link(link), in: .shares).map(StoredShare.init(decoding:))
    }

    package func exist(in zone: ZoneState) throws -> Bool {
        try transaction.rowCount(of: .shares) > 0
            && transaction.hasRow(withPrefix: ShareKey.root(nil, in: zone), in: .shares)
    }

    package func all(in zone: ZoneState) throws -> [Share] {
        try transaction.rows(of: .shares, prefix: ShareKey.root(nil, in: zone), \.value.string).compactMap {
            try stored(linked: $0)?.share
        }
    }

    /// Nil unless the user has accepted the share.
    package func permission(of user: String, in zone: ZoneState, linked link: String) throws -> Share.Permission? {
        try transaction.value(for: ShareKey.membership(of: user, in: zone, linked: link), in: .shares).map(
            Self.permission)
    }

    package func memberships(of user: String, in zone: ZoneState, limit: Int = .max) throws -> [(
        link: String, permission: Share.Permission
    )] {
        let prefix = ShareKey.membership(of: user, in: zone)
        return try transaction.rows(of: .shares, prefix: prefix, limit: limit) {
            (try $0.key.dropFirst(prefix.count).string, Self.permission($0.value))
        }
    }

    package func accepted(by user: String, in zone: ZoneState) throws -> [Share] {
        try memberships(of: user, in: zone).compactMap { try stored(linked: $0.link)?.share }
    }

    /// Each share's latest change after a journal position, in order: its link, or its end.
    /// - Parameter user: A participant, or nil for the owner.
    package func changes(in zone: ZoneState, for user: String?, after start: Int, limit: Int) throws
        -> [(position: Int, link: String?, ended: EndedShare?)]
    {
        var changes: [(position: Int, link: String?, ended: EndedShare?)] = []
        let prefix = ShareKey.feed(of: user, in: zone)
        try transaction.scan(.shares, prefix: prefix, from: prefix + ByteString(ordered: start + 1)) { row in
            var (key, value) = (ByteReader(try row.key.dropFirst(prefix.count)), ByteReader(row.value))
            let link = try value.optionalString()
            let ended =
                try link == nil
                ? EndedShare(name: Record.ID(value.string()), root: value.optionalString().map { Record.ID($0) }) : nil
            changes.append((try key.ordered(), link, ended))
            return changes.count < limit
        }
        for link in try user.map({ try memberships(of: $0, in: zone).map(\.link) }) ?? [] {
            var row = ByteReader(try transaction.value(for: ShareKey.link(link), in: .shares) ?? .empty)
            if case (_, let position) = (try row.varint(), try row.varint()), position > start {
                changes.append((position, link, nil))
            }
        }
        return Array(changes.sorted { $0.position < $1.position }.prefix(limit))
    }

    private static func permission(_ row: ByteView) -> Share.Permission { row.isEmpty ? .readOnly : .readWrite }
}

struct ShareWriter {
    let transaction: WriteTransaction

    func apply(_ change: ShareChange, at position: Int, in zone: ZoneState) throws {
        let (share, stamp, table) = (change.share, change.stamp, ShareTable(transaction: transaction))
        let old = try table.link(of: share.root, in: zone).flatMap(table.stored(linked:))
        // Whoever has left, or declined, is not named to those who stay.
        let isByMember = stamp.user.hasSameBytes(as: share.zoneID.owner ?? "") || share[stamp.user] != nil
        let new = StoredShare(
            created: old?.created ?? stamp, modified: isByMember ? stamp : old?.modified ?? stamp, share: share,
            positions: (old?.positions.created ?? position, position))
        try replace(old, with: change.isEnded ? nil : new, in: zone)

        var end = ByteString()
        for text in [nil, share.recordID.name, share.root?.name] { end.string(text) }
        let staying = Set(change.isEnded ? [] : share.members.map { UserName($0.user) })
        let leaving: [String?] = old?.share.members.map(\.user).filter { !staying.contains(UserName($0)) } ?? []
        for user in leaving + (change.isEnded ? [nil] : []) {
            try transaction.put(
                end, for: ShareKey.feed(of: user, in: zone) + ByteString(ordered: position), in: .shares)
        }
    }

    /// Follows the same change to the journal. They are in none of the zone's shares any more.
    /// - Parameter links: Of the shares that they have been in, or changed.
    func rename(by erasure: UserErasure, in zone: ZoneState, links: Set<String>) throws {
        for old in try links.compactMap(ShareTable(transaction: transaction).stored(linked:)) {
            let new = StoredShare(
                created: erasure.renaming(old.created), modified: erasure.renaming(old.modified), share: old.share,
                positions: old.positions)
            try transaction.put(new.encoded, for: ShareKey.link(old.share.link), in: .shares)
        }
        let losses = ShareKey.feed(of: erasure.user, in: zone)
        let rows = try transaction.rows(of: .shares, prefix: losses) {
            (position: ByteString(try $0.key.dropFirst(losses.count)), value: ByteString($0.value))
        }
        try transaction.deleteAll(withPrefix: losses, in: .shares)
        for row in rows {
            try transaction.put(row.value, for: ShareKey.feed(of: erasure.alias, in: zone) + row.position, in: .shares)
        }
    }

    func removeAll(in zone: ZoneState) throws {
        let table = ShareTable(transaction: transaction)
        for share in try table.all(in: zone) { try replace(table.stored(linked: share.link), with: nil, in: zone) }
        try transaction.deleteAll(withPrefix: ShareKey.feeds(in: zone), in: .shares)
    }

    private func replace(_ old: StoredShare?, with new: StoredShare?, in zone: ZoneState) throws {
        let (before, after) = (rows(of: old, in: zone), rows(of: new, in: zone))
        for key in before.keys where after[key] == nil { try transaction.delete(key, in: .shares) }
        for (key, row) in after where before[key] != row { try transaction.put(row, for: key, in: .shares) }
    }

    private func rows(of stored: StoredShare?, in zone: ZoneState) -> [ByteString: ByteString] {
        guard let stored else { return [:] }
        let (share, link) = (stored.share, ByteString(utf8: stored.share.link))
        var rows = [ShareKey.link(share.link): stored.encoded, ShareKey.root(share.root, in: zone): link]
        rows[ShareKey.feed(of: nil, in: zone) + ByteString(ordered: stored.positions.latest), default: []].string(
            share.link)
        if let name = share.recordName { rows[ShareKey.name(name, in: zone)] = link }
        for member in share.members {
            rows[ShareKey.membership(of: member.user, in: zone, linked: share.link)] =
                member.permission == .readWrite ? [1] : []
        }
        return rows
    }
}
