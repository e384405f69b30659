import ZoneLogState

extension PlannedCommit {
    /// What a user's export has of it: all of their own zones, and elsewhere only what is theirs.
    func part(keptOf user: String, in tables: Tables) throws -> PlannedCommit? {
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
            // Another's save of their record may be the only version that compaction has left.
            let events = try records.events.filter { try tables.shows($0, in: zone, toItsCreator: user) }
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

extension Tables {
    /// Whether it is the present version of a record that is theirs, and that they have not lost sight of.
    fileprivate func shows(_ event: PlannedEvent, in zone: ZoneID, toItsCreator user: String) throws -> Bool {
        let record = event.record.header
        let isUserRecord =
            zone.owner == nil && user.withView(record.name.equals) && record.type.string == Record.userType
        guard isUserRecord || user.withView(record.stamps.created.user.equals) else { return false }
        do {
            let address = ZoneAddress(zone)
            let live =
                try zone.owner == nil
                ? reader(of: address).liveEvent(for: record.id)
                : mirrors.require(of: address, for: user).view?.liveEvent(for: record.id)
            return try live?.sequence == event.sequence && live?.header().tag == record.tag
        } catch ZoneLogError.Code.zoneNotFound, ZoneLogError.Code.userDeletedZone {
            return false
        }
    }
}
