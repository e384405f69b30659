import ZoneLogModel

/// The changes in a page. Each is made when it is asked for, which costs less than an array of them.
public struct RecordChanges: RandomAccessCollection, Sendable {
    @usableFromInline let page: CopiedEvents

    package var byteCount: Int { page.bytes.view.count }

    @inlinable public var startIndex: Int { 0 }
    @inlinable public var endIndex: Int { page.entries.count }
    @inlinable public subscript(index: Int) -> RecordChange { page.change(page.entries[index]) }
}

/// One page of what changed in a zone.
public struct ChangePage: Sendable {
    /// To be applied in this order. A record never comes before its parent, and for that a parent may come twice.
    public let changes: RecordChanges
    /// Resumes after this page. Store it together with the changes.
    public let token: ChangeToken
    /// When false, whoever has applied every page holds exactly the zone as of `token`.
    public let moreComing: Bool
    /// That zone's digest, on the last page of a fetch that does not filter by type.
    public let digest: ZoneDigest?
    /// How many events were read to make this page.
    package let eventsRead: Int

    /// The saved records among `changes`.
    public var records: [Record] { changes.compactMap(\.record) }
    /// The deletions among `changes`.
    public var deletions: [Deletion] { changes.compactMap(\.deletion) }
}

extension Zone {
    /// The latest state of each record that changed after `token`, and the deletions. With no token, the live records.
    ///
    /// It costs what it returns, however long the history is.
    /// - Parameters:
    ///   - desiredKeys: The fields to return; all if nil.
    ///   - recordTypes: The types to return; all if nil. Such a page does bounded work, and may be empty with more coming.
    ///   - limit: 200 if nil. A page may run over by the ancestors that it needs.
    /// - Throws: `changeTokenExpired` if the token's history is gone. Start again without one.
    public func changes(
        since token: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) throws -> ChangePage {
        let options = try PageOptions(
            desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit, limits: engine.limits)
        return try read { zone in
            if let token { try zone.check(token) }
            var scan = ChangeScan(zone, options: options)
            return try scan.page(after: token?.position ?? 0, floor: token?.floor ?? zone.state.head)
        }
    }

    /// Every page of `changes`, up to the first with no more coming.
    public func changePages(
        since token: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<ChangePage> {
        Pages(from: token) { token in
            let page = try changes(since: token, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            return Pages.Step(page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.changes.isEmpty)
        }
    }

    /// `changePages` that waits for more instead of ending. Cancel the task to stop it.
    ///
    /// A watcher is only a place in the log, so a slow one holds no buffer and delays no writer. It notices commits
    /// by other processes within a second.
    public func watch(
        since token: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<ChangePage> {
        changePages(since: token, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            .waiting(for: topic, with: engine.watchers)
    }
}

/// Walks the feed's planes in step, to fill one page.
private struct ChangeScan {
    private let zone: ZoneReader
    private var builder: PageBuilder
    /// Saves that this page sent ahead of their own place in the feed.
    private var sentEarly: Set<Int> = []

    init(_ zone: ZoneReader, options: PageOptions) {
        self.zone = zone
        builder = PageBuilder(options, for: zone)
    }

    mutating func page(after start: Int, floor: Int) throws -> ChangePage {
        var position = start
        let moreComing = try start < zone.state.head && fill(from: &position, floor: floor)
        return ChangePage(
            changes: RecordChanges(page: try builder.finish()),
            token: moreComing ? zone.currentToken.paused(at: position, floor: floor) : zone.currentToken,
            moreComing: moreComing, digest: moreComing || builder.options.filtersTypes ? nil : zone.state.digest,
            eventsRead: builder.count + builder.skippedCount)
    }

    /// - Returns: Whether the page filled before the feed ended.
    private mutating func fill(from position: inout Int, floor: Int) throws -> Bool {
        var live = try FeedCursor(.live, of: zone, from: position + 1)
        var markers = try MarkerCursor(of: zone, from: position + 1)
        var deleted = try FeedCursor(.deleted, of: zone, from: max(position, floor) + 1)
        var retyped =
            builder.options.filtersTypes ? try FeedCursor(.retyped, of: zone, from: max(position, floor) + 1) : nil
        while true {
            // Saves are most of the feed, so a run of them is taken without looking at the other planes.
            let other = min(markers.position ?? .max, deleted.position ?? .max, retyped?.position ?? .max)
            if sentEarly.isEmpty && !builder.options.filtersTypes && zone.source == nil {
                guard try builder.addSaves(from: &live, before: other, in: zone, position: &position) else {
                    return true
                }
            }
            while let next = live.position, next < other {
                guard !builder.isFull, try addEvent(at: next) else { return true }
                try live.advance()
                position = next
            }
            if other == .max { return false }
            if builder.isFull { return true }
            if other == markers.position {
                guard try addRecord(Record.ID(markers.name.string), markedAt: other) else { return true }
                try markers.advance()
            } else if other == deleted.position {
                guard try addEvent(at: other) else { return true }
                try deleted.advance()
            } else {
                guard try addDeletion(retypedAt: other) else { return true }
                try retyped?.advance()
            }
            position = other
        }
    }

    /// - Returns: False if the page has no room for it.
    @inline(__always) private mutating func addEvent(at sequence: Int) throws -> Bool {
        if !sentEarly.isEmpty && sentEarly.contains(sequence) { return true }
        let event = try zone.event(at: sequence)
        guard try builder.admits(event) else { return true }
        guard builder.hasRoom(for: event.record) else { return false }
        builder.add(event)
        return true
    }

    /// If the name's new record is wanted too, that save is all that needs sending.
    private mutating func addDeletion(retypedAt sequence: Int) throws -> Bool {
        if let current = try zone.liveEvent(for: zone.event(at: sequence).header().id),
            try builder.options.wants(current)
        {
            builder.skip(current)
            return true
        }
        return try addEvent(at: sequence)
    }

    /// Sends a record's current version. That may have a newer parent than it had here, which then has to go first.
    private mutating func addRecord(_ id: Record.ID, markedAt position: Int) throws -> Bool {
        guard let current = try zone.liveEvent(for: id) else {
            throw ZoneLogError.damaged("The feed of \(zone.address.id) marks a deleted record at event \(position)")
        }
        guard !sentEarly.contains(current.sequence), try builder.admits(current) else { return true }
        guard builder.hasRoom(for: current.record) else { return false }
        try builder.add(current, afterAncestorsIn: zone, sent: &sentEarly) { $0.firstFeedPosition > position }
        return true
    }
}

extension PageBuilder {
    /// Adds a save after the unbroken line of its ancestors that are wanted, not yet `sent`, and `isNeeded`.
    mutating func add(
        _ event: StoredEvent, afterAncestorsIn zone: ZoneReader, sent: inout Set<Int>, isNeeded: (Head) -> Bool
    ) throws {
        var line = [event]
        sent.insert(event.sequence)
        while let parent = try line.last?.header().parentID, let head = try zone.head(of: parent), !head.isDeletion,
            isNeeded(head), !sent.contains(head.sequence)
        {
            let ancestor = try zone.event(at: head.sequence)
            guard try options.wants(ancestor) else { break }
            sent.insert(head.sequence)
            line.append(ancestor)
        }
        for event in line.reversed() { add(event) }
    }
}
