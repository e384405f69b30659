import ZoneLogState

extension Database {
    /// Joins a share, whose zone then appears in this user's shared database. It is no error to accept twice.
    /// - Throws: `unknownItem` if there is no such share, or it is not open to this user.
    @discardableResult
    public func acceptShare(link: String) async throws -> Share {
        let user = try signedInUser()
        return try await engine.changeShare(linked: link, by: author) { stored in
            var share = stored
            guard share.zoneID.owner?.hasSameBytes(as: user) != true else { return share }
            guard let permission = share[user]?.permission ?? share.linkPermission else {
                throw ZoneLogError.unknownShare
            }
            share[user] = Share.Participant(
                user: user, permission: permission, hasAccepted: true, isInvited: share[user]?.isInvited ?? false)
            return share
        }.asParticipantsSeeIt
    }

    /// The share that a link leads to, as this user may see it, without joining it.
    /// - Throws: `unknownItem` if there is no such share, or it is not open to this user.
    public func share(link: String) throws -> Share {
        let user = try signedInUser()
        return try engine.read { tables in
            guard let share = try tables.shares.stored(linked: link)?.share else { throw ZoneLogError.unknownShare }
            if share.zoneID.owner?.hasSameBytes(as: user) == true { return share }
            guard share[user] != nil || share.linkPermission != nil else { throw ZoneLogError.unknownShare }
            var seen = share
            seen.participants = share[user]?.hasAccepted == true ? share.members : share[user].map { [$0] } ?? []
            return seen
        }
    }

    /// Leaves a share, or declines an invitation to it.
    public func leaveShare(link: String) async throws {
        let user = try signedInUser()
        try await engine.changeShare(linked: link, by: author) { try $0.without(user) }
    }
}

extension Engine {
    /// For someone who may have only the link.
    @discardableResult
    fileprivate func changeShare(
        linked link: String, by author: Author, _ change: @escaping @Sendable (Share) throws -> Share
    ) async throws -> Share {
        try await write(by: author) { context in
            guard let old = try context.tables.shares.stored(linked: link)?.share else {
                throw ZoneLogError.unknownShare
            }
            let zone = try context.tables.reader(of: ZoneAddress(old.zoneID))
            var plan = try SharePlan(for: zone, by: author, stamp: author.stamp(at: context.now()), context: context)
            try plan.change(link, change)
            return Decision(commits: try plan.commits(), output: plan.share(linked: link) ?? old)
        }
    }
}
