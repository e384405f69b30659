import ZoneLogState

extension Zone {
    /// Shares a record with everything under it by `parent`. If it is shared already, returns its share.
    ///
    /// Nobody else can see it until they are invited or the link is opened, and they accept.
    /// - Throws: `alreadyShared` if a record would be in two shares.
    @discardableResult
    public func share(_ root: Record.ID) async throws -> Share {
        try await share(ofRoot: root)
    }

    /// As `share(_:)`, for every record that the zone has or will have.
    @discardableResult
    public func share() async throws -> Share {
        try await share(ofRoot: nil)
    }

    package func share(ofRoot root: Record.ID?) async throws -> Share {
        do { return try await edit(.share(root)) } catch let error as ZoneLogError where error.code == .alreadyShared {
            let existing = try read {
                try $0.tables.shares.link(of: root, in: $0.state).flatMap($0.tables.shares.stored(linked:))
            }
            guard let existing else { throw error }
            return existing.share
        }
    }

    /// For its owner, the zone's shares. For a participant, those they have accepted, without anyone who has not.
    public func shares() throws -> [Share] {
        try read { zone in
            guard let source = zone.view?.source else { return try zone.tables.shares.all(in: zone.state) }
            return try zone.tables.shares.accepted(by: author.user, in: source.state).map(\.asParticipantsSeeIt)
        }
    }

    /// The share that a web client knows by this name, as `shares()` would give it.
    package func share(named id: Record.ID) throws -> Share? {
        try read { try $0.visibleShare(named: id) }
    }

    /// Invites a user, or changes what they may do.
    @discardableResult
    public func invite(_ user: String, to share: Share, permission: Share.Permission) async throws -> Share {
        try await edit(.invite(user, to: share, permission: permission))
    }

    /// Removes a participant. While the link is open, they can accept again.
    @discardableResult
    public func remove(_ user: String, from share: Share) async throws -> Share {
        try await edit(.remove(user, from: share))
    }

    /// Sets what anyone with the link may do. Nil closes it, and removes those who came by it.
    @discardableResult
    public func setLinkPermission(_ permission: Share.Permission?, of share: Share) async throws -> Share {
        try await edit(.setLinkPermission(permission, of: share))
    }

    /// Ends a share for everyone. Its records stay with the owner.
    public func stopSharing(_ share: Share) async throws {
        _ = try await editAlone(.stopSharing(share))
    }

    private func edit(_ edit: ShareEdit) async throws -> Share {
        guard let share = try await editAlone(edit) else { throw ZoneLogError.unknownShare }
        return share
    }

    private func editAlone(_ edit: ShareEdit) async throws -> Share? {
        if id.owner != nil { _ = try ownAddress(to: "change its shares") }
        do { return try await modify([], shares: [edit]).shares.first ?? nil } catch var error as ZoneLogError {
            error.itemErrors = []
            throw error
        }
    }
}

extension ZoneReader {
    func visibleShare(named id: Record.ID) throws -> Share? {
        guard let view else { return try share(named: id.name) }
        return try view.source.share(named: id.name).flatMap {
            $0[view.user]?.hasAccepted == true ? $0.asParticipantsSeeIt : nil
        }
    }

    func share(named name: String) throws -> Share? {
        let links = try [
            tables.shares.link(named: name, in: state),
            name == Share.zoneShareName ? tables.shares.link(of: nil, in: state) : nil,
            name.hasPrefix(Share.webPrefix) ? String(name.dropFirst(Share.webPrefix.count)) : nil,
        ]
        return try links.compactMap { try $0.flatMap(tables.shares.stored(linked:))?.share }
            .first { $0.zoneID == address.id && $0.recordID == Record.ID(name) }
    }
}
