import ZoneLogState

/// Judges one modify by someone who is not the zone's owner. No refusal tells them of a record that they cannot see.
struct WriteCheck {
    private let access: Access
    private let zone: ZoneReader
    private let users: KnownUsers
    private var stored: ShareFinder
    /// Whether they may delete a record and all that it owns. It is kept, as a batch may be judged many times over.
    private var mayDelete: [Record.ID: Bool] = [:]

    /// Nil for the owner.
    init?(_ access: Access, in zone: ZoneReader, users: KnownUsers) throws {
        if case .owner = access { return nil }
        self.access = access
        self.zone = zone
        self.users = users
        stored = try ShareFinder(in: zone)
    }

    /// A record that they cannot see is absent for them.
    func visible(_ event: StoredEvent?) throws -> StoredEvent? {
        try event.flatMap { try access.canSee($0.header()) ? $0 : nil }
    }

    /// A participant has a share's root without its parent, and so must not clear that by saving it.
    func keepingParent(_ save: ModifyRequest.Save, over server: StoredEvent?) throws -> ModifyRequest.Save {
        guard let record = try server?.header(), try zone.isRoot(record.id) else { return save }
        var kept = save
        // Any parent that they name is refused alike, or they could guess at the real one.
        (kept.parent, kept.setsParent) = (save.parent.isEmpty ? record.parent : record.name, true)
        return kept
    }

    /// The saves that are not allowed, given the others.
    mutating func refusals(ofSavesIn state: EndState) throws -> [Record.ID: ZoneLogError] {
        var after = try ShareFinder(in: zone) { try state.parent(of: $0) }
        var errors: [Record.ID: ZoneLogError] = [:]
        for save in state.saves where try !allows(save, in: state, after: &after) {
            errors[save.id] =
                createsUserRecord(save) ? Self.refusal(toCreateUser: save.id) : Self.refusal(of: "save", save.id)
        }
        return errors
    }

    mutating func refusals(ofDeletionsIn state: EndState) throws -> [Record.ID: ZoneLogError] {
        var errors: [Record.ID: ZoneLogError] = [:]

        // In the public database, a record that names an owner has agreed to go with it.
        for removal in state.removals {
            let (record, cause) = (removal.header, state.cause(of: removal))
            guard cause == record.id || zone.address.id.owner != nil, try zone.isRoot(record.id) || !canChange(record)
            else { continue }
            errors[cause] = Self.refusal(of: "delete", cause)
        }
        // What holds a record back would otherwise be named.
        for hold in state.holds
        where try state.save(of: hold.source) == nil && visible(zone.liveEvent(for: hold.source)) == nil {
            errors[hold.cause] = Self.refusal(of: "delete", hold.cause)
        }
        return errors
    }

    /// Deleting a user's blank record changes nothing, but only those who could change it are told that it went.
    mutating func refusal(toDeleteBlank record: RecordHeader) throws -> ZoneLogError? {
        try canChange(record) ? nil : Self.refusal(of: "delete", record.id)
    }

    private mutating func allows(_ save: Proposal, in state: EndState, after: inout ShareFinder) throws
        -> Bool
    {
        if let current = save.current {
            guard try canChange(current), try !(save.movesParent && zone.isRoot(save.id)) else { return false }
        } else if try createsUserRecord(save) || isTaken(save.id) {
            return false
        }
        switch access {
        case .owner:
            return true
        case .granted(let grants):
            guard save.current != nil || grants.allow(.create, type: save.type, isCreator: false) else { return false }
        case .participant(let view):
            guard try view.permission(in: after.share(of: save.id)) == .readWrite else { return false }
        }

        let old = try save.current.map(Link.outgoing(from:)) ?? []
        func isNew(_ kinds: Link.Kinds, to target: Record.ID) -> Bool {
            !old.contains { $0.record == target && $0.kinds.isSuperset(of: kinds) }
        }
        for link in save.changedLinks ?? []
        where state.save(of: link.record) == nil && isNew(link.kinds, to: link.record) {
            guard try canAdd(link) else { return false }
        }
        guard case .participant = access, try save.gainsOwner() else { return true }
        if let known = mayDelete[save.id] { return known }
        var deletion = EndState(deletions: [save.id], in: zone)
        try deletion.cascade()
        let isAllowed = try deletion.removals.allSatisfy { try !zone.isRoot($0.header.id) && canChange($0.header) }
        mayDelete[save.id] = isAllowed
        return isAllowed
    }

    /// A new link could hold back, or reveal, a record outside their reach.
    private mutating func canAdd(_ link: Link) throws -> Bool {
        let target = try zone.currentRecord(link.record, among: users)?.header()
        guard case .granted(let grants) = access else { return try target.map { try canChange($0) } ?? false }
        guard let target else { return !grants.hidesAnything }
        return try link.kinds.holdsTarget ? canChange(target) : grants.allow(.read, target)
    }

    private mutating func canChange(_ record: RecordHeader) throws -> Bool {
        switch access {
        case .owner: true
        case .granted(let grants): grants.allow(.read, record) && grants.allow(.write, record)
        case .participant(let view): try view.permission(in: stored.share(of: record.id)) == .readWrite
        }
    }

    /// By a record that they cannot see, or by another user's blank one.
    private func isTaken(_ id: Record.ID) throws -> Bool {
        guard let holder = try zone.currentRecord(id, among: users) else { return false }
        guard case .granted(let grants) = access, !holder.isLogged else { return true }
        return !grants.isOwnName(id)
    }

    private func createsUserRecord(_ save: Proposal) -> Bool {
        zone.address.id.owner == nil && save.current == nil && save.type == Record.userType
    }

    private static func refusal(toCreateUser id: Record.ID) -> ZoneLogError {
        ZoneLogError(
            .permissionFailure,
            "You may not create the record \(id): each user has one of the type Users already. Update yours, which has your name.",
            recordID: id)
    }

    private static func refusal(of verb: String, _ id: Record.ID) -> ZoneLogError {
        ZoneLogError(
            .permissionFailure,
            "You may not \(verb) the record \(id): it, or a record that this would affect, is not yours to change. Keep within what you may write.",
            recordID: id)
    }
}
