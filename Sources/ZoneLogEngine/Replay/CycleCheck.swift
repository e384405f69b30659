import ZoneLogState

/// Refuses a replayed commit that would make a record its own ancestor, since walks up a zone's parents must end.
///
/// A parent may be missing: compaction can leave a child's save ahead of its parent's. What it leaves is part of the
/// zone as it once was, and so has no cycle either.
struct CycleCheck: Sendable {
    /// The parents of the records met in this transaction, so that few have to be read.
    private var parents: [ZoneID: [Record.ID: Record.ID?]] = [:]
    /// Those created in this transaction, which have no other records.
    private var newZones: Set<ZoneID> = []

    /// Call it with every commit, in order, and no more once it has thrown.
    mutating func admit(_ commit: PlannedCommit, in tables: Tables) throws {
        if case .zone(let zone, _, _) = commit.content {
            parents[zone] = nil
            newZones.insert(zone)
        }
        // A mirror's records are read from the owner's zone, which is checked.
        guard case .records(let zone, let records) = commit.content, !zone.isHidden else { return }
        var known = parents.removeValue(forKey: zone) ?? [:]
        defer { parents[zone] = known }
        var children: [(id: Record.ID, parent: Record.ID)] = []
        for event in records.events {
            let header = event.record.header
            let (id, parent) = (header.id, event.isDeletion ? nil : header.parentID)
            known.updateValue(parent, forKey: id)
            if let parent { children.append((id, parent)) }
        }
        guard !children.isEmpty else { return }
        // `reader(of:)` would refuse a compacted zone that has yet to be replayed as far as its horizon.
        let address = ZoneAddress(zone)
        let log =
            try newZones.contains(zone)
            ? nil : tables.zones.latest(address).map { ZoneReader(address, state: $0, in: tables) }
        var ancestry = Ancestry { id in
            let parent = try known[id] ?? log?.liveEvent(for: id)?.header().parentID
            known.updateValue(parent, forKey: id)
            return parent
        }
        for (id, parent) in children
        where try ancestry.depth(of: parent) == nil && ancestry.recordsInCycles.contains(id) {
            throw ZoneLogError(
                .invalidArguments,
                "This commit would make the record \(id) its own ancestor, which no store allows. "
                    + "Use the export as it was written.", recordID: id)
        }
    }
}
