import ZoneLogState

/// What one user may do in one zone. `WriteCheck` judges a modify by it.
enum Access {
    case owner
    /// Sees what is in the shares that they hold, and writes within those that allow it.
    case participant(SharedView)
    /// In the public database.
    case granted(Grants)

    /// - Parameter zone: As the user reads it, which for a participant is their view.
    init(of author: Author, to zone: ZoneReader, schema: () throws -> StoredSchema) rethrows {
        if let view = zone.view {
            self = .participant(view)
        } else if zone.address.id.owner == nil && !zone.address.id.isHidden && !author.isOperator {
            self = .granted(
                Grants(user: author.isAnonymous ? nil : author.user, roles: author.roles, schema: try schema().schema))
        } else {
            self = .owner
        }
    }

    /// The public database belongs to the host.
    static func isOwner(_ author: Author, of zone: ZoneID) -> Bool {
        author.standsInForOwner || zone.owner?.hasSameBytes(as: author.user) ?? author.isOperator
    }

    /// Set where some of the zone's records have to be left out of what is read.
    var readFilter: Grants? {
        if case .granted(let grants) = self, grants.hidesAnything { grants } else { nil }
    }

    var canReadHistory: Bool {
        switch self {
        case .owner: true
        case .participant: false
        case .granted(let grants): !grants.hidesAnything
        }
    }

    func requireHistory(of zone: ZoneID) throws {
        guard !canReadHistory else { return }
        throw ZoneLogError(
            .permissionFailure,
            "The history of \(zone) is only for its owner, or one who may read all of it. Fetch its changes instead.")
    }

    func requireUploading() throws {
        guard case .participant(let view) = self, case let source = view.source,
            try !source.tables.shares.memberships(of: view.user, in: source.state).contains(where: {
                $0.permission == .readWrite
            })
        else { return }
        throw ZoneLogError(.permissionFailure, "You may only read \(source.address.id). Ask its owner for more.")
    }

    /// - Parameter record: From the owner's zone.
    func canSee(_ record: RecordHeader) throws -> Bool {
        switch self {
        case .owner: true
        case .participant(let view): try view.liveEvent(for: record.id) != nil
        case .granted(let grants): grants.allow(.read, record)
        }
    }

    /// A record of the owner's as this user may have it.
    func present(_ record: Record, isRetry: Bool = false) throws -> Record {
        guard case .participant(let view) = self, let stored = record.stored, let parent = record.parent else {
            return record
        }
        // A retry may bring back a record that has since left their view, and whose parent they never knew.
        let hidesParent = try view.source.isRoot(record.id) || isRetry && view.liveEvent(for: parent) == nil
        return hidesParent ? withExtendedLifetime(stored) { Record(stored.header.withoutParent) } : record
    }
}

extension Zone {
    func access(to zone: ZoneReader) throws -> Access { try Access(of: author, to: zone, schema: zone.tables.schema) }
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
        var result = ModifyResult(items: shown, token: token)
        result.shares = shares
        return result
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
