/// What one participant has of a zone, within one transaction.
package final class SharedView {
    /// The owner's zone, with all that is hidden from them.
    package let source: ZoneReader
    package let user: String
    private let own: ZoneReader
    private var shares: ShareFinder
    private var loaded: Timeline?

    init(_ address: ZoneAddress, state: ZoneState, of source: ZoneReader) throws {
        (self.source, user, shares) = (source, address.id.owner ?? "", try ShareFinder(in: source))
        own = ZoneReader(address, state: state, in: source.tables)
    }

    /// Nil unless they hold the share.
    package func permission(in share: ShareFinder.Found?) throws -> Share.Permission? {
        try share.flatMap { try source.tables.shares.permission(of: user, in: source.state, linked: $0.link) }
    }

    /// Nil for a record that is hidden from them, or does not exist.
    package func liveEvent(for id: Record.ID) throws -> StoredEvent? {
        try source.liveEvent(for: id).flatMap(shown)
    }

    /// One of the owner's live saves, as they may have it.
    func shown(_ event: StoredEvent) throws -> StoredEvent? {
        let record = try event.header()
        let share = try shares.share(of: record.id)
        guard try permission(in: share) != nil else { return nil }
        return share?.root == record.id
            ? event.showing(source.tables.keep(record.withoutParent.bytes), as: event.kind) : event
    }

    package func recordCount() throws -> Int {
        try timeline().held.reduce(0) { $0 + $1.mirror.state.recordCount }
    }

    package func currentToken() throws -> ChangeToken {
        let (head, commitID) = try timeline().head
        return own.token(head: head, commitID: commitID)
    }

    /// Their token once a write of their own is applied, which changes no mirror that they do not hold.
    package func token(after commits: [PlannedCommit]) throws -> ChangeToken {
        guard let commit = commits.last(where: { $0.zone?.isMirror == true }),
            let last = commit.records?.sequences.last,
            let step = try source.tables.views.lastStep(of: own.state)
        else { return try currentToken() }
        return own.token(head: step.offset + last, commitID: commit.id)
    }

    /// Whether compaction may have forgotten a request that they made after a token. It is kept in the owner's zone,
    /// which is compacted before its mirrors are.
    package func mayHaveLostReceipts(since token: ChangeToken) throws -> Bool {
        let (timeline, horizon) = (try timeline(), source.state.horizon)
        _ = try place(of: token)
        var head = token.head
        if let (former, end) = try former(), head <= former.head {
            guard head == former.head else { return horizon.sequence != former.sourceHorizon }
            head = end
        }
        // The time that counts is the mirror's own: the owner's save that it points at may be far older, or gone.
        return try horizon != .start
            && timeline.memberships.contains { membership in
                guard
                    let next = try membership.mirror.retainedEvent(
                        from: timeline.lastDeletion(at: head, in: membership) + 1)
                else { return false }
                return try next.sequence <= membership.loss?.clock ?? .max && next.header().time <= horizon.time
            }
    }

    func timeline() throws -> Timeline {
        let timeline = try loaded ?? Timeline(of: own.state, source: source)
        loaded = timeline
        return timeline
    }

    /// Where a token stands. It throws unless this view's history is the one that the token was issued from.
    package func place(of token: ChangeToken, forBackfill: Bool = false) throws -> (position: Int, floor: Int) {
        try own.requireOrigin(of: token, allowingBackfill: forBackfill)
        let (timeline, isFollowing) = (try timeline(), token.kind != .backfill)
        let (horizon, head) = (timeline.horizon, timeline.head)
        if let (former, end) = try former(), token.head <= former.head {
            guard token.head < former.head || token.commitID == former.commitID else {
                throw ZoneLogError.expired(.restored)
            }
            // The old positions are gone, so one that is behind gets every record again, and every deletion.
            let position = token.position == former.head ? end : former.head
            guard !isFollowing || (max(token.position, token.floor) >= former.horizon && position >= horizon) else {
                throw compacted
            }
            return (forBackfill ? end : position, 0)
        }
        guard !isFollowing || max(token.position, token.floor) >= horizon else { throw compacted }
        if token.head >= horizon {
            let commitID = try token.head >= head.position ? head.commitID : timeline.commitID(at: token.head)
            guard token.head <= head.position, token.commitID == commitID else { throw ZoneLogError.expired(.restored) }
        }
        return (token.position, token.floor)
    }

    /// What is left of the log that format 1 kept for them, and the position that stands for its end.
    private func former() throws -> (FormerView, end: Int)? {
        let steps = try timeline().steps
        return steps.first?.change.former.map { ($0, steps.prefix($0.changeCount).last?.end ?? $0.head) }
    }

    private var compacted: ZoneLogError {
        ZoneLogError(
            .changeTokenExpired,
            "That part of the history of \(source.address.id) has been compacted. To sync, fetch again without a token.",
            expiry: .compacted)
    }
}
