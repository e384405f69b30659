import ZoneLogStorage

/// One zone within one transaction: its events by sequence number, and its records by name.
package final class ZoneReader {
    package let address: ZoneAddress
    package let state: ZoneState
    package let tables: Tables
    /// For a mirror, the owner's zone. Its saves then read as the records that they point at.
    package let source: ZoneReader?
    /// For a participant's view, which has no events of its own. Every read of theirs goes through this.
    package var view: SharedView?
    /// Set where the reader may see only some of the records.
    package var readFilter: Grants?

    private let isReadOnly: Bool
    private var cursor: Cursor?
    @exclusivity(unchecked) private var block: LogBlock?
    /// The transaction's count of writes when `block` was lent.
    @exclusivity(unchecked) private var blockWriteCount: Int = 0

    package init(_ address: ZoneAddress, state: ZoneState, in tables: Tables, mirroring source: ZoneReader? = nil) {
        self.source = source
        self.address = address
        self.state = state
        self.tables = tables
        isReadOnly = !(tables.transaction is WriteTransaction)
    }

    var transaction: Transaction { tables.transaction }
    package var currentToken: ChangeToken { token(head: state.head, commitID: state.commitID) }

    /// `currentToken`, or for a view, the participant's.
    package func latestToken() throws -> ChangeToken { try view?.currentToken() ?? currentToken }

    package func token(head: Int, commitID: UInt64) -> ChangeToken {
        ChangeToken(.zone, scope: address.scope, incarnation: state.incarnation, head: head, commitID: commitID)
    }

    /// The token of the commit that ended at `sequence`, which is the horizon or later.
    package func token(atCommitEnd sequence: Int) throws -> ChangeToken {
        if sequence == state.head { return currentToken }
        return token(
            head: sequence,
            commitID: sequence == state.horizon.sequence
                ? state.horizon.commitID : try storedEvent(at: sequence).commitID())
    }

    @inline(__always) package func event(at sequence: Int) throws -> StoredEvent {
        let event = try storedEvent(at: sequence)
        guard case .mirrored = event.kind else { return event }
        guard let resolved = try resolve(event) else { throw missing(sequence) }
        return resolved
    }

    @inline(__always) private func storedEvent(at sequence: Int) throws -> StoredEvent {
        let frame = try frame(at: sequence)
        try transaction.spend(1 &+ frame.count >> 10)
        return try StoredEvent(verifying: frame, sequence: sequence, incarnation: state.incarnation)
    }

    /// As it is stored, or nil if compaction has dropped it.
    package func retainedEvent(at sequence: Int) throws -> StoredEvent? {
        if sequence <= state.horizon.sequence {
            guard let block = try block(atOrAfter: sequence), block.sequences.contains(sequence),
                try !block.frame(at: sequence).isEmpty
            else { return nil }
        }
        return try storedEvent(at: sequence)
    }

    /// The nearest event that the log has, from this sequence number on, as it is stored.
    package func retainedEvent(from start: Int, descending: Bool = false) throws -> StoredEvent? {
        var sequence = start
        while sequence > 0 {
            var found = try block(atOrAfter: sequence)
            if descending && found?.sequences.contains(sequence) != true {
                let row = try transaction.cursor(over: .log).seek(atOrBefore: state.keys.block(startingAt: sequence))
                found = try LogBlock(row, zone: state.number)
            }
            guard let found, let last = found.sequences.last else { break }
            sequence = descending ? min(sequence, last) : max(sequence, found.sequences.lowerBound)
            if try !found.sequences.contains(sequence) || !found.frame(at: sequence).isEmpty {
                return try storedEvent(at: sequence)
            }
            sequence += descending ? -1 : 1
        }
        return nil
    }

    /// Visits the events that are still in the log, in order.
    package func forEachEvent(in sequences: Range<Int>, _ body: (StoredEvent) throws -> Void) throws {
        var sequence = sequences.lowerBound
        while sequence < sequences.upperBound {
            if sequence <= state.horizon.sequence {
                let next = try block(atOrAfter: sequence)?.sequences.lowerBound ?? .max
                sequence = min(max(sequence, next), state.horizon.sequence + 1)
            }
            if sequence < sequences.upperBound, let event = try retainedEvent(at: sequence) { try body(event) }
            sequence += 1
        }
    }

    /// Visits a record's events from `latest` back, for as long as `body` returns true and they are in the log.
    package func forEachVersion(from latest: Int?, _ body: (StoredEvent) throws -> Bool) throws {
        var next = latest
        while let event = try next.flatMap(retainedEvent), try body(event) { next = try event.previous() }
    }

    /// A record's latest event at a point, be it a save or a deletion, if the log has one.
    package func lastEvent(of id: Record.ID, at point: Int) throws -> StoredEvent? {
        var event = try head(of: id).flatMap { try retainedEvent(at: $0.sequence) }
        while let later = event, later.sequence > point { event = try later.previous().flatMap(retainedEvent) }
        return event
    }

    /// The save that was a record's latest event at a point, if any was.
    package func save(of id: Record.ID, at point: Int) throws -> StoredEvent? {
        try head(of: id).flatMap { try save(before: event(at: $0.sequence), at: point) }
    }

    /// The same, starting from any of the record's later events.
    package func save(before later: StoredEvent, at point: Int) throws -> StoredEvent? {
        guard later.sequence > point else { return later.isDeletion ? nil : later }
        var found: StoredEvent?
        try forEachVersion(from: later.previous()) { event in
            if event.sequence <= point && !event.isDeletion { found = event }
            return event.sequence > point
        }
        return found
    }

    /// A record's latest save, unless it has been deleted or never existed.
    package func liveEvent(for id: Record.ID) throws -> StoredEvent? {
        guard let head = try head(of: id), !head.isDeletion else { return nil }
        return try event(at: head.sequence)
    }

    /// For each name in a zone that is no mirror, its head and what `liveEvent` gives. It is quicker than asking for each.
    package func latest(named names: [ByteView]) throws -> [(head: Head?, save: StoredEvent?)] {
        let heads = try names.map { try tables.heads.head(named: $0, in: state) }
        var frames = try frames(at: heads.compactMap { $0?.isDeletion == false ? $0?.sequence : nil })[...]
        return try heads.map { head in
            guard let head, !head.isDeletion, let frame = frames.popFirst() else { return (head, nil) }
            try transaction.spend(1 &+ frame.count >> 10)
            return (head, try StoredEvent(verifying: frame, sequence: head.sequence, incarnation: state.incarnation))
        }
    }

    package func head(of id: Record.ID) throws -> Head? {
        try id.name.withView { try tables.heads.head(named: $0, in: state) }
    }

    /// Visits the stored links to a record.
    package func forEachLink(to target: Record.ID, _ body: (IncomingLink) throws -> Void) throws {
        let prefix = target.name.withView(state.keys.links)
        try transaction.scan(.links, group: prefix) { row in
            let (source, kinds) = (Record.ID(row.value.string), try Link.Kinds(inKey: row.key, after: prefix))
            // The key has only a hash of the target.
            if let stored = try liveEvent(for: source),
                try Link.outgoing(from: stored.header()).contains(Link(record: target, kinds: kinds))
            {
                try body(IncomingLink(record: source, kinds: kinds, stored: stored))
            }
            return true
        }
    }

    /// An event's bytes, not yet verified.
    @inline(__always) func frame(at sequence: Int) throws -> ByteView {
        if let block, block.sequences.contains(sequence), isReadOnly || blockWriteCount == transaction.writeCount {
            return try block.frame(at: sequence)
        }
        return try loadBlock(holding: sequence).frame(at: sequence)
    }

    /// Scattered events' bytes, not yet verified. Each step is taken for all of them before the next, so that their
    /// waits for memory overlap.
    func frames(at sequences: [Int]) throws -> [ByteView] {
        let cursor = try cursor ?? transaction.cursor(over: .log)
        (self.cursor, block) = (cursor, nil)
        let rows = try sequences.map { sequence in
            let row = try cursor.seek(atOrBefore: state.keys.block(startingAt: sequence))
            if let row { LogBlock.prefetchPlace(of: sequence, in: row) }
            return row
        }
        return try zip(sequences, rows).map { sequence, row in
            guard let block = try LogBlock(row, zone: state.number), block.sequences.contains(sequence) else {
                throw missing(sequence)
            }
            let frame = try block.frame(at: sequence)
            frame.prefetch()
            return frame
        }
    }

    func missing(_ sequence: Int) -> ZoneLogError {
        .damaged("Event \(sequence) is missing from the log of \(address.id)")
    }

    @inline(never) func loadBlock(holding sequence: Int) throws -> LogBlock {
        guard let found = try block(atOrAfter: sequence), found.sequences.contains(sequence) else {
            throw missing(sequence)
        }
        return found
    }

    /// The block that holds an event, or else the next one.
    func block(atOrAfter sequence: Int) throws -> LogBlock? {
        let held = blockWriteCount == transaction.writeCount ? block : nil
        if held?.sequences.contains(sequence) == true { return held }
        let cursor = try cursor ?? transaction.cursor(over: .log)
        (self.cursor, block, blockWriteCount) = (cursor, nil, transaction.writeCount)
        let isNext = held?.sequences.upperBound == sequence
        let row = try isNext ? cursor.next() : cursor.seek(atOrBefore: state.keys.block(startingAt: sequence))
        if let row, isNext { transaction.readAhead(of: row.value) }
        var found = try LogBlock(row, zone: state.number)
        if !isNext && found?.sequences.contains(sequence) != true {
            found = try LogBlock(cursor.seek(atOrAfter: state.keys.block(startingAt: sequence)), zone: state.number)
        }
        block = found
        return found
    }
}
