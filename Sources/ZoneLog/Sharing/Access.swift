import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// What one user may do in one zone. Every decision about access is made here.
enum Access {
    case owner
    /// Sees what is in their mirror, and writes within the shares that allow it.
    case participant(mirror: ZoneReader, user: String)
    /// In the public database.
    case granted(Grants)

    /// - Parameter zone: As the user reads it, which for a participant is their mirror.
    init(of author: Author, to zone: ZoneReader, schema: () throws -> StoredSchema) rethrows {
        if zone.source != nil {
            self = .participant(mirror: zone, user: author.user)
        } else if zone.address.id.owner == nil && !author.isOperator {
            self = .granted(Grants(author: author, schema: try schema().schema))
        } else {
            self = .owner
        }
    }

    /// The public database belongs to the host.
    static func isOwner(_ author: Author, of zone: ZoneID) -> Bool {
        zone.owner?.hasSameBytes(as: author.user) ?? author.isOperator
    }

    /// Set where some of the zone's records have to be left out of what is read.
    var readFilter: Grants? {
        if case .granted(let grants) = self, grants.hidesAnything { grants } else { nil }
    }

    func requireHistory(of zone: ZoneID) throws {
        if case .owner = self { return }
        if case .granted = self, readFilter == nil { return }
        throw ZoneLogError(
            .permissionFailure,
            "The history of \(zone) is only for its owner, or one who may read all of it. Fetch its changes instead.")
    }

    func requireUploading() throws {
        guard case .participant(let mirror, let user) = self, let source = mirror.source,
            try !source.transaction.shares(acceptedBy: user, in: source.state).contains(where: {
                $0[user]?.permission == .readWrite
            })
        else { return }
        throw ZoneLogError(.permissionFailure, "You may only read \(source.address.id). Ask its owner for more.")
    }

    /// - Parameter record: From the owner's zone.
    func canSee(_ record: RecordHeader) throws -> Bool {
        switch self {
        case .owner: true
        case .participant(let mirror, _): try mirror.head(of: record.id)?.isDeletion == false
        case .granted(let grants): grants.allow(.read, record)
        }
    }

    /// A record of the owner's as this user may have it.
    func present(_ record: Record, isRetry: Bool = false) throws -> Record {
        guard case .participant(let mirror, _) = self, let source = mirror.source, let stored = record.stored,
            record.parent != nil
        else { return record }
        // A retry may bring back a record that has since left their view, and whose parent they never knew.
        let hidesParent =
            try source.transaction.share(of: record.id, in: source.state) != nil
            || isRetry && record.parent.map { try mirror.head(of: $0) == nil } == true
        return hidesParent ? withExtendedLifetime(stored) { Record(stored.header.withoutParent) } : record
    }
}

/// The public database's rules for one user. A type without grants is read by anyone, created by any signed-in user,
/// and changed by its creator.
struct Grants: Sendable {
    private let user: ByteString?
    private let roles: Set<String>
    private let schema: Schema

    private static let usual: [String: Set<Schema.Permission>] = [
        "_world": [.read], "_icloud": [.create], "_creator": [.write],
    ]

    init(author: Author, schema: Schema) {
        user = author.isAnonymous ? nil : author.user.withView(ByteString.init)
        roles =
            author.isAnonymous ? ["_world"] : author.roles.subtracting(Schema.systemRoles).union(["_world", "_icloud"])
        self.schema = schema
    }

    fileprivate var hidesAnything: Bool { schema.types.keys.contains { !allow(.read, type: $0, isCreator: false) } }

    func allow(_ permission: Schema.Permission, _ record: RecordHeader) -> Bool {
        allow(
            permission, type: record.type.string, isCreator: user?.withView(record.stamps.created.user.equals) ?? false)
    }

    fileprivate func allow(_ permission: Schema.Permission, type: String, isCreator: Bool) -> Bool {
        let grants = schema.types[type].flatMap { $0.grants.isEmpty ? nil : $0.grants } ?? Self.usual
        return (permission == .read || user != nil)
            && grants.contains { role, granted in
                granted.contains(permission) && (roles.contains(role) || (role == "_creator" && isCreator))
            }
    }
}

/// Judges one modify by someone who is not the zone's owner. No refusal tells them of a record that they cannot see.
struct WriteCheck {
    let access: Access
    private let zone: ZoneReader
    private var stored: Membership

    /// Nil for the owner.
    init?(_ access: Access, in zone: ZoneReader) throws {
        if case .owner = access { return nil }
        self.access = access
        self.zone = zone
        stored = try Membership(in: zone) { try zone.liveEvent(for: $0)?.header().parentID }
    }

    /// A record that they cannot see is absent for them.
    func visible(_ event: StoredEvent?) throws -> StoredEvent? {
        try event.flatMap { try access.canSee($0.header()) ? $0 : nil }
    }

    /// A participant has a share's root without its parent, and so must not clear that by saving it.
    func keepingParent(_ save: ModifyRequest.Save, over server: StoredEvent?) throws -> ModifyRequest.Save {
        guard let record = try server?.header(), try isRoot(record.id) else { return save }
        var kept = save
        // Any parent that they name is refused alike, or they could guess at the real one.
        (kept.parent, kept.setsParent) = (save.parent == nil ? record.parentID : record.id, true)
        return kept
    }

