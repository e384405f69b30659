import Foundation
import ZoneLogModel
import ZoneLogStorage

/// How an export is replayed.
public struct ReplayOptions: Sendable {
    /// The last commit to apply. A sequence number needs an export of one zone.
    public var until: Point?
    /// Paces commits by their times: at 60, an hour of history takes a minute. If nil, as fast as it can.
    public var speed: Double?

    /// By default, the whole export, as fast as it can.
    public init(until: Point? = nil, speed: Double? = nil) {
        self.until = until
        self.speed = speed
    }
}

/// What a replay has done.
public struct ReplayResult: Sendable {
    /// The commits applied, of every kind, without those that were skipped.
    public internal(set) var commitCount: Int = 0
    /// The saves and deletions in the commits that were applied.
    public internal(set) var eventCount: Int = 0
    /// The commits that the store already had.
    public internal(set) var skippedCount: Int = 0
    /// How `until` was rounded, if it is a sequence number at which no commit ends.
    package internal(set) var rounding: Rounding?
}

extension Store {
    /// Applies the commits of an export that this store lacks. The store then accepts the original's tokens.
    ///
    /// - Parameter read: Returns the export's next bytes, or nil at its end.
    /// - Throws: `invalidArguments` naming the line, for an export that is damaged or has diverged from this store.
    ///   The whole commits before that line stay applied.
    @discardableResult
    public func replay(
        _ options: ReplayOptions = ReplayOptions(), progress: (ReplayResult) -> Void = { _ in },
        from read: @escaping () throws -> Data?
    ) async throws -> ReplayResult {
        guard options.speed.map({ $0 > 0 && $0.isFinite }) ?? true else {
            throw ZoneLogError(.invalidArguments, "The speed must be a number above 0.")
        }
        var cutoff = try Cutoff(options.until)
        var lines = ExportLineReader(maximumRecordBytes: engine.limits.recordBytes, read: read)
        var replay = Replay(engine: engine, speed: options.speed)
        do {
            try lines.readHeader()
            var assets = AssetReplay(engine: engine)
            reading: while !cutoff.isReached {
                switch try ExportedCommit.read(from: &lines) {
                case .asset(let chunk):
                    try await assets.add(chunk)
                case .commit(let exported, let line):
                    if try await replay.add(cutoff.admitted(after: exported), from: line) { progress(replay.result) }
                case .end:
                    try lines.requireEnd()
                    _ = try await replay.add(cutoff.leftOver, from: lines.lineNumber)
                    break reading
                }
            }
            try await replay.flush()
        } catch var error as ZoneLogError {
            var line = replay.failedLine ?? lines.lineNumber
            // What was read before a bad line is sound, unless it has diverged, which is then the first thing wrong.
            do { try await replay.flush() } catch let earlier as ZoneLogError {
                (error, line) = (earlier, replay.failedLine ?? line)
            }
            error.message = "Line \(line): \(error.message) Commits applied before it: \(replay.result.commitCount)."
            throw error
        }
        try cutoff.finish()
        var result = replay.result
        result.rounding = cutoff.rounding
        return result
    }
}

/// Applies commits many to a transaction, or one at a time when they are paced.
private struct Replay {
    let engine: Engine
    let speed: Double?
    private(set) var result: ReplayResult = ReplayResult()
    private(set) var failedLine: Int?

    private var pending: [(commit: PlannedCommit, line: Int)] = []
    private var pendingBytes: Int = 0
    /// The last commit that was waited for, and when it was due.
    private var pace: (time: Instant, due: ContinuousClock.Instant)?

    init(engine: Engine, speed: Double?) {
        self.engine = engine
        self.speed = speed
    }

    /// - Returns: Whether it wrote.
    mutating func add(_ group: [ExportedCommit], from line: Int) async throws -> Bool {
        guard let exported = group.last else { return false }
        for member in group {
            pending.append((member.commit, line))
            pendingBytes += 256
            if case .records(_, let records) = member.commit.content { pendingBytes += records.byteCount }
        }
        if let speed, let time = exported.time, try engine.read({ try $0.journalHead() < exported.position }) {
            let wait = Double(max(0, time.microseconds - (pace?.time ?? time).microseconds)) / 1e6 / speed
            pace = (time, (pace?.due ?? .now) + .seconds(min(wait, 1e9)))
            try await Task.sleep(until: pace?.due ?? .now)
        } else if pendingBytes < 1 << 20 {
            return false
        }
        try await flush()
        return true
    }

