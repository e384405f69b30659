import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

extension WriteTransaction {
    func apply(_ events: [PlannedEvent], receipt: Receipt?, of commit: PlannedCommit) throws {
        let before = try requireZone(commit.zone)
        let sequences = before.head + 1..<before.head + 1 + events.count
        let position = try appendToJournal(
            JournalEntry(
                commitID: commit.id, content: .records(zone: before.number, sequences: sequences, receipt: receipt)))
        if let receipt { try index(receipt, at: position, in: before) }
        guard let lastEvent = events.last else { return }

        var indexer = EventIndexer(commit.zone, state: before, eventCount: events.count, in: self)
        var frames = ByteString(capacity: events.reduce(0) { $0 + $1.record.bytes.view.count + 24 })
        var frameEnds: [Int] = []
        for (sequence, event) in zip(sequences, events) {
            let lineage = try indexer.index(event, at: sequence)
            let context = StoredEvent.Context(
                lineage: lineage, commit: ClosedRange(sequences),
                requestID: sequence == sequences.last ? receipt?.requestID : nil)
            try StoredEvent.encode(
                event.isDeletion ? .deletion : .save, record: event.record.bytes.view, sequence: sequence,
                context: context, zone: before, into: &frames)
            frameEnds.append(frames.count)
        }
        try frames.withView { bytes in
            try appendToLog(
                zip([0] + frameEnds, frameEnds).map { try bytes.slice(from: $0, count: $1 - $0) }, of: before)
        }

        var after = try indexer.finish()
        after.head += events.count
        after.commitID = commit.id
        after.time = lastEvent.record.header.time
        try list(commit.zone, as: .changed, at: position, state: &after)
    }
}

/// Brings heads, links, the feed and the digest up to date with one commit's events.
private struct EventIndexer {
    private let transaction: WriteTransaction
    private let log: ZoneReader
    private var state: ZoneState
    private var feed: FeedEdits

    init(_ address: ZoneAddress, state: ZoneState, eventCount: Int, in transaction: WriteTransaction) {
        self.transaction = transaction
        self.state = state
        log = ZoneReader(address, state: state, in: transaction)
        feed = FeedEdits(eventCount: eventCount)
    }

    mutating func index(_ event: PlannedEvent, at sequence: Int) throws -> Lineage {
        let record = event.record.header
        let head = try transaction.head(named: record.name, in: state)
        var (birth, oldLinks, keepsLinks): (Int, [Link], Bool) = (sequence, [], false)
        var marker: Int?

        if let head {
            feed.set(head.isDeletion ? .deleted : .live, at: head.sequence, to: false)
        }
        if let head, head.isDeletion, try !log.event(at: head.sequence).header().type.equals(record.type) {
            feed.set(.retyped, at: head.sequence, to: true)
        }
        if let head, !head.isDeletion {
            let superseded = try log.event(at: head.sequence)
            let old = try superseded.header()
            birth = try superseded.context().lineage.birth
            keepsLinks = try !event.isDeletion && Link.areAlike(old, parent: record.parent, fields: record.fields)
            if !keepsLinks { oldLinks = try Link.outgoing(from: old) }
            state.digest.remove(old)
            state.recordCount -= 1
            marker = try updateMarker(of: record, head: head, isDeletion: event.isDeletion)
        }
        if !event.isDeletion {
            state.digest.insert(record)
            state.recordCount += 1
        }

        let newLinks = event.isDeletion || keepsLinks ? [] : try Link.outgoing(from: record)
        try transaction.replaceLinks(oldLinks, with: newLinks, from: record.name, birth: birth, in: state)
        try transaction.setHead(
            Head(sequence: sequence, isDeletion: event.isDeletion, marker: marker), named: record.name, in: state)
        feed.set(event.isDeletion ? .deleted : .live, at: sequence, to: true)
        return Lineage(previous: head?.sequence, birth: birth, marker: marker)
    }

    mutating func finish() throws -> ZoneState {
        try feed.write(for: state, in: transaction)
        return state
    }

    /// Saving a parent moves it behind its children in the feed, so it leaves a marker where it was. One is enough
    /// until it is deleted, as all later children come after that marker too.
    private func updateMarker(of record: RecordHeader, head: Head, isDeletion: Bool) throws -> Int? {
        if isDeletion {
            if let marker = head.marker { try transaction.delete(state.keys.feed(.marker, row: marker), in: .feed) }
            return nil
        }
        guard head.marker == nil, try transaction.hasChildren(record.id, in: state) else { return head.marker }
        try transaction.put(ByteString(record.name), for: state.keys.feed(.marker, row: head.sequence), in: .feed)
        return head.sequence
    }
}
