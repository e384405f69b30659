import ZoneLogBytes
import ZoneLogModel

/// What a write changed, as the app sees it.
struct Touched: Sendable {
    private(set) var changes: [ZoneID: Set<Record.ID>] = [:]
    private(set) var removedZones: Set<ZoneID> = []
    /// Where an unsent deletion has left the outbox, and may have been hiding records.
    private(set) var zonesOfEndedDeletions: Set<ZoneID> = []
    /// Where any unsent record may show another date. To list those would cost a long outbox its length for each batch.
    private(set) var zonesWithNewDates: Set<ZoneID> = []

    mutating func noteNewDates(in zone: ZoneID) {
        zonesWithNewDates.insert(zone)
    }

    mutating func noteEndOfDeletion(in zone: ZoneID) {
        zonesOfEndedDeletions.insert(zone)
    }

    mutating func add(_ zone: ZoneID) {
        if changes[zone] == nil { changes[zone] = [] }
    }

    mutating func add(_ id: Record.ID, in zone: ZoneID) {
        changes[zone, default: []].insert(id)
    }

    mutating func remove(_ zone: ZoneID) {
        changes[zone] = nil
        removedZones.insert(zone)
    }

    mutating func append(_ later: Touched) {
        for zone in later.removedZones { remove(zone) }
        for (zone, ids) in later.changes { changes[zone, default: []].formUnion(ids) }
    }
}

/// What a write did to the records, in enough detail for a live query to tell whether it has to run again.
struct Effects {
    struct Zone {
        /// Nil for one that has gone.
        let records: [(id: Record.ID, record: Record?)]
        /// Whether a change to an owner can hide what it owns, or show it again.
        let mayCascade: Bool
    }

    private(set) var zones: [ZoneID: Zone] = [:]
    let removedZones: Set<ZoneID>
    let hasLearntField: Bool
    let zonesWithNewDates: Set<ZoneID>

    init(of touched: Touched, for user: String, in transaction: WriteTransaction) throws {
        (removedZones, hasLearntField) = (touched.removedZones, transaction.hasLearntField)
        zonesWithNewDates = touched.zonesWithNewDates
        for (id, changed) in touched.changes {
            guard let zone = try transaction.zoneRow(id) else { continue }
            let view = try ZoneView(of: zone, for: user, in: transaction)
            zones[id] = try Zone(
                records: changed.map { ($0, try view.edited($0).record) },
                mayCascade: view.mayCascade || touched.zonesOfEndedDeletions.contains(id))
        }
    }
}
