import ZoneLogState

/// A store's commits in the order that they were written, each with its records before and after, for your own code to run over.
///
/// ```swift
/// for try await commit in store.playback() {
///     for change in commit.changes { counts[change.type, default: 0] += (change.after == nil ? 0 : 1) - (change.before == nil ? 0 : 1) }
/// }
/// ```
///
/// It ends where the log ended when the loop began, and holds no transaction while your code runs. Of a history that has been
/// compacted it first gives the saves that were left, each as a creation. Iterating throws `changeTokenExpired` for a point
/// that has been compacted away, and `serviceUnavailable` if a zone is compacted meanwhile.
public struct Playback: AsyncSequence, Sendable {
    /// Which commits to give, and how fast.
    public struct Options: Sendable {
        /// Only this zone's, and those of any deleted zone that had its ID.
        public var zoneID: ZoneID?
        /// Only those after this point. A token or a sequence number needs `zoneID`.
        public var since: Point?
        /// Only those up to this point.
        public var until: Point?
        /// Paces commits by their times: at 1 they come as they did, and at 60 an hour takes a minute. If nil, as fast as it can.
        public var speed: Double?

        /// By default, every commit, as fast as it can.
        public init(zoneID: ZoneID? = nil, since: Point? = nil, until: Point? = nil, speed: Double? = nil) {
            (self.zoneID, self.since, self.until, self.speed) = (zoneID, since, until, speed)
        }
    }

    /// What one commit did to one record.
    public struct Change: Sendable {
        /// The event's number in its zone.
        public let sequence: Int
        /// Nil if the record was created.
        public let before: Record?
        /// The record as it was saved, or its deletion with any cause.
        public let change: RecordChange
        /// Whether this is a save whose fields have since been erased.
        public let isErased: Bool

        /// Nil if the record was deleted.
        public var after: Record? { change.record }
        /// The record's, also where it was deleted.
        public var id: Record.ID { change.id }
        /// The same.
        public var type: String { change.record?.type ?? change.deletion?.type ?? "" }
    }

    /// One modify, or the end of a zone.
    public struct Commit: Sendable {
        /// Its owner is nil in the public database.
        public let zoneID: ZoneID
        /// Who made it, from which device, and when.
        public let stamp: Stamp
        /// The modify's, if it had one.
        public fileprivate(set) var requestID: String?
        /// The zone's token just after it. Nil where it deletes the zone.
        public fileprivate(set) var token: ChangeToken?
        /// Saves, parents first, and then deletions, children first.
        public fileprivate(set) var changes: [Change] = []

        /// Whether the zone was deleted or purged. Its records went with it, and `changes` does not list them.
        public var deletesZone: Bool { token == nil }
    }

    private let store: Store
    private let options: Options
    /// Whatever has to last as long as the store is read.
    private let keepsAlive: (any Sendable)?

    package init(of store: Store, options: Options, keepingAlive keepsAlive: (any Sendable)? = nil) {
        (self.store, self.options, self.keepsAlive) = (store, options, keepsAlive)
    }

    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(playback: self) }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let playback: Playback
        fileprivate var reading: Reading?
        fileprivate var pace: Pace?
        fileprivate var ready: ArraySlice<Commit> = []

        public mutating func next() async throws -> Commit? {
            guard let commit = try nextAtOnce() else { return nil }
            try await pace?.wait(for: commit.stamp.instant)
            return commit
        }

        package mutating func nextAtOnce() throws -> Commit? {
            let (engine, options) = (playback.store.engine, playback.options)
            if reading == nil {
                (pace, reading) = try (Pace(speed: options.speed), engine.read { try Reading(options, in: $0) })
            }
            while ready.isEmpty, var place = reading, !place.walk.isDone {
                try Task.checkCancellation()
                ready = try engine.read(advancing: &place) { try $0.next(in: $1) }[...]
                reading = place
            }
            return ready.popFirst()
        }
    }
}

extension Store {
    /// Its commits, for your own code to run over. Nothing is read until you iterate.
    public func playback(_ options: Playback.Options = Playback.Options()) -> Playback {
        Playback(of: self, options: options)
    }
}

