import ZoneLogState

/// A zone as it was at one point. It holds that point and no transaction, so keep it for as long as you like.
///
/// Its reads throw `changeTokenExpired` once the point has been compacted away.
public struct Snapshot: Sendable {
    /// The commit that it stands after. Following this token brings every later change.
    public let token: ChangeToken
    /// The last event of that commit, or 0 at the start.
    public var sequence: Int { token.head }

    let zone: Zone
    /// Worked out on first use.
    private let saves: Locked<EventSet?> = Locked(nil)
    /// Set where its pages are to have only what one participant could see. Nothing else goes by it.
    var sight: Sight?

    /// Fetches records by ID, at the cost of each one's versions since this point.
    public func records(for ids: [Record.ID], desiredKeys: [String]? = nil) throws -> FetchResult {
        try zone.records(for: ids, desiredKeys: desiredKeys, at: token)
    }

    /// - Throws: `unknownItem` if the record did not exist at this point.
    public func record(for id: Record.ID, desiredKeys: [String]? = nil) throws -> Record {
        try records(for: [id], desiredKeys: desiredKeys).items[0].get()
    }

    /// Every record, in the order they were last saved. The first page reads the log from its nearer end to this point.
    public func recordPages(desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil) -> Pages<
        [Record]
    > {
        Pages(from: token.paused(at: 0, floor: 0)) { place in
            let (records, next) = try records(
                after: place?.position ?? 0, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            return Pages.Step(page: records, token: next ?? token, moreComing: next != nil, isEmpty: records.isEmpty)
        }
    }

    /// One of `recordPages`. The position of `next` starts the one after it.
    package func records(after start: Int, desiredKeys: [String]?, recordTypes: [String]?, limit: Int?) throws
        -> (records: [Record], next: ChangeToken?)
    {
        let options = try PageOptions(
            desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit, limits: zone.engine.limits)
        return try read { reader, saves in
            var builder = PageBuilder(options, for: reader)
            var position = start
            while let sequence = saves.first(after: position), !builder.isFull {
                let event = try reader.event(at: sequence)
                guard builder.hasRoom(for: event.record) else { break }
                if try builder.admits(event) {
                    if let shown = try sight.map({ try $0.shown(event, in: reader) }) ?? event {
                        builder.add(shown)
                    } else {
                        builder.skip(event)
                    }
                }
                position = sequence
            }
            let hasMore = saves.first(after: position) != nil
            return (try builder.finish().records, hasMore ? token.paused(at: position, floor: 0) : nil)
        }
    }

    /// Reads the zone, given the saves that made it up at this point.
    func read<Output: Sendable>(_ body: @Sendable (ZoneReader, EventSet) throws -> Output) throws -> Output {
        try zone.readHistory { reader in
            try reader.check(token)
            let found = try saves.withLock { known in
                let found = try known ?? zone.engine.recentSnapshots.saves(at: token) { try reader.saves(at: sequence) }
                known = found
                return found
            }
            return try body(reader, found)
        }
    }
}

extension Zone {
    /// The zone as it was after the last commit that ended at or before a point.
    /// - Throws: `changeTokenExpired`, naming the earliest point left, if this one has been compacted away.
    public func snapshot(at point: Point) throws -> Snapshot {
        Snapshot(token: try token(at: point), zone: self)
    }
}

/// The saves of the last few snapshots that were read, since a web client makes its snapshot again for each page.
final class RecentSnapshots: Sendable {
    /// The latest used is last.
    private let entries: Locked<[(token: ChangeToken, saves: EventSet)]> = Locked([])

    func saves(at token: ChangeToken, find: () throws -> EventSet) rethrows -> EventSet {
        let saves = try entries.withLock { $0.first { $0.token == token }?.saves } ?? find()
        entries.withLock { $0 = $0.filter { $0.token != token }.suffix(31) + [(token, saves)] }
        return saves
    }
}
