import ZoneLogState

/// A page of a zone's changes, for a client that follows its shares as if they were records.
package struct PageWithShares: Sendable {
    /// Its own token leaves the shares out.
    package let changes: ChangePage
    package var token: ChangeToken
    package var moreComing: Bool
    /// The roots of `shares` and `endedShares` that are not among the changes.
    package var roots: [Record] = []
    package var shares: [Share] = []
    package var endedShares: [Record.ID] = []
    /// For each record in the page that is a root, its share's name.
    package var shareNames: [Record.ID: Record.ID] = [:]

    package init(_ changes: ChangePage) {
        (self.changes, token, moreComing) = (changes, changes.token, changes.moreComing)
    }

    package var isEmpty: Bool { changes.changes.isEmpty && shares.isEmpty && endedShares.isEmpty }
}

extension Zone {
    /// Shares follow the last page of records, so that a root can be sent again without going ahead of its parent.
    package func changesWithShares(
        since token: ChangeToken?, desiredKeys: [String]?, recordTypes: [String]?, limit: Int?
    ) throws
        -> PageWithShares
    {
        let options = try PageOptions(
            desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit, limits: engine.limits)
        return try read(ifBehind: \.moreComing) { zone in
            var page = PageWithShares(try zone.changes(since: token, options: options))
            let source = zone.view?.source ?? zone
            if let token, token.sharePosition > 0 {
                guard try zone.tables.journal.entry(at: token.sharePosition)?.commitID == token.shareCommitID else {
                    throw ZoneLogError.expired(.restored)
                }
                (page.token.sharePosition, page.token.shareCommitID) = (token.sharePosition, token.shareCommitID)
            }
            if !page.moreComing {
                try page.addShares(of: zone, since: token, options: options)
            }
            for record in try zone.tables.shares.exist(in: source.state) ? page.changes.records + page.roots : [] {
                let link = try zone.tables.shares.link(of: record.id, in: source.state)
                page.shareNames[record.id] = try link.flatMap(zone.tables.shares.stored(linked:))?.share.recordID
            }
            return page
        }
    }
}

extension PageWithShares {
    private static var maximumShares: Int { 200 }
    private static var maximumParticipants: Int { 10_000 }

    fileprivate mutating func addShares(of zone: ZoneReader, since given: ChangeToken?, options: PageOptions) throws {
        let (source, tables, start) = (zone.view?.source ?? zone, zone.tables, token.sharePosition)
        let limit = min(options.limit, Self.maximumShares)
        var (builder, sent, participants) = (PageBuilder(options, for: source), Set(changes.changes.map(\.id)), 0)
        for (index, change) in try tables.shares.changes(
            in: source.state, for: zone.view?.user, after: start, limit: limit + 1
        ).enumerated() {
            moreComing =
                index == limit || participants >= Self.maximumParticipants || builder.byteCount >= options.maximumBytes
            if moreComing { break }
            token.sharePosition = change.position
            var root: Record.ID?
            if let stored = try change.link.flatMap(tables.shares.stored(linked:)) {
                shares.append(zone.view == nil ? stored.share : stored.share.asParticipantsSeeIt)
                participants += stored.share.participants.count
                // An earlier page may have passed its creation, where it is no longer listed.
                root = stored.share.root
            } else if let ended = change.ended, let given {
                // A first fetch has had no share yet, but may have had its root. A later share or a record may have the name.
                if given.floor == 0,
                    try zone.visibleShare(named: ended.name) == nil
                        && (zone.view?.liveEvent(for: ended.name) ?? zone.liveEvent(for: ended.name)) == nil
                {
                    endedShares.append(ended.name)
                }
                root = ended.root
            }
            // A participant gets a root with its share and loses it with that, and their view has no events of its own.
            if let root, sent.insert(root).inserted, let event = try zone.liveEvent(for: root),
                try builder.admits(event)
            {
                builder.add(event)
            }
        }
        roots = try builder.finish().records
        token.shareCommitID = try tables.journal.entry(at: token.sharePosition)?.commitID ?? 0
    }
}
