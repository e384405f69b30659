/// Brings heads, links, the feed, indexes, accounts and the digest up to date with one commit's events.
struct EventIndexer {
    private let applier: Applier
    private let log: ZoneReader
    private var state: ZoneState
    private var feed: FeedEdits
    private var entries: IndexUpdate
    private var charges: Charges
    /// The heads that the next events replace, as far as those are known.
    private var knownHeads: ArraySlice<PackedHead>
    private var areHeadsWritten: Bool = false

    init(for records: PlannedRecords, log: ZoneReader, indexes: [Index], in applier: Applier) throws {
        let eventCount = records.events.count
        knownHeads = records.replacedHeads[...]
        self.applier = applier
        self.log = log
        entries = IndexUpdate(of: indexes, in: log.state.keys, eventCount: eventCount)
        charges = try Charges(in: log.address.id, log.tables)
        state = log.state
        feed = FeedEdits(eventCount: min(eventCount, 4_096))
    }

    /// For when all the remaining events are deletions, and many.
    mutating func beginCascade(of deletions: DeletionsByName) throws {
        (knownHeads, areHeadsWritten) = (try applier.heads.replace(with: deletions, in: state)[...], true)
    }

    mutating func index(_ event: PlannedEvent) throws -> Lineage {
        let record = try event.record.header.asIndexed(event.kind)
        let head = try (knownHeads.popFirst() ?? PackedHead(applier.tables.heads.head(named: record.name, in: state)))
            .head
        var lineage = event.lineage ?? Lineage(previous: head?.sequence, birth: event.sequence)
        var (oldLinks, keepsLinks): ([Link], Bool) = ([], false)

        if let head {
            feed.set(head.isDeletion ? .deleted : .live, at: head.sequence, to: false)
            let superseded = try log.event(at: head.sequence)
            let old = try superseded.header().asIndexed(superseded.kind)
            if head.isDeletion {
                if !old.type.equals(record.type) { feed.set(.retyped, at: head.sequence, to: true) }
            } else {
                state.digest.remove(old)
                state.recordCount -= 1
                charges.hold(old, naming: try EncodedFields.assets(in: old.fields), sign: -1)
                try entries.set(old, at: head.sequence, to: false)
                lineage.birth = try superseded.context().lineage.birth
                keepsLinks = try !event.isDeletion && Link.areAlike(old, parent: record.parent, fields: record.fields)
                if !keepsLinks { oldLinks = try Link.outgoing(from: old) }
                if event.lineage == nil && !event.isDeletion { lineage.marker = try marker(of: record, after: head) }
            }
        }
        let assets = event.isDeletion ? [] : try EncodedFields.assets(in: record.fields)
        try applier.accounts.log(event.record.bytes.view, naming: assets, sign: 1, in: state, to: &charges)
        if !event.isDeletion {
            state.digest.insert(record)
            state.recordCount += 1
            charges.hold(record, naming: assets, sign: 1)
            try applier.assets.setUses(of: assets, at: event.sequence, in: state, to: true)
            for asset in assets where !applier.isRebuilding { try applier.uploads.remove(asset.id) }
            try entries.set(record, at: event.sequence, to: true)
        }

        let newLinks = event.isDeletion || keepsLinks ? [] : try Link.outgoing(from: record)
        try applier.links.replace(oldLinks, with: newLinks, from: record.name, birth: lineage.birth, in: state)
        if !areHeadsWritten {
            try applier.heads.set(
                Head(sequence: event.sequence, isDeletion: event.isDeletion, marker: lineage.marker),
                named: record.name, in: state)
        }
        if lineage.marker != head?.marker {
            if let old = head?.marker { feed.setMarker(at: old, to: nil) }
            if let new = lineage.marker { feed.setMarker(at: new, to: record.name) }
        }
        feed.set(event.isDeletion ? .deleted : .live, at: event.sequence, to: true)
        return lineage
    }

    mutating func flush() throws {
        try feed.write(for: state, in: applier.transaction)
        feed = FeedEdits(eventCount: 0)
    }

    mutating func finish() throws -> ZoneState {
        try entries.write(with: applier.indexes)
        try applier.accounts.settle(charges, in: state)
        return state
    }

    /// Saving a parent moves it behind its children in the feed, so it leaves a marker where it was. One is enough
    /// until it is deleted, as all later children come after that marker too.
    private func marker(of record: RecordHeader, after head: Head) throws -> Int? {
        try head.marker ?? (applier.tables.links.hasChildren(record.name, in: state) ? head.sequence : nil)
    }
}
