import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// Where one incarnation of a zone stands. This row is all that the token at now needs.
struct ZoneState {
    enum Status: UInt8 {
        case live, deleted, purged
    }

    var status: Status = .live
    /// The journal position of its creation, which starts the keys of its rows. Zero until then.
    var number: Int = 0
    var incarnation: UInt64
    /// The incarnation that had this name before, if any.
    var predecessor: UInt64?
    /// The last event's sequence number.
    var head: Int = 0
    var commitID: UInt64 = 0
    /// The time of the last event.
    var time: Instant = Instant(microseconds: .min)
    var digest: ZoneDigest = ZoneDigest(sum: 0)
    var recordCount: Int = 0
    /// The journal position of its latest change, where its database's feed lists it.
    var feedPosition: Int = 0
    var horizon: Horizon = .start
    /// What its live records and their assets count towards a quota.
    var liveBytes: Int = 0

    /// A default zone has tokens before its first write, so its first incarnation cannot be random.
    static var firstDefaultIncarnation: UInt64 { 0 }

    var keys: ZoneKeys { ZoneKeys(zone: number) }
    var isCreated: Bool { number > 0 }
}

extension ZoneState {
    var encoded: ByteString {
        var writer = ByteString()
        writer.byte(status.rawValue)
        for word in [incarnation, commitID, digest.sum] { writer.fixed(word) }
        for count in [number, head, recordCount, feedPosition] { writer.varint(count) }
        writer.signedVarint(time.microseconds)
        writer.signedVarint(Int64(liveBytes))
        horizon.encode(into: &writer)
        if let predecessor { writer.fixed(predecessor) }
        return writer
    }

    init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        guard let status = Status(rawValue: try reader.byte()) else { throw MalformedBytes() }
        self.status = status
        incarnation = try reader.fixed64()
        commitID = try reader.fixed64()
        digest = ZoneDigest(sum: try reader.fixed64())
        number = try reader.varint()
        head = try reader.varint()
        recordCount = try reader.varint()
        feedPosition = try reader.varint()
        time = Instant(microseconds: try reader.signedVarint())
        liveBytes = Int(try reader.signedVarint())
        horizon = try Horizon(from: &reader)
        predecessor = reader.isAtEnd ? nil : try reader.fixed64()
    }
}

extension Transaction {
    /// The latest incarnation of a zone, even if deleted.
    func zoneState(_ zone: ZoneAddress) throws -> ZoneState? {
        if let row = try value(for: zone.key, in: .zones) { return try ZoneState(decoding: row) }
        return zone.id.isDefault ? ZoneState(incarnation: ZoneState.firstDefaultIncarnation) : nil
    }

    func requireZone(_ zone: ZoneAddress) throws -> ZoneState {
        let state = try zoneState(zone)
        if let state, state.status == .live {
            guard state.head < state.horizon.sequence else { return state }
            var error = ZoneLogError.compacted(zone, state)
            error.message = "A replay stopped at event \(state.head). \(error.message)"
            throw error
        }
        if state?.status == .purged {
            throw ZoneLogError(.userDeletedZone, "The zone \(zone.id) was purged. Erase any copy you hold of it.")
        }
        let finding = state == nil ? "does not exist" : "was deleted"
        throw ZoneLogError(.zoneNotFound, "The zone \(zone.id) \(finding). Check its name, or create it.")
    }

    /// An incarnation whose name has since been taken by another.
    func retiredZone(_ incarnation: UInt64, in database: DatabaseAddress) throws -> ZoneState? {
        try value(for: database.retiredKey(incarnation: incarnation), in: .zones).map(ZoneState.init(decoding:))
    }

    /// Every incarnation that has had this name, latest first.
    func incarnations(of zone: ZoneAddress) throws -> [ZoneState] {
        var found = try zoneState(zone).map { $0.isCreated ? [$0] : [] } ?? []
        while let earlier = try found.last?.predecessor.flatMap({ try retiredZone($0, in: zone.database) }),
            earlier.number < found[found.count - 1].number
        {
            found.append(earlier)
        }
        return found
    }

    /// The latest incarnation of every zone in the store, even if deleted.
    func allZones() throws -> [(id: ZoneID, state: ZoneState)] {
        var zones: [(ZoneID, ZoneState)] = []
        try cursor(over: .zones).scan(prefix: []) { row in
            if let id = try ZoneAddress.id(fromKey: row.key) { zones.append((id, try ZoneState(decoding: row.value))) }
            return true
        }
        return zones
    }

    func liveZones(in database: DatabaseAddress) throws -> [(id: ZoneID, state: ZoneState)] {
        var zones: [(ZoneID, ZoneState)] = []
        try cursor(over: .zones).scan(prefix: database.prefix) { row in
            guard try row.key.integer(at: database.prefix.count, as: UInt8.self) < 0xFD,
                let id = try ZoneAddress.id(fromKey: row.key)
            else { return false }
            if case let state = try ZoneState(decoding: row.value), state.status == .live { zones.append((id, state)) }
            return true
        }
        return zones
    }

    /// As the database's user knows them, in order of name and then owner.
    func visibleZoneIDs(in database: DatabaseAddress) throws -> [ZoneID] {
        try liveZones(in: database).map { try visibleID(of: $0.id) }.sorted { $0.sortName.bytesPrecede($1.sortName) }
    }
}

extension ZoneID {
    /// Tells apart, and orders, the zones of one database.
    var sortName: String { name + "\0\0" + (owner ?? "") }
}

extension WriteTransaction {
    /// Stores the state of any incarnation.
    func store(_ state: ZoneState, of zone: ZoneAddress) throws {
        let isLatest = try zoneState(zone)?.number == state.number
        try put(
            state.encoded, for: isLatest ? zone.key : zone.database.retiredKey(incarnation: state.incarnation),
            in: .zones)
    }
}
