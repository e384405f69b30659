/// Where a user's name can be, and what each such thing becomes. Both the search and `apply` go by these.
extension UserErasure {
    /// A device's name is the user's too.
    func renaming(_ stamp: Stamp) -> Stamp {
        isUser(stamp.user) ? Stamp(at: stamp.instant, user: alias, device: nil) : stamp
    }

    /// Nil if it does not name them.
    package func renaming(_ change: ShareChange) -> ShareChange? {
        guard isUser(change.stamp.user) || change.share[user] != nil else { return nil }
        var renamed = change
        renamed.stamp = renaming(change.stamp)
        renamed.share[user] = change.share[user].map {
            Share.Participant(
                user: alias, permission: $0.permission, hasAccepted: $0.hasAccepted, isInvited: $0.isInvited)
        }
        return renamed
    }

    /// Nil if there is nothing to change but a share or a zone's ID, which cannot change an entry at a time.
    package func renaming(_ content: PlannedCommit.Content) -> PlannedCommit.Content? {
        switch content {
        case .erasure(let zone, _) where isUser(zone.owner): return .forgotten
        case .subscription(let stored, _) where isUser(stored.user): return .forgotten
        default: guard isUser(PlannedCommit(id: 0, content: content).stamp?.user) else { return nil }
        }
        switch content {
        case .zone(let zone, var event, let horizon):
            event.stamp = renaming(event.stamp)
            return .zone(zone, event, horizon)
        case .erasure(let zone, var erasure):
            erasure.stamp = renaming(erasure.stamp)
            return .erasure(zone, erasure)
        case .schema(var change):
            change.stamp = renaming(change.stamp)
            return .schema(change)
        case .view(let zone, var change):
            change.stamp = renaming(change.stamp)
            return .view(zone, change)
        case .rules(let rules, let stamp): return .rules(rules, renaming(stamp))
        case .subscription(let stored, let stamp): return .subscription(stored, renaming(stamp))
        case .records, .share, .forgotten, .upkeep: return nil
        }
    }

    /// Whether an event has their name in a stamp, or as its parent or cause.
    /// - Parameter recordIsGone: Whether this is the public database, and no live record there has their name.
    package func isNamed(in event: StoredEvent, recordIsGone: Bool) throws -> Bool {
        let record = try event.header()
        let (created, modified) = record.stamps
        return user.withView { user in
            created.user == user || modified.user == user
                || (recordIsGone && (record.parent == user || (event.isDeletion && record.fields == user)))
        }
    }

    /// - Parameter name: The record's, if that changes.
    func renaming(_ event: StoredEvent, to name: String?, recordIsGone: Bool) throws -> StoredRecord {
        let record = try event.header()
        func renaming(_ name: String) -> String { recordIsGone && isUser(name) ? alias : name }
        return StoredRecord(
            id: name.map { Record.ID($0) } ?? record.id, type: record.type.string,
            parent: record.parentID.map { Record.ID(renaming($0.name)) }, tag: record.tag,
            created: self.renaming(record.created), modified: self.renaming(record.modified),
            fields: event.isDeletion ? ByteString(utf8: renaming(record.fields.string)) : ByteString(record.fields))
    }

    /// For `isNamed`.
    package func recordIsGone(from zone: ZoneReader) throws -> Bool {
        try zone.address.id.owner == nil && !zone.address.id.isHidden
            && zone.head(of: Record.ID(user))?.isDeletion != false
    }
}
