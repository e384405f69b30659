import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

extension WriteTransaction {
    func apply(_ event: ZoneEvent, of commit: PlannedCommit) throws {
        let address = commit.zone
        let position = try appendToJournal(JournalEntry(commitID: commit.id, content: .zone(address.id, event)))
        let current = try zoneState(address).flatMap { $0.isCreated ? $0 : nil }

        if event.kind == .created {
            if let current {
                try put(current.encoded, for: address.database.retiredKey(incarnation: current.incarnation), in: .zones)
            }
            var created = ZoneState(number: position, incarnation: event.incarnation, predecessor: current?.incarnation)
            return try list(address, as: .changed, at: position, state: &created)
        }

        guard var ended = current else { throw ZoneLogError.damaged("The zone \(address.id) is missing") }
        for table in [Table.heads, .links] { try deleteAll(withPrefix: ended.keys.prefix, in: table) }
        for plane in FeedPlane.allCases { try deleteAll(withPrefix: ended.keys.feed(plane), in: .feed) }
        // This entry will say all that the last one did, unless that was a purge and this is not.
        if let earlier = try ended.predecessor.flatMap({ try retiredZone($0, in: address.database) }),
            earlier.status == .deleted || event.kind == .purged
        {
            try delete(address.database.feedKey(position: earlier.feedPosition), in: .zones)
        }
        if event.kind == .purged {
            try purge(&ended)
            try purgePredecessors(of: ended, in: address.database)
        } else {
            ended.status = .deleted
        }
        try list(address, as: event.kind == .purged ? .purged : .deleted, at: position, state: &ended)
    }

    /// Stores a zone's state, and moves the zone to the end of its database's feed.
    ///
    /// A new incarnation starts without a place there, so the deletion of the one before stays listed.
    func list(_ zone: ZoneAddress, as kind: ZoneChange.Kind, at position: Int, state: inout ZoneState) throws {
        if state.feedPosition > 0 { try delete(zone.database.feedKey(position: state.feedPosition), in: .zones) }
        var entry = ByteString()
        entry.byte(kind.code)
        entry.append(zone.id.name)
        try put(entry, for: zone.database.feedKey(position: position), in: .zones)
        state.feedPosition = position
        try put(state.encoded, for: zone.key, in: .zones)
    }

    private func purge(_ zone: inout ZoneState) throws {
        try deleteAll(withPrefix: zone.keys.prefix, in: .log)
        try removeReceipts(of: zone)
        zone.status = .purged
        zone.digest = ZoneDigest(sum: 0)
    }

    /// Earlier zones of the same name may have been deleted with their logs kept.
    private func purgePredecessors(of zone: ZoneState, in database: DatabaseAddress) throws {
        var next = zone.predecessor
        while let incarnation = next, var retired = try retiredZone(incarnation, in: database),
            retired.status != .purged
        {
            try purge(&retired)
            try put(retired.encoded, for: database.retiredKey(incarnation: incarnation), in: .zones)
            next = retired.predecessor
        }
    }
}
