import ZoneLogState

/// Works out what a change to a zone or its shares means for the shares' mirrors and the participants' views.
///
/// Their commits go into the journal just before the commit that causes them.
struct MirrorPlan {
    private struct Update {
        let root: Record.ID?
        var saves: [MirrorCommits.Save] = []
        var deletions: [Record.ID] = []
    }

    private let zone: ZoneReader
    private let events: [PlannedEvent]
    private let written: [Record.ID: PlannedEvent]
    private var planned: MirrorCommits
    private var updates: [String: Update] = [:]
    /// The links of the shares that end, and the roots of those that begin.
    private var ended: Set<String> = []
    private var newRoots: Set<Record.ID?> = []

    /// - Parameter events: Those of a modify. They must outlive the plan.
    init(
        for zone: ZoneReader, after events: [PlannedEvent] = [], stamp: Stamp, context: DecisionContext,
        createdAt number: Int? = nil
    ) throws {
        (self.zone, self.events) = (zone, events)
        written = Dictionary(events.map { ($0.record.header.id, $0) }) { first, _ in first }
        planned = try MirrorCommits(
            ofZone: number ?? zone.state.number, in: context.tables, stamp: stamp, nextID: context.options.randomID)
    }

    /// Throws unless the new share overlaps no other, once the events are applied.
    mutating func create(_ share: Share) throws {
        func isRoot(_ id: Record.ID?) throws -> Bool {
            try newRoots.contains(id)
                || zone.tables.shares.link(of: id, in: zone.state).map { !ended.contains($0) } == true
        }
        if let root = share.root, try save(of: root) == nil { throw ZoneLogError.unknownRecord(root) }
        guard try !isRoot(nil) else { throw ZoneLogError.nested(share.root) }
        var ancestor = share.root
        while let id = ancestor {
            guard try !isRoot(id) else { throw ZoneLogError.nested(share.root) }
            ancestor = try save(of: id)?.record.parentID
        }
        let saves = try saves(under: share.root)
        if try !newRoots.isEmpty || zone.tables.shares.exist(in: zone.state),
            try saves.contains(where: { try isRoot($0.record.id) })
        {
            throw ZoneLogError.nested(share.root)
        }
        newRoots.insert(share.root)
        try planned.create(share.link, root: share.root, holding: saves)
    }

    mutating func noteEnd(of link: String) {
        ended.insert(link)
    }

    /// - Parameter changes: Each share before and after. A request that gains a share changes no other.
    mutating func commits(after changes: [(old: Share?, new: Share?)]) throws -> [PlannedCommit] {
        // Losing a share deletes all that it had, so one that ends needs no more events.
        for (link, update) in updates.sorted(by: { $0.key < $1.key }) where !ended.contains(link) {
            try planned.update(link, root: update.root, saving: update.saves, deleting: update.deletions)
        }
        var lost: [UserName: [String]] = [:]
        for case (let old?, let new) in changes {
            let (before, after) = (Self.users(of: old), new.map(Self.users) ?? [])
            for user in before.subtracting(after) { lost[user, default: []].append(old.link) }
            for user in after.subtracting(before).sorted() {
                if let view = try zone.tables.mirrors.view(of: zone.address, for: user.text) {
                    try planned.give(old.link, to: view)
                }
            }
        }
        for (user, links) in lost.sorted(by: { $0.key < $1.key }) { try take(links, from: user) }
        for link in ended.sorted() { try planned.end(link) }
        return planned.commits
    }

    /// For a zone that is about to be deleted or purged.
    mutating func endAll(as kind: ZoneEvent.Kind) throws -> [PlannedCommit] {
        let views = try zone.tables.mirrors.liveViews(of: zone.address).compactMap { view in
            try zone.tables.zones.latest(view).map { (id: view.id, state: $0) }
        }
        for (id, state) in try views + zone.tables.zones.mirrors(of: zone.state) where state.status == .live {
            planned.end(id, state, as: kind)
        }
        return planned.commits
    }

