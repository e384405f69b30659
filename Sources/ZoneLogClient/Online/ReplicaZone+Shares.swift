import ZoneLogModel

/// Changing a share needs the network. Reading one does not.
extension ReplicaZone {
    /// As the server last showed them: all of them to the owner, and to a participant those that they have accepted.
    ///
    /// They are fetched with each change to the zone's records, at each `sync()`, and by `fetchShares()`.
    public func shares() throws -> [Share] {
        try read { try $0.transaction.shares(in: $0.zone) } ?? []
    }

    /// Asks the server. Call it when you show the participants, as a live sync does not hear of someone accepting.
    @discardableResult
    public func fetchShares() async throws -> [Share] {
        try await replica.takingTurn(at: .exchange) { try await replica.pull(id) }
        return try shares()
    }

    /// Shares a record with everything under it by `parent`, or with nil the whole zone. If that is shared already, returns its share.
    ///
    /// It first sends the unsent edits, which may have made that record.
    @discardableResult
    public func share(_ root: Record.ID? = nil) async throws -> Share {
        try await replica.sendEverything()
        return try await change(.create(in: id, root: root))
    }

    /// Invites a user, or changes what they may do. Your app gets the share's `link` to them.
    @discardableResult
    public func invite(_ user: String, to share: Share, permission: Share.Permission) async throws -> Share {
        try await change(.invite(user, to: share, permission))
    }

    /// Removes a participant. While the link is open, they can accept again.
    @discardableResult
    public func remove(_ user: String, from share: Share) async throws -> Share {
        try await change(.remove(user, from: share))
    }

    /// Sets what anyone with the link may do. Nil closes it, and removes those who came by it.
    @discardableResult
    public func setLinkPermission(_ permission: Share.Permission?, of share: Share) async throws -> Share {
        try await change(.setLinkPermission(permission, of: share))
    }

    /// Ends a share for everyone. Its records stay with the owner.
    public func stopSharing(_ share: Share) async throws {
        try require(isOwner: true, to: "end")
        try await replica.perform(.stop(share), in: share.zoneID)
    }

    /// For a participant. It first sends their unsent edits, and the share's records then leave the device.
    public func leave(_ share: Share) async throws {
        try require(isOwner: false, to: "leave")
        try await replica.sendEverything()
        try await replica.perform(.leave(share), in: share.zoneID)
    }

    private func change(_ request: ShareRequest) async throws -> Share {
        try require(isOwner: true, to: "make or change")
        guard let share = try await replica.perform(request, in: id) else { throw ZoneLogError.answerToAnotherRequest }
        return share
    }

    private func require(isOwner: Bool, to verb: String) throws {
        try id.validate()
        guard (replica.transport.scope(of: id) == .private) != isOwner else { return }
        throw ZoneLogError(
            .permissionFailure,
            "Only \(isOwner ? "the owner of" : "a participant in") the zone \(id) can \(verb) a share of it.")
    }
}

extension Replica {
    /// Joins a share, and fetches its newest records. It is no error to accept twice.
    /// - Throws: `unknownItem` if there is no such share, or it is not open to this user.
    @discardableResult
    public func acceptShare(link: String) async throws -> Share {
        guard let share = try await perform(.accept(link: link), in: nil) else {
            throw ZoneLogError.answerToAnotherRequest
        }
        return share
    }

    /// The change stands even if its zone cannot then be fetched, so that failure is left to the next sync.
    @discardableResult
    fileprivate func perform(_ request: ShareRequest, in zone: ZoneID?) async throws -> Share? {
        let share = try await transport.perform(request)
        guard let id = share?.zoneID ?? zone else { return share }
        try id.validate()
        try await store.write { transaction, _ in try transaction.noteChange(to: id) }
        try? await takingTurn(at: .exchange) {
            // The first page of a new zone has no shares.
            for _ in 0..<2 { try await pull(id) }
            try await store.scrub()
        }
        progress.wake(.exchange)
        return share
    }
}
