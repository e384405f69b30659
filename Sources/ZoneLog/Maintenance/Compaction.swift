import Foundation
import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// What a compaction removed.
public struct CompactionResult: Sendable {
    /// Superseded saves and old deletions.
    public internal(set) var eventCount: Int = 0
    /// Deleted zones whose whole logs went.
    public internal(set) var deletedZoneCount: Int = 0
}

extension Zone {
    /// Drops the superseded saves and the deletions up to a point, and the logs of zones of this name deleted by then.
    ///
    /// No answer at or after the point changes. Earlier tokens expire, and earlier request IDs are forgotten. It
    /// works in small transactions, and if it is stopped, running it again finishes the job.
    /// - Parameter progress: Called with the events dropped so far.
    @discardableResult
    public func compact(before point: Point, progress: (Int) -> Void = { _ in }) async throws -> CompactionResult {
        var compaction = Compaction(engine: engine)
        let address = try ownAddress(to: "compact it")
        try await compaction.run(on: address, before: point, progress: progress)
        let time = try engine.read { try $0.horizonForMirrors(of: address) }
        try await engine.compactMirrors(of: address, before: time)
        try await engine.collectAssets()
        return compaction.result
    }
}

extension Store {
    /// `Zone.compact(before:)` for every zone of every database, deleted ones too.
    @discardableResult
    public func compact(before time: Date, progress: (Int) -> Void = { _ in }) async throws -> CompactionResult {
        var compaction = Compaction(engine: engine)
        for zone in try engine.read({ try $0.allZones() }) {
            try await compaction.run(on: ZoneAddress(zone.id), before: .time(time), progress: progress)
        }
        try await engine.collectAssets()
        return compaction.result
    }
}

extension Engine {
    func compactMirrors(of source: ZoneAddress, before time: Date) async throws {
        var compaction = Compaction(engine: self)
        for mirror in try read({ try $0.mirrors(of: source) }) {
            try await compaction.run(on: mirror, before: .time(time)) { _ in }
        }
    }
}

/// Moves the horizon in one step, after which nothing before it is read, and then sweeps the log from its start.
///
/// Since it sweeps in order, what is gone of each record is always its oldest events. Every stage is thus a valid store.
private struct Compaction {
    let engine: Engine
    var result: CompactionResult = CompactionResult()

    mutating func run(on zone: ZoneAddress, before point: Point, progress: (Int) -> Void) async throws {
        result.deletedZoneCount += try await engine.maintain { _, transaction, _ in
            try transaction.moveHorizons(of: zone, to: point)
        }
        for state in try engine.read({ try $0.incarnations(of: zone) })
        where state.horizon != .start && state.status != .purged {
            if state.horizon == .end {
                while try await engine.maintain({ _, transaction, _ in
                    try transaction.deleteAll(withPrefix: state.keys.prefix, in: .log, limit: 256)
                }) > 0 {}
            } else {
                try await sweep(zone, state, progress: progress)
            }
        }
    }

    private mutating func sweep(_ zone: ZoneAddress, _ state: ZoneState, progress: (Int) -> Void) async throws {
        let horizon = state.horizon.sequence
        var nextReceipt: ByteString? = state.keys.prefix
        while let start = nextReceipt {
            nextReceipt = try await engine.maintain { _, transaction, _ in
                try transaction.removeReceipts(of: state, through: horizon, from: start, limit: 2_048)
            }
        }
        let kept = try engine.read { try ZoneReader(zone, state: state, in: $0).savesAtHorizon() }
        var position = 1
        while position <= horizon {
            let step = try await engine.maintain { [position] context, transaction, _ in
                try transaction.sweep(
                    ZoneReader(zone, state: state, in: transaction), from: position,
                    blockCount: context.options.compactionStep,
                    keeping: kept)
            }
            position = step.next
            result.eventCount += step.dropped
            progress(result.eventCount)
        }
    }
}