    mutating func flush() async throws {
        let batch = pending
        (pending, pendingBytes) = ([], 0)
        guard !batch.isEmpty else { return }
        let outcome = try await engine.maintain {
            [result] context, transaction, changed -> (ReplayResult, (line: Int, error: ZoneLogError)?) in
            var result = result
            let cycles = CycleCheck(in: transaction)
            for (commit, line) in batch {
                do {
                    guard try transaction.lacks(commit) else {
                        result.skippedCount += 1
                        continue
                    }
                    try context.requireRoom(for: 0)
                    try cycles.admit(commit)
                } catch let error as ZoneLogError {
                    return (result, (line, error))
                }
                try transaction.apply(commit)
                if let zone = commit.zone { changed.append(zone) }
                if case .records(_, let records) = commit.content { result.eventCount += records.events.count }
                result.commitCount += 1
            }
            return (result, nil)
        }
        (result, failedLine) = (outcome.0, outcome.1?.line)
        if let error = outcome.1?.error { throw error }
    }
}

extension Transaction {
    /// False if the store has this commit, true if it can take it next, and otherwise an error.
    fileprivate func lacks(_ commit: PlannedCommit) throws -> Bool {
        let position = commit.position ?? 0
        func divergence(_ finding: String) -> ZoneLogError {
            var place = "commit \(position)" + (commit.zone.map { ", in \($0.id)" } ?? "")
            if case .records(_, let records) = commit.content { place += " at event \(records.sequences.lowerBound)" }
            return ZoneLogError(
                .invalidArguments,
                "The store and the export have diverged at \(place): \(finding). Replay into an empty directory.")
        }
        if let entry = try journalEntry(at: position) {
            guard entry.commitID == commit.id else { throw divergence("the store has another commit there") }
            if case .zone(let id, _) = entry.content, id != commit.zone?.id {
                throw divergence("the store has another zone there")
            }
            return false
        }
        guard try position > journalHead() else { throw divergence("the store lacks it, and has later commits") }

        for asset in try commit.assets() where try !needsFile(of: asset.id) {
            throw divergence("the export lacks the bytes of asset \(asset.id)")
        }
        let state = try commit.zone.flatMap(zoneState).flatMap { $0.isCreated ? $0 : nil }
        switch commit.content {
        case .zone(_, let event, _) where event.kind == .created:
            guard state?.status != .live else { throw divergence("the store already has a zone of that name") }
        case .zone(_, let event, _):
            guard state?.incarnation == event.incarnation else { throw divergence("the store lacks that zone") }
        case .records(_, let records):
            guard let state, state.status == .live else { throw divergence("the store lacks that zone") }
            guard records.sequences.lowerBound == state.head + 1 else {
                throw divergence("the store's zone ends at event \(state.head)")
            }
            guard
                records.events.count == records.sequences.count
                    || records.sequences.upperBound <= state.horizon.sequence + 1
            else {
                throw divergence("the export has been compacted past the end of the store")
            }
            guard
                records.events.first?.record.header.time ?? state.time >= state.time
                    || state.head < state.horizon.sequence
            else {
                throw divergence("its time is before the zone's last event")
            }
        case .erasure(let zone, let erasure):
            // Its last events may have come as forgotten, and the earlier ones are found only from those.
            let erased = try incarnations(of: zone).first { $0.number == erasure.zone }
            guard erased.map({ $0.horizon == .end || erasure.sequence <= $0.head }) ?? true else {
                throw divergence(
                    "the export has been compacted past the end of the store, which has a record that must be erased")
            }
        case .share:
            guard state?.status == .live else { throw divergence("the store lacks that zone") }
        case .schema, .subscription, .forgotten:
            break
        }
        return true
    }
}
