import ZoneLogState

extension Zone {
    /// The records that a participant could see at a point, as their devices got them. Only the zone's owner can ask.
    ///
    /// It costs what `Snapshot.recordPages` does. Unless the point is a time, it first reads the store's journal from the zone's
    /// creation up to there.
    /// - Parameter point: It may be one of that user's tokens, which stands for all that its fetch was to bring. A token of the
    ///   owner's, or a sequence number, is the moment just after that commit.
    public func recordPages(
        seenBy user: String, at point: Point, desiredKeys: [String]? = nil, recordTypes: [String]? = nil,
        limit: Int? = nil
    ) throws -> Pages<[Record]> {
        try snapshot(at: point, seenBy: user).recordPages(
            desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
    }

    /// Only its pages are narrowed.
    package func snapshot(at point: Point, seenBy user: String) throws -> Snapshot {
        _ = try ownAddress(to: "see it as another user did")
        try Names.validate(user, as: "user name")
        guard let owner = id.owner else {
            throw ZoneLogError(.badDatabase, "The public database has no participants. Its grants say who reads what.")
        }
        guard !owner.hasSameBytes(as: user) else { return try snapshot(at: point) }
        let (token, sight) = try read { zone in
            let sight = try Sight(of: user, at: point, in: zone)
            return (try zone.token(atCommitEnd: sight.sequence), sight)
        }
        var snapshot = Snapshot(token: token, zone: self)
        snapshot.sight = sight
        return snapshot
    }
}

/// The shares that one user held at a point of the owner's log.
final class Sight: Sendable {
    let sequence: Int
    /// Nil stands for the whole zone.
    private let roots: Set<Record.ID?>
    /// For each parent that has been met, whether it was in one of them.
    private let known: Locked<[Record.ID: Bool]> = Locked([:])

    /// Shares have no sequence numbers, so only the journal puts them in order with the records.
    fileprivate init(of user: String, at point: Point, in zone: ZoneReader) throws {
        var (theirs, time): (ChangeToken?, Instant?) = (nil, nil)
        if case .token(let token) = point,
            try token.scope == zone.tables.mirrors.view(of: zone.address, for: user)?.scope
        {
            theirs = token
        }
        if case .time(let date) = point { time = try Instant(ofPoint: date) }
        if case .sequence(let number) = point, number > zone.state.head { time = Instant(microseconds: .max) }
        let wanted = try theirs == nil ? zone.commitEnd(at: point) : nil

        var (position, head, lastGroup): (Int, Int, Int?) = (zone.state.number, 0, nil)
        var held: [String: Record.ID?] = [:]
        func follow(_ change: ShareChange) {
            let isMember = !change.isEnded && change.share[user]?.hasAccepted == true
            held[change.share.link] = isMember ? .some(change.share.root) : nil
        }
        if let time {
            try zone.shareHistory(after: 0, limit: .max).changes.filter { $0.stamp.instant <= time }.forEach(follow)
        }
        while time == nil, head < wanted ?? .max, let (next, entry) = try zone.tables.journal.entry(after: position),
            entry.group <= lastGroup ?? .max
        {
            try zone.tables.spend(1)
            position = next
            if entry.commitID == theirs?.commitID { lastGroup = entry.group }
            if case .records(zone.state.number, let sequences, _) = entry.content, !sequences.isEmpty {
                // Compaction may have left no entry for the commit at its horizon.
                if sequences.lowerBound > wanted ?? .max { break }
                head = sequences.upperBound - 1
            } else if case .share(let change) = entry.whole, change.share.zoneID == zone.address.id {
                follow(change)
            }
        }
        if let theirs, lastGroup == nil || head < zone.state.horizon.sequence {
            // If it still holds, nothing that they could see has changed between it and the horizon.
            let view = try? zone.tables.mirrors.require(of: zone.address, for: user).view
            guard lastGroup != nil else { throw ZoneLogError.expired(.restored) }
            guard (try? view?.place(of: theirs)) != nil else { throw ZoneLogError.compacted(zone.address, zone.state) }
        }
        (sequence, roots) = (wanted ?? max(head, zone.state.horizon.sequence), Set(held.values))
    }

    /// One of the saves at that point as they had it, or nil if it was hidden from them.
    func shown(_ event: StoredEvent, in zone: ZoneReader) throws -> StoredEvent? {
        guard !roots.contains(nil) else { return event }
        let record = try event.header()
        if roots.contains(record.id) {
            return event.showing(zone.tables.keep(record.withoutParent.bytes), as: event.kind)
        }
        let isShared = try known.withLock { known in
            var (path, next): ([Record.ID], Record.ID?) = ([], roots.isEmpty ? nil : record.parentID)
            while let id = next, known[id] == nil, !roots.contains(id) {
                path.append(id)
                known[id] = false
                next = try zone.save(of: id, at: sequence)?.header().parentID
            }
            let isShared = next.map { known[$0] ?? true } ?? false
            for id in path { known[id] = isShared }
            return isShared
        }
        return isShared ? event : nil
    }
}
