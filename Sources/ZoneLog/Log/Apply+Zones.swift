import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

extension WriteTransaction {
    func apply(_ event: ZoneEvent, horizon: Horizon, to address: ZoneAddress, at position: Int, isRebuilding: Bool)
        throws
    {
        let current = try zoneState(address).flatMap { $0.isCreated ? $0 : nil }
        if event.kind == .created {
            if let current {
                try put(current.encoded, for: address.database.retiredKey(incarnation: current.incarnation), in: .zones)
            }
            var created = ZoneState(number: position, incarnation: event.incarnation, predecessor: current?.incarnation)
            if address.id.isMirror { try noteMirror(address.id) }
            if horizon != .start { try setHorizon(horizon, of: &created) }
            return try list(address, as: .changed, at: position, state: &created)
        }

        guard var ended = current else { throw ZoneLogError.damaged("The zone \(address.id) is missing") }
        if !isRebuilding { _ = try removeReceipts(of: ended, through: .max, from: ended.keys.prefix, limit: .max) }
        if !isRebuilding { try dropIndexes(of: ended.keys) { _ in true } }
        for table in [Table.heads, .links] { try deleteAll(withPrefix: ended.keys.prefix, in: table) }
        for plane in FeedPlane.allCases { try deleteAll(withPrefix: ended.keys.feed(plane), in: .feed) }
        // This entry will say all that the last one did, unless that was a purge and this is not.
        if let earlier = try ended.predecessor.flatMap({ try retiredZone($0, in: address.database) }),
            earlier.status == .deleted || event.kind == .purged
        {
            try delete(address.database.feedKey(position: earlier.feedPosition), in: .zones)
        }
        try removeShares(in: ended)
        (ended.status, ended.liveBytes) = (.deleted, 0)
        if event.kind == .purged {
            // Earlier zones of the same name may have been deleted with their logs kept.
            for var incarnation in try incarnations(of: address).prefix(while: { $0.status != .purged }) {
                if !isRebuilding { try deleteAll(withPrefix: incarnation.keys.prefix, in: .log) }
                incarnation.status = .purged
                try setHorizon(.end, of: &incarnation)
                try store(incarnation, of: address)
                if incarnation.number == ended.number { ended = incarnation }
            }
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
}
