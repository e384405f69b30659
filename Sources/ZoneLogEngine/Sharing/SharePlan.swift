import ZoneLogState

/// Works out what one request does to a zone's shares: the edits that it asks for, and the shares whose roots it deletes.
struct SharePlan {
    private let zone: ZoneReader
    private let author: Author
    private let stamp: Stamp
    private let context: DecisionContext
    private var mirrors: MirrorPlan
    /// Each share that changes, in the order met. `old` is nil for a new one, and `new` for one that ends.
    private var changes: [(old: Share?, new: Share?)] = []
    private var places: [String: Int] = [:]

    /// - Parameter events: Those of the same modify. They must outlive the plan.
    /// - Parameter number: For a zone that the same group creates, where in the journal.
    init(
        for zone: ZoneReader, after events: [PlannedEvent] = [], by author: Author, stamp: Stamp,
        context: DecisionContext, createdAt number: Int? = nil
    ) throws {
        (self.zone, self.author, self.stamp, self.context) = (zone, author, stamp, context)
        mirrors = try MirrorPlan(for: zone, after: events, stamp: stamp, context: context, createdAt: number)
        for link in try mirrors.follow() { try change(link) { _ in nil } }
    }

    /// Each edit sees those before it.
    /// - Returns: The share's link, unless there was nothing to do.
    mutating func add(_ edit: ShareEdit) throws -> String? {
        switch edit.action {
        case .settled(let error):
            if let error { throw error }
            return nil
        case .leave(let link):
            try change(link) { [author] in try $0.without(author.user) }
            return nil
        case .change(let link, let edit):
            try requireOwner()
            try change(link, edit)
            return link
        case .create(let root, let setUp):
            try requireOwner()
            try root.map { try Names.validate($0.name, as: "record name") }
            let link = "s" + context.options.randomID().hexadecimal + context.options.randomID().hexadecimal
            var share = Share(zoneID: zone.address.id, root: root, link: link)
            try setUp(&share)
            let namesake = try zone.share(named: share.recordID.name).flatMap { places[$0.link] == nil ? $0 : nil }
            guard namesake == nil, !changes.contains(where: { $0.new?.recordID == share.recordID }) else {
                throw ZoneLogError(
                    .alreadyShared, "The zone has a share named \(share.recordID). Query for cloudkit.share to find it."
                )
            }
            try mirrors.create(share)
            try context.requireRoom(for: 0)
            try requireRoom(for: share, after: nil)
            places[link] = changes.count
            changes.append((nil, share))
            return link
        }
    }

    /// - Parameter edit: Returns nil to end the share.
    mutating func change(_ link: String, _ edit: (Share) throws -> Share?) throws {
        if places[link] == nil {
            guard let stored = try zone.tables.shares.stored(linked: link)?.share, stored.zoneID == zone.address.id
            else {
                throw ZoneLogError.unknownShare
            }
            places[link] = changes.count
            changes.append((stored, stored))
        }
        guard let place = places[link], let last = changes[place].new ?? changes[place].old else {
            throw ZoneLogError.unknownShare
        }
        let new = try edit(last)
        // A batch may both delete a root and end its share.
        guard changes[place].new != nil || new == nil else { throw ZoneLogError.unknownShare }
        try new.map { try requireRoom(for: $0, after: last) }
        if new == nil { mirrors.noteEnd(of: link) }
        changes[place].new = new
    }

    /// As the request leaves it.
    func share(linked link: String) -> Share? {
        places[link].flatMap { changes[$0].new }
    }

    /// They go just before the commit of the request's own events.
    mutating func commits() throws -> [PlannedCommit] {
        let changed = changes.filter { $0.old != $0.new }
        return try mirrors.commits(after: changed)
            + changed.compactMap { old, new in
                (new ?? old).map { context.plan(.share(ShareChange(share: $0, isEnded: new == nil, stamp: stamp))) }
            }
    }

    private func requireOwner() throws {
        let id = zone.address.id
        guard id.owner != nil else {
            throw ZoneLogError(.badDatabase, "Everyone can read the public database, so it has no shares.")
        }
        guard Access.isOwner(author, of: id) else {
            throw ZoneLogError(.permissionFailure, "Only the owner of \(id) can change its shares.")
        }
    }

    private func requireRoom(for share: Share, after old: Share?) throws {
        if case let count = share.participants.count,
            count > max(context.limits.participants, old?.participants.count ?? 0)
        {
            throw ZoneLogError.overLimit(
                "participants", of: context.limits.participants, "The share would have \(count) participants",
                "Remove some.")
        }
        if share.members.count > old?.members.count ?? 0 { try context.requireRoom(for: 0) }
    }
}

extension Share {
    func without(_ user: String) throws -> Share {
        guard self[user] != nil else { throw ZoneLogError.unknownShare }
        var share = self
        share[user] = nil
        return share
    }
}