private struct Reading: Sendable {
    private(set) var walk: JournalWalk
    /// For points that are not times: the live zone, and its events between them.
    private var events: (zone: Int, range: Range<Int>)?
    private var times: (since: Instant?, until: Instant?)
    /// By zone number. A compaction that has yet to finish leaves others too.
    private var savesAtHorizon: [Int: EventSet] = [:]

    init(_ options: Playback.Options, in tables: Tables) throws {
        walk = try JournalWalk(of: options.zoneID, in: tables)
        func time(_ point: Point?) throws -> Instant? {
            if case .time(let date) = point { try Instant(ofPoint: date) } else { nil }
        }
        times = try (time(options.since), time(options.until))
        let (start, end) = (times.since == nil ? options.since : nil, times.until == nil ? options.until : nil)
        guard start != nil || end != nil else { return }
        guard let zone = try options.zoneID.map({ try tables.reader(of: ZoneAddress($0)) }) else {
            throw ZoneLogError(
                .invalidArguments, "A token or a sequence number is one zone's. Name it, or give a time.")
        }
        let range = try zone.sequences(since: start, until: end)
        events = (zone.state.number, (start == nil ? 1 : range.lowerBound)..<range.upperBound)
    }

    mutating func next(in tables: Tables) throws -> [Playback.Commit] {
        var (commits, walk): ([Playback.Commit], JournalWalk) = ([], walk)
        try walk.advance(in: tables) { step in
            switch step {
            case .other(.zone(let id, let event, _)) where event.kind == .created:
                // Even one that was made after `until`, as older events may have been imported into it.
                for state in try tables.zones.incarnations(of: ZoneAddress(id))
                where state.incarnation == event.incarnation {
                    guard [times.since, times.until].contains(where: { $0 ?? state.horizon.time < state.horizon.time })
                    else { continue }
                    throw ZoneLogError.compacted(ZoneAddress(id), state)
                }
            case .other(.zone(let id, let event, _)) where events == nil:
                if isWanted(event.stamp.instant) { commits.append(Playback.Commit(zoneID: id, stamp: event.stamp)) }
            case .records(let sequences, let id, let zone, _)
            where events.map { $0.zone == zone.state.number && $0.range.contains(sequences.lowerBound) } ?? true:
                guard let (commit, size) = try commit(of: sequences, id: id, in: zone) else { break }
                commits.append(commit)
                return size
            default: break
            }
            return 0
        }
        self.walk = walk
        return commits
    }

    private func isWanted(_ time: Instant) -> Bool {
        times.since.map { time > $0 } != false && times.until.map { time <= $0 } != false
    }

    private mutating func commit(of sequences: Range<Int>, id: UInt64, in zone: ZoneReader) throws
        -> (Playback.Commit, size: Int)?
    {
        guard let first = try zone.retainedEvent(from: sequences.lowerBound), sequences.contains(first.sequence),
            try isWanted(first.header().time)
        else { return nil }
        var left: EventSet?
        if sequences.lowerBound <= zone.state.horizon.sequence {
            left = try savesAtHorizon[zone.state.number] ?? zone.savesAtHorizon()
            savesAtHorizon[zone.state.number] = left
        }
        var commit = Playback.Commit(
            zoneID: zone.address.id, stamp: try first.header().modified,
            token: zone.token(head: sequences.upperBound - 1, commitID: id))
        var size = 0
        try zone.forEachEvent(in: sequences) { event in
            guard left?.contains(event.sequence) != false else { return }
            let before = try left == nil ? zone.save(replacedBy: event) : nil
            let stored = StoredRecord(ByteSlice(copying: event.record))
            commit.changes.append(
                Playback.Change(
                    sequence: event.sequence, before: before?.copiedRecord(),
                    change: event.isDeletion ? .deleted(Deletion(stored)) : .saved(Record(stored)),
                    isErased: event.kind == .erased))
            if event.sequence == sequences.upperBound - 1 { commit.requestID = try event.context().requestID }
            size += event.record.count + (before?.record.count ?? 0)
        }
        return commit.changes.isEmpty ? nil : (commit, size)
    }
}
