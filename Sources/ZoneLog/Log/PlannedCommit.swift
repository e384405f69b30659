import ZoneLogModel
import ZoneLogStorage

/// A commit with everything settled: fields merged, cascades followed, time and IDs chosen.
///
/// Applying it reads no clock and no random source, so every copy of a store that applies it ends the same.
struct PlannedCommit {
    enum Content {
        case records(ZoneAddress, PlannedRecords)
        /// A zone from a compacted history is created with its horizon.
        case zone(ZoneAddress, ZoneEvent, Horizon = .start)
        case erasure(ZoneAddress, Erasure)
        case schema(SchemaChange)
        case share(ShareChange)
        case subscription(StoredSubscription, Stamp)
        /// A commit to a zone whose log is gone. Only its ID is left, which database tokens may name.
        case forgotten
    }

    let id: UInt64
    var content: Content
    /// Its place in the journal, if it has had one before. Otherwise it takes the next.
    var position: Int?

    var zone: ZoneAddress? {
        switch content {
        case .records(let zone, _), .zone(let zone, _, _), .erasure(let zone, _): zone
        case .share(let change): ZoneAddress(change.share.zoneID)
        case .schema, .subscription, .forgotten: nil
        }
    }

    /// Nil where no event is left to tell.
    var stamp: Stamp? {
        switch content {
        case .records(_, let records): records.events.first?.record.header.modified
        case .zone(_, let event, _): event.stamp
        case .erasure(_, let erasure): erasure.stamp
        case .schema(let change): change.stamp
        case .share(let change): change.stamp
        case .subscription(_, let stamp): stamp
        case .forgotten: nil
        }
    }
}

struct PlannedRecords {
    let sequences: Range<Int>
    /// One for each sequence number, unless compaction has dropped some.
    var events: [PlannedEvent]
    var requestID: String?
    /// Gone once the zone is deleted or the commit compacted.
    var receipt: Receipt?

    var byteCount: Int { events.reduce(0) { $0 + $1.record.bytes.view.count } }
}

struct PlannedEvent {
    let sequence: Int
    let kind: StoredEvent.Kind
    var record: StoredRecord
    /// Given only where it cannot be worked out, since the earlier events may have been compacted.
    var lineage: Lineage?

    var isDeletion: Bool { kind == .deletion }
}

extension WriteTransaction {
    /// Writes a commit and every row derived from it.
    /// - Parameter truth: For a rebuild, where the commit is stored already. Only derived rows are then written.
    func apply(_ commit: PlannedCommit, rebuildingFrom truth: Transaction? = nil) throws {
        let position = try commit.position ?? (lastAppended ?? journalHead()) + 1
        let content: JournalEntry.Content
        switch commit.content {
        case .records(let zone, let records):
            let number = try apply(records, id: commit.id, to: zone, at: position, rebuildingFrom: truth)
            content = .records(zone: number, sequences: records.sequences, receipt: records.receipt)
        case .zone(let zone, let event, let horizon):
            try apply(event, horizon: horizon, to: zone, at: position, isRebuilding: truth != nil)
            content = .zone(zone.id, event)
        case .erasure(let zone, let erasure):
            if truth == nil { try apply(erasure, to: zone) }
            content = .erasure(erasure)
        case .schema(let change):
            try apply(change, id: commit.id)
            content = .schema(change)
        case .share(let change):
            try apply(change)
            content = .share(change)
        case .subscription(let subscription, let stamp):
            try apply(subscription)
            content = .subscription(subscription, stamp)
        case .forgotten:
            content = .records(zone: 0, sequences: 0..<0, receipt: nil)
        }
        guard truth == nil else { return }
        lastAppended = position
        try append(
            JournalEntry(commitID: commit.id, content: content).encoded, for: JournalKey.at(position), in: .journal)
    }
}
