import ZoneLogState

extension PlannedCommit {
    /// What a user's export has of it: all of their own zones, and elsewhere only what is theirs.
    func part(keptOf user: String) -> PlannedCommit? {
        func isUser(_ name: String?) -> Bool { name?.hasSameBytes(as: user) == true }
        guard zone?.isHidden != true else { return nil }
        if isUser(zone?.owner) { return self }
        var part = self
        switch content {
        case .records(let zone, var records) where isUser(stamp?.user ?? records.receipt?.user):
            // A cascade may have taken records that they never saw.
            records.events.removeAll { $0.isDeletion && !$0.record.header.fields.isEmpty }
            part.content = .records(zone, records)
        case .records(let zone, let records):
            // The present version of a record of theirs may be another's save, and the only one left.
            let events = records.events.filter {
                let record = $0.record.header
                return !$0.isDeletion
                    && (isUser(record.stamps.created.user.string) || (zone.owner == nil && isUser(record.id.name)))
            }
            guard !events.isEmpty else { return nil }
            part.content = .records(zone, PlannedRecords(sequences: records.sequences, events: events))
        case .share(var change) where change.share[user] != nil:
            change.share.participants.removeAll { !isUser($0.user) }
            // The stamp may be another participant's.
            if !isUser(change.stamp.user) {
                change.stamp = Stamp(at: change.stamp.instant, user: change.share.zoneID.owner ?? user, device: nil)
            }
            part.content = .share(change)
        case .subscription(let stored, _) where isUser(stored.user): break
        default: return nil
        }
        return part
    }
}
