import ZoneLogStorage

/// Where one incarnation of a zone stands. This row is all that the token at now needs.
package struct ZoneState: Sendable {
    package enum Status: UInt8, Sendable {
        case live, deleted, purged
    }

    package var status: Status = .live
    /// The journal position of its creation, which starts the keys of its rows. Zero until then.
    package var number: Int = 0
    package var incarnation: UInt64
    /// The incarnation that had this name before, if any.
    var predecessor: UInt64?
    /// The last event's sequence number.
    package var head: Int = 0
    package var commitID: UInt64 = 0
    /// The time of the last event.
    package var time: Instant = Instant(microseconds: .min)
    var digest: ZoneDigest = ZoneDigest(sum: 0)
    package var recordCount: Int = 0
    /// The journal position of its latest change, where its database's feed lists it.
    package var feedPosition: Int = 0
    package var horizon: Horizon = .start

    /// A default zone has tokens before its first write, so its first incarnation cannot be random.
    static var firstDefaultIncarnation: UInt64 { 0 }

    /// A zone that has yet to be created.
    package static func unborn(incarnation: UInt64) -> ZoneState { ZoneState(incarnation: incarnation) }

    package var keys: ZoneKeys { ZoneKeys(zone: number) }
    package var isCreated: Bool { number > 0 }
}

extension ZoneState {
    package var encoded: ByteString {
        var writer = ByteString()
        writer.byte(status.rawValue)
        for word in [incarnation, commitID, digest.sum] { writer.fixed(word) }
        for count in [number, head, recordCount, feedPosition] { writer.varint(count) }
        writer.signedVarint(time.microseconds)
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
        horizon = try Horizon(from: &reader)
        predecessor = reader.isAtEnd ? nil : try reader.fixed64()
    }
}