    /// Finds the events' records in the shares that there were before.
    /// - Returns: The links of those whose roots are deleted.
    mutating func follow() throws -> [String] {
        guard try !events.isEmpty && zone.tables.shares.exist(in: zone.state) else { return [] }
        var before = try ShareFinder(in: zone)
        var after = try ShareFinder(in: zone) { [zone, written] in
            try (written[$0]?.record.header ?? zone.liveEvent(for: $0)?.header())?.parentID
        }
        var (updates, rootless): ([String: Update], [String]) = ([:], [])
        func note(_ record: RecordHeader, at sequence: Int, from old: ShareFinder.Found?, to new: ShareFinder.Found?) {
            if let new { updates[new.link, default: Update(root: new.root)].saves.append((record, sequence)) }
            if let old, old.link != new?.link {
                updates[old.link, default: Update(root: old.root)].deletions.append(record.id)
            }
        }
        for event in events {
            let (record, id) = (event.record.header, event.record.header.id)
            let isNew = try zone.head(of: id)?.isDeletion != false
            let old = try isNew ? nil : before.share(of: id)
            let new = event.isDeletion ? nil : try after.share(of: id)
            note(record, at: event.sequence, from: old, to: new)
            if event.isDeletion, let old, old.root == id { rootless.append(old.link) }
            guard !event.isDeletion, !isNew else { continue }
            if new?.root == id, let parent = record.parentID, try after.share(of: parent) != nil {
                throw ZoneLogError.nested(id)
            }
            guard old?.link != new?.link else { continue }
            // What lies under it moves too, unless this commit has its own event for it.
            for below in try zone.liveEvents(under: id, skipping: { written[$0] != nil }).dropFirst() {
                let header = try below.header()
                let own = try before.share(of: header.id)
                if own?.root == header.id && new != nil { throw ZoneLogError.nested(id) }
                if own?.link == old?.link { note(header, at: below.sequence, from: old, to: new) }
            }
        }
        self.updates = updates
        return rootless
    }

    /// A record as the events leave it.
    private func save(of id: Record.ID) throws -> MirrorCommits.Save? {
        if let event = written[id] { return event.isDeletion ? nil : (event.record.header, event.sequence) }
        return try zone.liveEvent(for: id).map { (try $0.header(), $0.sequence) }
    }

    /// A record and everything under it, as the events leave them. For nil, the whole zone.
    private func saves(under root: Record.ID?) throws -> [MirrorCommits.Save] {
        let new: [MirrorCommits.Save] = events.filter { !$0.isDeletion }.map { ($0.record.header, $0.sequence) }
        func stored(under id: Record.ID?) throws -> [MirrorCommits.Save] {
            try zone.liveEvents(under: id) { written[$0] != nil }.map { (try $0.header(), $0.sequence) }
                .filter { written[$0.record.id] == nil && $0.record.id != id }
        }
        guard let root else { return try stored(under: nil) + new }
        let children = Dictionary(grouping: new, by: \.record.parentID)
        var (found, next) = (try save(of: root).map { [$0] } ?? [], 0)
        while next < found.count {
            let id = found[next].record.id
            if id == root || written[id] != nil { found += try stored(under: id) }
            found += children[id] ?? []
            next += 1
        }
        return found
    }

    /// A view ends with its last share.
    private mutating func take(_ links: [String], from user: UserName) throws {
        let tables = zone.tables
        guard let view = try tables.mirrors.view(of: zone.address, for: user.text),
            let state = try tables.zones.latest(view), state.status == .live
        else { return }
        guard try tables.shares.memberships(of: user.text, in: zone.state, limit: links.count + 1).count > links.count
        else {
            return planned.end(view.id, state, as: .deleted)
        }
        for link in links { planned.take(link, from: view) }
    }

    private static func users(of share: Share) -> Set<UserName> {
        Set(share.members.map { UserName($0.user) })
    }
}

extension DecisionContext {
    /// Deletes or purges a zone's latest incarnation, and before that its mirrors and views.
    func planEnd(of zone: ZoneAddress, _ state: ZoneState, as kind: ZoneEvent.Kind, stamp: Stamp) throws
        -> [PlannedCommit]
    {
        var mirrors = try MirrorPlan(for: ZoneReader(zone, state: state, in: tables), stamp: stamp, context: self)
        let ends = try state.status == .live ? mirrors.endAll(as: kind) : []
        return ends + [plan(kind, of: zone, incarnation: state.incarnation, stamp: stamp)]
    }
}

extension ZoneLogError {
    fileprivate static func nested(_ id: Record.ID?) -> ZoneLogError {
        ZoneLogError(
            .alreadyShared,
            "That would put \(id.map { "the record \($0), or one under it," } ?? "the zone's records") in two shares. Stop sharing one of them first.",
            recordID: id)
    }
}
