import Foundation
import ZoneLogState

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
        let zones = try engine.read { try $0.zones.all() }.filter { !$0.id.isView }
        let small =
            zones.count > Compaction.zonesAtOnce ? zones.filter { $0.state.head <= Compaction.smallZone }.map(\.id) : []
        for start in stride(from: 0, to: small.count, by: Compaction.zonesAtOnce) {
            try await compaction.run(onEach: small[start...].prefix(Compaction.zonesAtOnce), before: time)
            progress(compaction.result.eventCount)
        }
        for zone in zones where small.isEmpty || zone.state.head > Compaction.smallZone {
            try await compaction.run(on: ZoneAddress(zone.id), before: .time(time), progress: progress)
        }
        try await engine.collectAssets()
        return compaction.result
    }
}

extension Engine {
    func compactMirrors(of source: ZoneAddress, before time: Date) async throws {
        var compaction = Compaction(engine: self)
        for mirror in try read({ try $0.zones.incarnations(of: source).flatMap($0.zones.mirrors(of:)) })
        where mirror.state.horizon != .end {
            try await compaction.run(on: ZoneAddress(mirror.id), before: .time(time)) { _ in }
        }
    }
}

/// Moves the horizon in one step, after which nothing before it is read, and then sweeps the log from its start.
///
/// Since it sweeps in order, what is gone of each record is always its oldest events. Every stage is thus a valid store.
struct Compaction {
    let engine: Engine
    var result: CompactionResult = CompactionResult()

    /// Zones with this few events are compacted together, so that their steps share transactions.
    static var smallZone: Int { 1_000 }
    static var zonesAtOnce: Int { 200 }

    mutating func run(onEach zones: ArraySlice<ZoneID>, before time: Date) async throws {
        try await withThrowingTaskGroup { [engine] group in
            for zone in zones {
                group.addTask {
                    var compaction = Compaction(engine: engine)
                    try await compaction.run(on: ZoneAddress(zone), before: .time(time)) { _ in }
                    return compaction.result
                }
            }
            for try await part in group {
                result.eventCount += part.eventCount
                result.deletedZoneCount += part.deletedZoneCount
            }
        }
    }

    mutating func run(on zone: ZoneAddress, before point: Point, progress: (Int) -> Void) async throws {
        result.deletedZoneCount += try await engine.write(for: .upkeep(.compaction)) {
            try $0.decideHorizons(of: zone, at: point)
        }
        for state in try engine.read({ try $0.zones.incarnations(of: zone) })
        where state.horizon != .start && state.status != .purged {
            do {
                try await state.horizon == .end ? removeLog(of: zone, state) : sweep(zone, state, progress: progress)
            } catch {
                guard try engine.read({ try $0.hasOvertaken(state, of: zone) }) else { throw error }
            }
        }
    }

    func removeLog(of zone: ZoneAddress, _ state: ZoneState) async throws {
        var hasMore = try engine.read {
            try !ZoneReader(zone, state: state, in: $0).blockStarts(from: 0, limit: 1).isEmpty
        }
        while hasMore {
            hasMore = try await step(.log, of: zone, state) { log, _ in
                let starts = try log.blockStarts(from: 0, limit: 256)
                return starts.count == 256 ? (starts.suffix(1), true) : (starts.isEmpty ? [] : [Sweep.end], false)
            }
        }
    }

    private mutating func sweep(_ zone: ZoneAddress, _ state: ZoneState, progress: (Int) -> Void) async throws {
        let horizon = state.horizon.sequence
        var nextReceipt: ByteString? = state.keys.prefix
        while let start = nextReceipt {
            nextReceipt = try await step(.receipts, of: zone, state) { log, _ in
                try log.tables.receipts.positions(in: state, through: horizon, from: start, limit: 2_048)
            }
        }
        let kept = try engine.read { try ZoneReader(zone, state: state, in: $0).savesAtHorizon() }
        var position = 1
        while position <= horizon {
            let (next, count) = try await step(.events, of: zone, state) { [position] log, options in
                let starts = try log.blockStarts(from: position + 1, limit: options.compactionStep)
                let end = min(horizon + 1, starts.dropFirst(options.compactionStep - 1).first ?? .max)
                var dropped: [Int] = []
                try log.forEachEvent(in: position..<end) {
                    if !kept.contains($0.sequence) { dropped.append($0.sequence) }
                }
                return (dropped, (end, dropped.count))
            }
            (position, result.eventCount) = (next, result.eventCount + count)
            progress(result.eventCount)
        }
    }

    /// Commits a sweep of the numbers that `choose` returns, if there are any.
    private func step<Output: Sendable>(
        _ kind: Sweep.Kind, of zone: ZoneAddress, _ state: ZoneState,
        choose: @escaping @Sendable (ZoneReader, Store.Options) throws -> ([Int], Output)
    ) async throws -> Output {
        try await engine.write(for: .upkeep(.compaction), weight: (1...Self.smallZone).contains(state.head) ? 0 : .max)
        { context in
            guard try !context.tables.hasOvertaken(state, of: zone) else { throw CancellationError() }
            let (numbers, output) = try choose(ZoneReader(zone, state: state, in: context.tables), context.options)
            return Decision(
                upkeep: numbers.isEmpty ? [] : [.sweep(zone.id, zone: state.number, Sweep(kind, numbers))],
                output: output)
        }
    }
}

extension Tables {
    /// Whether a purge or another compaction has given up the whole log since a sweep read this state.
    fileprivate func hasOvertaken(_ state: ZoneState, of zone: ZoneAddress) throws -> Bool {
        guard let now = try zones.refreshed(state, of: zone) else { return true }
        return now.status == .purged || (now.horizon == .end && state.horizon != .end)
    }

    /// How far a zone's mirrors can be compacted: to its horizon, but short of the first commit that it keeps, which may
    /// have the same time.
    fileprivate func horizonForMirrors(of zone: ZoneAddress) throws -> Date {
        guard let state = try zones.latest(zone), state.horizon != .start else { return .distantPast }
        guard state.horizon != .end else { return .distantFuture }
        guard state.status == .live, state.head > state.horizon.sequence else { return state.horizon.time.date }
        let next = try ZoneReader(zone, state: state, in: self).event(at: state.horizon.sequence + 1).header().time
        return min(Instant(microseconds: next.microseconds - 1), state.horizon.time).date
    }
}

extension DecisionContext {
    /// Its output is how many deleted zones it gives up.
    func decideHorizons(of zone: ZoneAddress, at point: Point) throws -> Decision<Int> {
        let all = try tables.zones.incarnations(of: zone)
        var moves: [Upkeep] = []
        var time: Date?
        if case .time(let date) = point { time = date }
        var isAfterEveryDeletion = false
        if let live = all.first, live.status == .live, live.head >= live.horizon.sequence {
            let log = ZoneReader(zone, state: live, in: tables)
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
                let horizon = try Horizon(sequence: sequence, commitID: last.commitID(), time: last.header().time)
                moves.append(.horizon(zone.id, zone: live.number, horizon))
            }
        } else if all.isEmpty || time == nil {
            _ = try tables.zones.require(zone)
        }

        let givenUp = try all.filter { state in
            guard state.status == .deleted, state.horizon != .end,
                case .zone(_, let deletion, _) = try tables.journal.entry(at: state.feedPosition)?.whole
            else { return false }
            return time.map { deletion.stamp.time <= $0 } ?? isAfterEveryDeletion
        }
        return Decision(upkeep: moves + givenUp.map { .horizon(zone.id, zone: $0.number, .end) }, output: givenUp.count)
    }
}