/// The state of each zone, past and present, and each database's feed.
package struct ZoneTable {
    let transaction: Transaction

    /// The latest incarnation of a zone, even if deleted.
    package func latest(_ zone: ZoneAddress) throws -> ZoneState? {
        if let row = try transaction.value(for: zone.key, in: .zones) { return try ZoneState(decoding: row) }
        return zone.id.isDefault ? ZoneState(incarnation: ZoneState.firstDefaultIncarnation) : nil
    }

    package func require(_ zone: ZoneAddress) throws -> ZoneState {
        let state = try latest(zone)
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
    func retired(_ incarnation: UInt64, in database: DatabaseAddress) throws -> ZoneState? {
        try transaction.value(for: database.retiredKey(incarnation: incarnation), in: .zones).map(
            ZoneState.init(decoding:))
    }

    /// Every incarnation that has had this name, latest first.
    package func incarnations(of zone: ZoneAddress) throws -> [ZoneState] {
        var found = try latest(zone).map { $0.isCreated ? [$0] : [] } ?? []
        while let earlier = try found.last?.predecessor.flatMap({ try retired($0, in: zone.database) }),
            earlier.number < found[found.count - 1].number
        {
            found.append(earlier)
        }
        return found
    }

    /// The latest incarnation of every zone in the store, even if deleted.
    package func all() throws -> [(id: ZoneID, state: ZoneState)] {
        try page(from: [], limit: .max).zones
    }

    /// A part of `all()`, for a walk that must not hold every zone at once.
    /// - Returns: With the zones, where the next part starts, if there is one.
    package func page(from start: ByteString, limit: Int) throws
        -> (zones: [(id: ZoneID, state: ZoneState)], next: ByteString?)
    {
        var (zones, next): ([(ZoneID, ZoneState)], ByteString?) = ([], nil)
        try transaction.cursor(over: .zones).scan(prefix: [], from: start) { row in
            guard zones.count < limit else {
                next = ByteString(row.key)
                return false
            }
            if let id = try ZoneAddress.id(fromKey: row.key) { zones.append((id, try ZoneState(decoding: row.value))) }
            return true
        }
        return (zones, next)
    }

    /// An incarnation as it is now, without going through the others of its name.
    package func refreshed(_ state: ZoneState, of zone: ZoneAddress) throws -> ZoneState? {
        if let latest = try latest(zone), latest.number == state.number { return latest }
        return try retired(state.incarnation, in: zone.database)
    }

    package func live(in database: DatabaseAddress) throws -> [(id: ZoneID, state: ZoneState)] {
        var zones: [(ZoneID, ZoneState)] = []
        try transaction.cursor(over: .zones).scan(prefix: database.prefix) { row in
            guard try row.key.integer(at: database.prefix.count, as: UInt8.self) < 0xFD,
                let id = try ZoneAddress.id(fromKey: row.key)
            else { return false }
            if case let state = try ZoneState(decoding: row.value), state.status == .live { zones.append((id, state)) }
            return true
        }
        return zones
    }

    /// Every mirror that this incarnation has had, ended ones too.
    package func mirrors(of source: ZoneState) throws -> [(id: ZoneID, state: ZoneState)] {
        try transaction.rows(of: .zones, prefix: ZoneAddress(.mirror(of: "", in: source.number)).key) { row in
            guard let id = try ZoneAddress.id(fromKey: row.key) else { throw MalformedBytes() }
            return (id, try ZoneState(decoding: row.value))
        }
    }

    /// Whether the database has ever had a zone.
    package func exist(in database: DatabaseAddress) throws -> Bool {
        try transaction.hasRow(withPrefix: database.prefix, in: .zones)
    }
}

struct ZoneWriter {
    let transaction: WriteTransaction

    /// Stores the state of any incarnation.
    func store(_ state: ZoneState, of zone: ZoneAddress) throws {
        guard try ZoneTable(transaction: transaction).latest(zone)?.number == state.number else {
            return try retire(state, of: zone)
        }
        try transaction.put(state.encoded, for: zone.key, in: .zones)
    }

    func retire(_ state: ZoneState, of zone: ZoneAddress) throws {
        try transaction.put(state.encoded, for: zone.database.retiredKey(incarnation: state.incarnation), in: .zones)
    }

    /// Stores a zone's state, and moves the zone to the end of its database's feed.
    ///
    /// A new incarnation starts without a place there, so the deletion of the one before stays listed.
    func list(_ zone: ZoneAddress, as kind: ZoneChange.Kind, at position: Int, state: inout ZoneState) throws {
        if state.feedPosition > 0 { try unlist(state, of: zone) }
        var entry = ByteString()
        entry.byte(kind.code)
        entry.append(zone.id.name)
        try transaction.put(entry, for: zone.database.feedKey(position: position), in: .zones)
        state.feedPosition = position
        try transaction.put(state.encoded, for: zone.key, in: .zones)
    }

    func unlist(_ state: ZoneState, of zone: ZoneAddress) throws {
        try transaction.delete(zone.database.feedKey(position: state.feedPosition), in: .zones)
    }
}

extension ZoneWriter {
    /// Moves every incarnation of a zone to an ID that no zone has had, with its places in its database's feed.
    func rename(_ old: ZoneAddress, to new: ZoneAddress) throws {
        for (age, state) in try ZoneTable(transaction: transaction).incarnations(of: old).enumerated() {
            func key(_ zone: ZoneAddress) -> ByteString {
                age == 0 ? zone.key : zone.database.retiredKey(incarnation: state.incarnation)
            }
            try transaction.delete(key(old), in: .zones)
            try transaction.put(state.encoded, for: key(new), in: .zones)
            guard
                let listed = try transaction.value(for: old.database.feedKey(position: state.feedPosition), in: .zones)
            else { continue }
            let entry = try [listed.integer(at: 0, as: UInt8.self)] + ByteString(utf8: new.id.name)
            try unlist(state, of: old)
            try transaction.put(entry, for: new.database.feedKey(position: state.feedPosition), in: .zones)
        }
    }
}