    /// The items that are not allowed, given the others.
    mutating func refusals(of state: EndState) throws -> [Record.ID: ZoneLogError] {
        let saves = Dictionary(state.saves.map { ($0.id, $0) }) { first, _ in first }
        var after = try Membership(in: zone) { [zone] in
            try saves[$0].map(\.parent) ?? zone.liveEvent(for: $0)?.header().parentID
        }
        var errors: [Record.ID: ZoneLogError] = [:]
        for save in state.saves where try !allows(save, among: saves, after: &after) {
            errors[save.id] = Self.refusal(of: "save", save.id)
        }
        guard errors.isEmpty else { return errors }
        // In the public database, a record that names an owner has agreed to go with it.
        for id in state.deleted where state.causes[id] == id || zone.address.id.owner != nil {
            guard let record = try zone.liveEvent(for: id)?.header(), try isRoot(id) || !canChange(record),
                let cause = state.causes[id]
            else { continue }
            errors[cause] = Self.refusal(of: "delete", cause)
        }
        // What holds a record back would otherwise be named.
        for hold in state.holds where state.causes[hold.source.record] == nil && saves[hold.source.record] == nil {
            guard try visible(zone.liveEvent(for: hold.source.record)) == nil, let cause = state.causes[hold.target]
            else { continue }
            errors[cause] = Self.refusal(of: "delete", cause)
        }
        return errors
    }

    /// A limit's message can count or name what they cannot see.
    static func reworded(_ error: ZoneLogError) -> ZoneLogError {
        guard
            let limit = ["parentDepth", "ownedRecords"].first(where: {
                error.code == .limitExceeded && error.message.contains("limit " + $0)
            })
        else { return error }
        return ZoneLogError(
            .limitExceeded, "The change would go past the limit \(limit). Use a flatter tree, or more owners.")
    }

    private mutating func allows(_ save: Proposal, among saves: [Record.ID: Proposal], after: inout Membership) throws
        -> Bool
    {
        if let current = save.current {
            guard try canChange(current), try !(save.movesParent && isRoot(save.id)) else { return false }
        } else if try zone.liveEvent(for: save.id) != nil {
            return false
        }
        switch access {
        case .owner:
            return true
        case .granted(let grants):
            guard save.current != nil || grants.allow(.create, type: save.type, isCreator: false) else { return false }
        case .participant(_, let user):
            guard try after.share(of: save.id)?[user].map({ $0.hasAccepted && $0.permission == .readWrite }) == true
            else { return false }
        }
        // A new tie would hold back, or reveal, a record outside their reach.
        let old = try save.current.map(Link.outgoing(from:)) ?? []
        for link in save.changedLinks ?? []
        where saves[link.record] == nil
            && !old.contains(where: { $0.record == link.record && $0.kinds.isSuperset(of: link.kinds) })
        {
            let target = try zone.liveEvent(for: link.record)?.header()
            guard case .granted(let grants) = access else {
                if try target.map({ try canChange($0) }) != true { return false }
                continue
            }
            let isAllowed = try target.map { try link.kinds.holdsTarget ? canChange($0) : grants.allow(.read, $0) }
            guard isAllowed ?? !grants.hidesAnything else { return false }
        }
        // Giving a record an owner arranges for its deletion, and for that of all it owns.
        let owners = (save.changedLinks ?? []).filter { $0.kinds.contains(.owner) }
        guard case .participant = access, save.current != nil,
            !owners.allSatisfy({ link in old.contains { $0.record == link.record && $0.kinds.contains(.owner) } })
        else { return true }
        return try EndState(saves: [], deletions: [save.id], in: zone).deleted.allSatisfy { id in
            try !isRoot(id) && zone.liveEvent(for: id).map { try canChange($0.header()) } ?? true
        }
    }

    private mutating func canChange(_ record: RecordHeader) throws -> Bool {
        switch access {
        case .owner: true
        case .granted(let grants): grants.allow(.read, record) && grants.allow(.write, record)
        case .participant(_, let user):
            try stored.share(of: record.id)?[user].map { $0.hasAccepted && $0.permission == .readWrite } ?? false
        }
    }

    private func isRoot(_ id: Record.ID) throws -> Bool {
        try zone.transaction.share(of: id, in: zone.state) != nil
    }

    private static func refusal(of verb: String, _ id: Record.ID) -> ZoneLogError {
        ZoneLogError(
            .permissionFailure,
            "You may not \(verb) the record \(id): it, or a record that this would affect, is not yours to change. Keep within what you may write.",
            recordID: id)
    }
}

extension Engine {
    func access(of author: Author, to zone: ZoneReader) throws -> Access {
        try Access(of: author, to: zone) { try zone.transaction.schema(cache: schemaCache) }
    }
}

extension ModifyResult {
    func presented(to access: Access, token: ChangeToken, isRetry: Bool = false) throws -> ModifyResult {
        let shown = try items.map { item -> Item in
            switch item {
            case .saved(let record): .saved(try access.present(record, isRetry: isRetry))
            case .failed(let error): .failed(try error.presented(to: access, isRetry: isRetry))
            case .deleted: item
            }
        }
        return ModifyResult(items: shown, token: token)
    }
}

extension ZoneLogError {
    func presented(to access: Access, isRetry: Bool = false) throws -> ZoneLogError {
        var error = self
        error.serverRecord = try serverRecord.map { try access.present($0, isRetry: isRetry) }
        error.itemErrors = try itemErrors.map { try $0.presented(to: access) }
        return error
    }
}
