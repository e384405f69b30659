import ZoneLogBytes
import ZoneLogModel

/// How far this device has got with one zone.
struct ZoneRow: Sendable {
    enum Standing: UInt8 {
        /// The database's feed has named it, and nothing has been fetched.
        case heardOf
        /// The app has asked for it, and the server has yet to be told.
        case toCreate
        case present
        /// It is being fetched from the start. Records of an older generation go once that ends.
        case resyncing
        case absent
    }

    /// A batch whose outcome is not known, and which has to be sent again exactly as it was.
    struct Flight: Sendable {
        let requestID: String
        let token: ChangeToken
        let edits: [Int]
    }

    let id: ZoneID
    /// Its records and edits go by this. A zone that starts afresh gets another.
    let number: Int
    var standing: Standing
    /// Whether to fetch it at the next sync. It stays set until a fetch finds what the one before it did, since only
    /// then is the database's token no older than the zone's, and sure to expire in any restore that undoes it.
    var needsFetch: Bool = true
    /// Whether it has had an answer to a batch since its last whole fetch. No other is made until it has caught up.
    var isBehind: Bool = false
    var token: ChangeToken?
    /// The one from before a resync, which until its first page is all that tells the zone from others of its name.
    var formerToken: ChangeToken?
    /// Nil once there is nothing left to backfill.
    var backfill: ChangeToken?
    /// Where the backfill began.
    var backfillLength: Int = 0
    /// Where to take up a long stretch of the feed that `token` has leapt over.
    var gap: ChangeToken?
    /// The latest of the device's creations that the server has taken, and the date that it got.
    var lastCreation: (edit: Int, time: Instant)?
    var generation: Int = 0
    var digest: ZoneDigest = ZoneDigest()
    var flight: Flight?
    /// Edits that the server has applied. They go on showing until a fetch has brought back their whole effect.
    var acknowledged: [Int] = []

    var isVisible: Bool { standing != .heardOf && standing != .absent }

    /// Whether it has every record as of its token.
    var isWhole: Bool { backfill == nil && gap == nil }
    var eventsLeft: Int { (backfill?.position ?? 0) + (gap.map { $0.head - $0.position } ?? 0) }

    fileprivate var encoded: ByteString {
        var row = ByteString()
        for byte in [standing.rawValue, needsFetch ? 1 : 0, isBehind ? 3 : 2] { row.byte(byte) }
        row.string(gap?.firstSpelling)
        row.varint(lastCreation?.edit ?? 0)
        row.signedVarint(lastCreation?.time.microseconds ?? 0)
        for count in [number, backfillLength, generation] { row.varint(count) }
        row.fixed(digest.sum)
        for count in [acknowledged.count] + acknowledged { row.varint(count) }
        for token in [token, formerToken, backfill, flight?.token] { row.string(token?.firstSpelling) }
        row.string(flight?.requestID)
        for edit in flight?.edits ?? [] { row.varint(edit) }
        return row
    }
}

extension ZoneRow {
    fileprivate init(_ id: ZoneID, row: ByteView) throws {
        var reader = ByteReader(row)
        func token() throws -> ChangeToken? { try reader.optionalString().map { try ChangeToken($0) } }
        guard let standing = Standing(rawValue: try reader.byte()) else { throw MalformedBytes() }
        (self.id, self.standing, needsFetch) = try (id, standing, reader.byte() == 1)
        let flags = try reader.byte()
        isBehind = flags & 1 != 0
        // A row from format 1 lacks these.
        if flags & 2 != 0 {
            gap = try token()
            let (edit, time) = try (reader.varint(), Instant(microseconds: reader.signedVarint()))
            lastCreation = edit == 0 ? nil : (edit, time)
        }
        (number, backfillLength, generation) = try (reader.varint(), reader.varint(), reader.varint())
        digest = ZoneDigest(sum: try reader.fixed64())
        for _ in 0..<(try reader.varint()) { acknowledged.append(try reader.varint()) }
        (self.token, formerToken, backfill) = try (token(), token(), token())
        guard let start = try token(), let requestID = try reader.optionalString() else { return }
        var edits: [Int] = []
        while !reader.isAtEnd { edits.append(try reader.varint()) }
        flight = Flight(requestID: requestID, token: start, edits: edits)
    }
}

extension ZoneID {
    /// The owner's length is one byte, so that the longest names fit.
    var key: ByteString {
        var key: ByteString = [UInt8(truncatingIfNeeded: owner?.utf8.count ?? 0)]
        for text in [owner ?? "", name] { key.append(text) }
        return key
    }

    init(key: ByteView) throws {
        var reader = ByteReader(key)
        let owner = try reader.bytes(Int(reader.byte())).string
        self.init(name: reader.rest.string, owner: owner)
    }

    func validate() throws {
        try Names.validate(name, as: "zone name")
        try Names.validate(owner ?? "", as: "name of the zone's owner")
    }
}

extension Transaction {
    func zoneRow(_ id: ZoneID) throws -> ZoneRow? {
        try sql.first("SELECT row FROM zones WHERE id = ?", id.key) { try ZoneRow(id, row: $0.bytes(0)) }
    }

    /// The zone's row as it is now, or nil if the zone has been removed or has started afresh.
    func latest(_ zone: ZoneRow) throws -> ZoneRow? {
        try zoneRow(zone.id).flatMap { $0.number == zone.number ? $0 : nil }
    }

    func zoneRows() throws -> [ZoneRow] {
        try sql.rows("SELECT id, row FROM zones ORDER BY id") {
            try ZoneRow(ZoneID(key: $0.bytes(0)), row: $0.bytes(1))
        }
    }
}

extension WriteTransaction {
    func save(_ zone: ZoneRow) throws {
        try sql.run(
            "INSERT INTO zones VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET row = ?2 WHERE row <> ?2", zone.id.key,
            zone.encoded)
    }

    func newZone(_ id: ZoneID, _ standing: ZoneRow.Standing) throws -> ZoneRow {
        let zone = ZoneRow(id: id, number: try nextNumber(), standing: standing)
        try save(zone)
        return zone
    }

    /// Has the next sync fetch it.
    func noteChange(to id: ZoneID) throws {
        var zone = try zoneRow(id) ?? newZone(id, .heardOf)
        if zone.standing == .absent { zone.standing = .heardOf }
        zone.needsFetch = true
        try save(zone)
    }

    /// Removes its records and edits.
    /// - Parameter error: What its unsent edits are rejected with. Nil drops them.
    func clear(_ zone: ZoneRow, rejectingWith error: ZoneLogError?, touched: inout Touched) throws {
        for edit in try edits(in: zone) where edit.stage != .acknowledged {
            guard var error else { break }
            if edit.sent != nil { error.message += " The edit had been sent, and may have been applied before that." }
            try reject(edit, in: zone, with: error, touched: &touched)
        }
        for table in ["records", "entries", "outbox", "uploaded", "shares"] {
            try sql.execute("DELETE FROM \(table) WHERE zone = \(zone.number)")
        }
        try sql.run("DELETE FROM zones WHERE id = ?", zone.id.key)
        store.cache.removeAll(of: zone.number)
        writer.hasDeleted = true
        if zone.isVisible { touched.remove(zone.id) }
    }
}
