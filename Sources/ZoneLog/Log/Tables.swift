import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

// Every table and key. `docs/storage-format.md` describes the values.

extension Table {
    /// The truth: each zone's events, in blocks. Each event has its own checksum.
    static let log: Table = Table(index: 0, name: "log", isChecksummed: false)
    /// The truth: the order of all commits, and the life of each zone.
    static let journal: Table = Table(index: 1, name: "journal")
    /// The truth: how much of each zone's history is gone.
    static let horizons: Table = Table(index: 7, name: "horizons")

    // The rest are derived from those.
    static let zones: Table = Table(index: 2, name: "zones")
    static let heads: Table = Table(index: 3, name: "heads", bufferedBy: { $0 })
    static let feed: Table = Table(index: 4, name: "feed")
    static let links: Table = Table(index: 5, name: "links", bufferedBy: ZoneKeys.linkGroup)
    static let requests: Table = Table(index: 6, name: "requests", bufferedBy: { $0 })

    static let schema: Table = Table(index: 8, name: "schema")
    static let entries: Table = Table(index: 9, name: "entries")
    static let shares: Table = Table(index: 11, name: "shares")
    static let assets: Table = Table(index: 12, name: "assets")
    static let subscriptions: Table = Table(index: 13, name: "subscriptions")

    /// Which indexes this copy of the store keeps, and which ones queries have needed. Losing it loses no data.
    static let catalog: Table = Table(index: 10, name: "catalog")
    /// Assets that no save has named yet. Losing it loses no saved data.
    static let uploads: Table = Table(index: 14, name: "uploads")
    /// Who may call `zonelog serve`. It is outside the log, so that no export has it.
    static let credentials: Table = Table(index: 15, name: "credentials")

    static let derived: [Table] = [
        .zones, .heads, .feed, .links, .requests, .schema, .entries, .shares, .assets, .subscriptions,
    ]
}

extension Layout {
    static func store(bufferLimit: Int = defaultBufferLimit) -> Layout {
        Layout(
            kind: "ZoneLog", version: 1,
            tables: [
                .log, .journal, .zones, .heads, .feed, .links, .requests, .horizons, .schema, .entries, .catalog,
                .shares, .assets, .subscriptions, .uploads, .credentials,
            ],
            bufferLimit: bufferLimit)
    }
}

/// Keys of the tables whose rows belong to one incarnation of a zone. Each has that incarnation's number.
struct ZoneKeys {
    let zone: Int

    var prefix: ByteString { key { _ in } }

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
struct DatabaseAddress: Sendable {
    /// The owner's length in one byte, so that the longest owner and zone name together fit in a key.
    let prefix: ByteString

    /// A shared database's prefix starts with these, which follow the public database's zones.
    static var sharedMark: ByteString { [0, 0xFD] }

    init(_ scope: Database.Scope, of user: String) {
        var prefix: ByteString = scope == .shared ? Self.sharedMark : []
        prefix.byte(scope == .public ? 0 : UInt8(truncatingIfNeeded: user.utf8.count))
        if scope != .public { prefix.append(user) }
        self.prefix = prefix
    }

    /// Names the database in its tokens.
    var scope: UInt64 { XXH64.hash(prefix) }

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
final class ZoneAddress: Sendable {
    let id: ZoneID
    let database: DatabaseAddress
    let key: ByteString
    /// Names the zone in its tokens.
    let scope: UInt64

    init(_ id: ZoneID) {
        self.id = id
        database = DatabaseAddress(id.isMirror ? .shared : id.owner == nil ? .public : .private, of: id.owner ?? "")
        key = database.prefix + id.name.withView(ByteString.init)
        scope = XXH64.hash(key)
    }

    /// Nil for the other kinds of row in the `zones` table.
    static func id(fromKey key: ByteView) throws -> ZoneID? {
        let isMirror = key.starts(with: DatabaseAddress.sharedMark)
        var reader = ByteReader(try key.dropFirst(isMirror ? 2 : 0))
        let owner = try reader.bytes(Int(reader.byte()))
        guard try reader.rest.integer(at: 0, as: UInt8.self) < 0xFE else { return nil }
        return isMirror
            ? .mirror(named: reader.rest.string, for: owner.string)
            : ZoneID(name: reader.rest.string, owner: owner.isEmpty ? nil : owner.string)
    }
}

enum JournalKey {
    static func at(_ position: Int) -> ByteString {
        var writer = ByteString()
        writer.ordered(position)
        return writer
    }
}
