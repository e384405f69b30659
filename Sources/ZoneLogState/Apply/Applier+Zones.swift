import ZoneLogStorage

extension Applier {
    func apply(_ event: ZoneEvent, horizon: Horizon, to address: ZoneAddress, at position: Int) throws {
        let current = try tables.zones.latest(address).flatMap { $0.isCreated ? $0 : nil }
        if event.kind == .created {
            if let current { try zones.retire(current, of: address) }
            var created = ZoneState(number: position, incarnation: event.incarnation, predecessor: current?.incarnation)
            if address.id.isView { try views.begin(address.id) }
            if horizon != .start { try setHorizon(horizon, of: &created) }
            return try zones.list(address, as: .changed, at: position, state: &created)
        }

        guard var ended = current else { throw ZoneLogError.damaged("The zone \(address.id) is missing") }
        if !isRebuilding {
            try receipts.remove(
                at: tables.receipts.positions(in: ended, through: .max, from: nil, limit: .max).positions, in: ended)
            try indexes.drop(of: ended.keys) { _ in true }
        }
        // Those who lost a share still need its mirror, to learn what to delete.
        if !address.id.isMirror || event.kind == .purged { try removeRecords(of: ended) }
        if address.id.isMirror { try views.advanceClock(of: address.id, to: event.clock) }
        try views.end(address.id, ended)
        // This entry will say all that the last one did, unless that was a purge and this is not.
        if let earlier = try ended.predecessor.flatMap({ try tables.zones.retired($0, in: address.database) }),
            earlier.status == .deleted || event.kind == .purged
        {
            try zones.unlist(earlier, of: address)
        }
        try shares.removeAll(in: ended)
        if ended.head > 0 { try accounts.release(ended, withLog: false) }
        ended.status = .deleted
        if event.kind == .purged {
            // Earlier zones of the same name may have been deleted with their logs kept.
            for var incarnation in try tables.zones.incarnations(of: address).prefix(while: { $0.status != .purged }) {
                if !isRebuilding { try debris.discard(incarnation.keys.prefix, in: .log) }
                incarnation.status = .purged
                try setHorizon(.end, of: &incarnation)
                try zones.store(incarnation, of: address)
                if incarnation.number == ended.number { ended = incarnation }
            }
            if !isRebuilding { try forgetMentions(of: address.id, keepingSubscriptions: event.keepsSubscriptions) }
        }
        try zones.list(address, as: event.kind == .purged ? .purged : .deleted, at: position, state: &ended)
    }

    func removeRecords(of zone: ZoneState) throws {
        guard zone.head > 0 else { return }
        let ranges =
            [(zone.keys.prefix, Table.heads), (zone.keys.prefix, .links)]
            + FeedPlane.allCases.map { (zone.keys.feed($0), .feed) }
        for (prefix, table) in ranges {
            if isRebuilding {
                try transaction.deleteAll(withPrefix: prefix, in: table)
            } else {
                try debris.discard(prefix, in: table)
            }
        }
    }

    /// The caller stores the state afterwards.
    func setHorizon(_ horizon: Horizon, of zone: inout ZoneState) throws {
        try horizons.set(horizon, of: zone)
        zone.horizon = horizon
        guard horizon == .end else { return }
        try assets.release(of: zone)
        if zone.head > 0 { try accounts.release(zone, withLog: true) }
        // With no log, nothing could rebuild the rest.
        zone = ZoneState(
            status: zone.status, number: zone.number, incarnation: zone.incarnation, predecessor: zone.predecessor,
            feedPosition: zone.feedPosition, horizon: .end)
    }

    /// Takes a zone's shares and subscriptions out of the journal.
    func forgetMentions(of zone: ZoneID, keepingSubscriptions: Bool) throws {
        for position in try MentionTable(transaction: transaction).positions(of: .zone(zone)).reversed() {
            switch try tables.journal.entry(at: position)?.whole {
            case .share(let change) where change.share.zoneID == zone:
                try replace(at: position, with: .forgotten)
            case .subscription(let stored, let stamp) where stored.subscription.zoneID == zone && !keepingSubscriptions:
                let versions = try MentionTable(transaction: transaction).positions(of: .subscription(stored.key))
                if versions.last == position { try subscriptions.remove(at: stored.key) }
                // A version for another zone has to stay replaced, in a rebuild and in a copy that has only that one.
                guard let earlier = versions.last(where: { $0 < position }),
                    case .subscription(var replaced, _) = try tables.journal.entry(at: earlier)?.whole,
                    replaced.subscription.zoneID != zone
                else {
                    try replace(at: position, with: .forgotten)
                    continue
                }
                replaced.status = .deleted
                try replace(at: position, with: .subscription(replaced, stamp))
            default:
                break
            }
        }
    }

    func replace(at position: Int, with new: PlannedCommit.Content) throws {
        try journal.change(at: position) { content in
            if case .whole(let whole) = content {
                try mentions.set(whole.mentions, at: position, to: false)
                try accounts.log(whole, sign: -1)
            }
            try mentions.set(new.mentions, at: position, to: true)
            try accounts.log(new, sign: 1)
            content = .whole(new)
        }
    }
}
