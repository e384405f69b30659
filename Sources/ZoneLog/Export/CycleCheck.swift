import ZoneLogModel
import ZoneLogStorage

/// Refuses a replayed commit that would make a record its own ancestor, since walks up a zone's parents must end.
///
/// A parent may be missing: compaction can leave a child's save ahead of its parent's. What it leaves is part of the
/// zone as it once was, and so has no cycle either.
final class CycleCheck {
    private let transaction: Transaction
    /// The parents of the records met in this transaction, so that few have to be read.
    private var parents: [ZoneID: [Record.ID: Record.ID?]] = [:]

    init(in transaction: Transaction) {
        self.transaction = transaction
    }

    /// Call it with every commit, just before that is applied, and no more once it has thrown.
    func admit(_ commit: PlannedCommit) throws {
        if case .zone(let zone, _, _) = commit.content { parents[zone.id] = nil }
        // A mirror's records are read from the owner's zone, which is checked.
        guard case .records(let zone, let records) = commit.content, !zone.id.isMirror else { return }
        var children: [Record.ID] = []
        for event in records.events {
            let header = event.record.header
            let (id, parent) = (header.id, event.isDeletion ? nil : header.parentID)
            parents[zone.id, default: [:]].updateValue(parent, forKey: id)
            if parent != nil { children.append(id) }
        }
        var ancestry = Ancestry { try self.parent(of: $0, in: zone) }
        for id in children where try ancestry.depth(of: id) == nil && ancestry.recordsInCycles.contains(id) {
            throw ZoneLogError(
                .invalidArguments,
                "This commit would make the record \(id) its own ancestor, which no store allows. "
                    + "Use the export as it was written.", recordID: id)
        }
    }

    private func parent(of id: Record.ID, in zone: ZoneAddress) throws -> Record.ID? {
        if let known = parents[zone.id]?[id] { return known }
        // `requireZone` would refuse a compacted zone that has yet to be replayed as far as its horizon.
        let log = try transaction.zoneState(zone).map { ZoneReader(zone, state: $0, in: transaction) }
        let parent = try log?.liveEvent(for: id)?.header().parentID
        parents[zone.id, default: [:]].updateValue(parent, forKey: id)
        return parent
    }
}
