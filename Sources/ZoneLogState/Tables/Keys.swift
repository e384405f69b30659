/// Keys of the tables whose rows belong to one incarnation of a zone. Each has that incarnation's number.
package struct ZoneKeys {
    let zone: Int

    package var prefix: ByteString { key { _ in } }

    func block(startingAt sequence: Int) -> ByteString {
        key { $0.ordered(sequence) }
    }

    func head(_ name: ByteView) -> ByteString {
        key { $0.append(name) }
    }

    /// The plane comes first, which keeps the rows that most commits change together on few pages.
    func feed(_ plane: FeedPlane, row: Int? = nil) -> ByteString {
        var key = ByteString()
        key.byte(plane.rawValue)
        key.ordered(zone)
        if let row { key.ordered(row) }
        return key
    }

    /// A hash of the target is a fraction of the size of a UUID. Readers check that a link is really to their record.
    func links(to target: ByteView) -> ByteString {
        key { $0.fixed(XXH64.hash(target)) }
    }

    /// The source is told apart by the sequence at which it was created, so new links go at their target's end.
    func link(_ link: Link, sourceBirth: Int) -> ByteString {
        var key = link.record.name.withView(links)
        key.byte(link.kinds.keyByte)
        key.ordered(sourceBirth)
        return key
    }

    /// The part of a link's key that stands for its target.
    static func linkGroup(of key: ByteView) throws -> ByteView {
        var reader = ByteReader(key)
        _ = (try reader.ordered(), try reader.fixed64())
        return try key.slice(from: 0, count: key.count - reader.rest.count)
    }

    func request(_ id: String, by user: String) -> ByteString {
        key {
            $0.string(user)
            $0.append(id)
        }
    }

    private func key(_ addRest: (inout ByteString) -> Void) -> ByteString {
        var writer = ByteString()
        writer.ordered(zone)
        addRest(&writer)
        return writer
    }
}

/// Where a database's rows are in the `zones` table: its zones by name, their earlier incarnations, then its feed.
/// The last two follow bytes that no UTF-8 name can start with.
package struct DatabaseAddress: Sendable {
    /// The owner's length in one byte, so that the longest owner and zone name together fit in a key.
    package let prefix: ByteString

    /// A shared database's prefix starts with these, which follow the public database's zones.
    static var sharedMark: ByteString { [0, 0xFD] }

    package init(_ scope: DatabaseKind, of user: String) {
        var prefix: ByteString = scope == .shared ? Self.sharedMark : []
        prefix.byte(scope == .public ? 0 : UInt8(truncatingIfNeeded: user.utf8.count))
        if scope != .public { prefix.append(user) }
        self.prefix = prefix
    }

    var isShared: Bool { prefix.withView { $0.starts(with: Self.sharedMark) } }

    /// Names the database in its tokens.
    package var scope: UInt64 { XXH64.hash(prefix) }

    var retiredPrefix: ByteString { prefix + [0xFE] }
    var feedPrefix: ByteString { prefix + [0xFF] }

    func retiredKey(incarnation: UInt64) -> ByteString {
        var writer = ByteString()
        writer.append(retiredPrefix)
        writer.fixed(incarnation)
        return writer
    }

    func feedKey(position: Int) -> ByteString {
        var writer = ByteString()
        writer.append(prefix)
        writer.byte(0xFF)
        writer.ordered(position)
        return writer
    }
}

/// Where a zone's row is in the `zones` table.
package final class ZoneAddress: Sendable {
    package let id: ZoneID
    package let database: DatabaseAddress
    package let key: ByteString
    /// Names the zone in its tokens.
    package let scope: UInt64

    package init(_ id: ZoneID) {
        self.id = id
        database = DatabaseAddress(id.isHidden ? .shared : id.owner == nil ? .public : .private, of: id.owner ?? "")
        key = database.prefix + ByteString(utf8: id.name)
        scope = XXH64.hash(key)
    }

    /// Nil for the other kinds of row in the `zones` table.
    package static func id(fromKey key: ByteView) throws -> ZoneID? {
        let isHidden = key.starts(with: DatabaseAddress.sharedMark)
        var reader = ByteReader(try key.dropFirst(isHidden ? 2 : 0))
        let owner = try reader.bytes(Int(reader.byte()))
        guard try reader.rest.integer(at: 0, as: UInt8.self) < 0xFE else { return nil }
        return isHidden
            ? .hidden(named: reader.rest.string, for: owner.isEmpty ? nil : owner.string)
            : ZoneID(name: reader.rest.string, owner: owner.isEmpty ? nil : owner.string)
    }
}
