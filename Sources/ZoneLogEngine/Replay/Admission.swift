import ZoneLogState

/// Checks that the commits of one replayed group can follow what a store has, before any of them is applied.
struct Admission {
    /// What later commits depend on of a zone's latest incarnation.
    private struct Standing {
        let number: Int
        let incarnation: UInt64
        let horizon: Int
        var isLive: Bool = true
        var head: Int = 0
        var time: Instant = Instant(microseconds: .min)
    }

    private let tables: Tables
    private var end: Int
    /// The zones that the group has changed so far.
    private var changed: [ZoneID: Standing] = [:]

    init(to tables: Tables) throws {
        (self.tables, end) = (tables, try tables.journal.end().position)
    }

    /// False if the store has this commit, true if it can take it next, and otherwise an error.
    mutating func admits(_ commit: PlannedCommit) throws -> Bool {
        let position = commit.position ?? 0
        guard let finding = try position > end ? objection(to: commit) : difference(from: commit, at: position) else {
            defer { end = max(end, position) }
            return position > end
        }
        let zone = commit.zone.map { ", in \($0)" } ?? ""
        let event = commit.records.map { " at event \($0.sequences.lowerBound)" } ?? ""
        throw ZoneLogError(
            .invalidArguments,
            "The store and the export have diverged at commit \(position)\(zone)\(event): \(finding). Replay into an empty directory."
        )
    }

    private func difference(from commit: PlannedCommit, at position: Int) throws -> String? {
        guard let entry = try tables.journal.entry(at: position) else {
            // It may have been in one of format 1's views, which leave gaps.
            if case .forgotten = commit.content { return nil }
            return "the store lacks it, and has later commits"
        }
        guard entry.commitID == commit.id else { return "the store has another commit there" }
        if case .zone(let id, _, _) = entry.whole, id != commit.zone { return "the store has another zone there" }
        return nil
    }

    /// If there is none, it notes what the commit does.
    private mutating func objection(to commit: PlannedCommit) throws -> String? {
        var zone = try commit.zone.flatMap(standing)
        switch commit.content {
        case .zone(_, let event, let horizon) where event.kind == .created:
            guard zone?.isLive != true else { return "the store already has a zone of that name" }
            zone = Standing(number: commit.position ?? 0, incarnation: event.incarnation, horizon: horizon.sequence)
        case .zone(_, let event, _):
            guard zone?.incarnation == event.incarnation else { return "the store lacks that zone" }
            zone?.isLive = false
        case .records(let id, let records):
            guard let before = zone, before.isLive else { return "the store lacks that zone" }
            if let finding = try objection(to: records, in: id, after: before) { return finding }
            zone?.head = records.sequences.upperBound - 1
            zone?.time = records.events.last?.record.header.time ?? before.time
        case .erasure(let id, let erasure):
            // Its last events may have come as forgotten, and the earlier ones are found only from those.
            let erased = try tables.zones.incarnations(of: ZoneAddress(id)).first { $0.number == erasure.zone }
            if let erased, erased.horizon != .end,
                erasure.sequence > max(erased.head, zone?.number == erased.number ? zone?.head ?? 0 : 0)
            {
                return "the export has been compacted past the end of the store, which has a record that must be erased"
            }
        case .share, .view:
            guard zone?.isLive == true else { return "the store lacks that zone" }
        case .schema, .rules, .subscription, .forgotten, .upkeep:
            break
        }
        if let id = commit.zone { changed[id] = zone }
        return nil
    }

    private func objection(to records: PlannedRecords, in id: ZoneID, after zone: Standing) throws -> String? {
        for asset in try records.assets() {
            guard try file(of: asset.id) != asset else { continue }
            throw ZoneLogError(
                .invalidArguments,
                "The bytes of asset \(asset.id) are missing, or lack the size and checksum that this commit gives them. "
                    + "Export again, and replay into an empty directory.")
        }
        guard id.canTake(records.sequences, after: zone.head) else {
            return "the store's zone ends at event \(zone.head)"
        }
        guard records.events.count == records.sequences.count || records.sequences.upperBound <= zone.horizon + 1 else {
            return "the export has been compacted past the end of the store"
        }
        let isInOrder = records.events.first?.record.header.time ?? zone.time >= zone.time || zone.head < zone.horizon
        return isInOrder ? nil : "its time is before the zone's last event"
    }

    /// The asset whose bytes the store has under this ID.
    private func file(of id: String) throws -> Asset? {
        var saved: Asset?
        try tables.assets.forEachUse(of: id) {
            saved = $0.asset
            return false
        }
        return try saved ?? tables.uploads.upload(of: id)?.asset
    }

    private func standing(of id: ZoneID) throws -> Standing? {
        if let known = changed[id] { return known }
        guard let state = try tables.zones.latest(ZoneAddress(id)), state.isCreated else { return nil }
        return Standing(
            number: state.number, incarnation: state.incarnation, horizon: state.horizon.sequence,
            isLive: state.status == .live, head: state.head, time: state.time)
    }
}