extension Transaction {
    /// How far a zone's mirrors can be compacted: to its horizon, but short of the first commit that it keeps, which may
    /// have the same time.
    fileprivate func horizonForMirrors(of zone: ZoneAddress) throws -> Date {
        guard let state = try zoneState(zone), state.horizon != .start else { return .distantPast }
        guard state.horizon != .end else { return .distantFuture }
        guard state.status == .live, state.head > state.horizon.sequence else { return state.horizon.time.date }
        let next = try ZoneReader(zone, state: state, in: self).event(at: state.horizon.sequence + 1).header().time
        return min(Instant(microseconds: next.microseconds - 1), state.horizon.time).date
    }
}

extension WriteTransaction {
    /// - Returns: How many deleted zones this gives up.
    fileprivate func moveHorizons(of zone: ZoneAddress, to point: Point) throws -> Int {
        let all = try incarnations(of: zone)
        var time: Date?
        if case .time(let date) = point { time = date }
        var isAfterEveryDeletion = false
        if var live = all.first, live.status == .live, live.head >= live.horizon.sequence {
            let log = ZoneReader(zone, state: live, in: self)
            // This cannot be undone, and such a number is likely a date without its dashes.
            if case .sequence(let given) = point, given > live.head {
                throw ZoneLogError(
                    .invalidArguments,
                    "There is no event \(given): the zone \(zone.id) has \(live.head). Write a date as 2024-03-01.")
            }
            let sequence: Int
            do {
                sequence = try log.commitEnd(at: point)
            } catch let error as ZoneLogError where error.expiry == .compacted {
                sequence = 0
            }
            isAfterEveryDeletion = sequence > 0
            if sequence > live.horizon.sequence {
                let last = try log.event(at: sequence)
                try setHorizon(
                    Horizon(sequence: sequence, commitID: last.commitID(), time: last.header().time), of: &live)
                try store(live, of: zone)
            }
        } else if all.isEmpty || time == nil {
            _ = try requireZone(zone)
        }

        var count = 0
        for var deleted in all where deleted.status == .deleted && deleted.horizon != .end {
            guard case .zone(_, let deletion) = try journalEntry(at: deleted.feedPosition)?.content,
                time.map({ deletion.stamp.time <= $0 }) ?? isAfterEveryDeletion
            else { continue }
            try setHorizon(.end, of: &deleted)
            try store(deleted, of: zone)
            count += 1
        }
        return count
    }

    fileprivate func sweep(_ log: ZoneReader, from start: Int, blockCount: Int, keeping kept: EventSet) throws -> (
        next: Int, dropped: Int
    ) {
        let horizon = log.state.horizon.sequence
        var (blocks, frames): ([LogBlock], [LogBlock.Frame]) = ([], [])
        var deletions: [(name: ByteString, sequence: Int)] = []
        var released: [(assets: [Asset], sequence: Int)] = []
        var (next, dropped) = (start, 0)
        while blocks.count < blockCount && next <= horizon {
            guard let block = try log.block(atOrAfter: next) else {
                next = .max
                break
            }
            for frame in try block.allFrames() {
                if frame.sequence > horizon || kept.contains(frame.sequence) {
                    frames.append(frame)
                    continue
                }
                dropped += 1
                let event = try log.event(at: frame.sequence)
                if event.kind == .save {
                    released.append((try EncodedFields.assets(in: event.header().fields), frame.sequence))
                }
                if event.isDeletion { deletions.append((ByteString(try event.header().name), frame.sequence)) }
            }
            blocks.append(block)
            next = max(next + 1, block.sequences.upperBound)
        }
        guard dropped > 0 else { return (next, 0) }
        try replace(blocks, with: frames, in: log.state)
        for (assets, sequence) in released { try setUses(of: assets, at: sequence, in: log.state, to: false) }

        var feed = FeedEdits(eventCount: deletions.count)
        for (name, sequence) in deletions {
            let isHead = try name.withView { try head(named: $0, in: log.state) }?.sequence == sequence
            if isHead { try delete(name.withView(log.state.keys.head), in: .heads) }
            feed.set(isHead ? .deleted : .retyped, at: sequence, to: false)
        }
        try feed.write(for: log.state, in: self)
        return (next, dropped)
    }
}
