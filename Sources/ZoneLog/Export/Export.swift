import Foundation
import ZoneLogModel
import ZoneLogStorage

/// What goes into an export.
public struct ExportOptions: Sendable {
    /// Only the zones that have had this ID, deleted ones too, and the schema. If nil, the whole store.
    public var zoneID: ZoneID?
    /// The last commit to include. A sequence number needs a `zoneID`.
    public var until: Point?
    /// Whether to replace names, text, bytes and places with noise of the same size, so that the export can be shared.
    /// Types, keys, numbers and dates stay.
    public var redacts: Bool

    /// By default, the whole store up to now, unredacted.
    public init(zoneID: ZoneID? = nil, until: Point? = nil, redacts: Bool = false) {
        self.zoneID = zoneID
        self.until = until
        self.redacts = redacts
    }
}

extension Store {
    /// Writes the log as it stands now, as JSON Lines that `replay` reads. It blocks, but holds one commit at a time,
    /// and no transaction while `write` runs.
    /// - Throws: `serviceUnavailable` if a zone is compacted or purged meanwhile, or an asset erased.
    public func export(_ options: ExportOptions = ExportOptions(), to write: (Data) throws -> Void) throws {
        _ = try exportReportingRounding(options, to: write)
    }

    /// - Returns: How `until` was rounded, if it is a sequence number at which no commit ends.
    package func exportReportingRounding(_ options: ExportOptions, to write: (Data) throws -> Void) throws -> Rounding?
    {
        var source = try engine.read { try ExportSource(options, in: $0) }
        let redaction = options.redacts ? Redaction() : nil
        try withoutActuallyEscaping(write) { write in
            var lines = ExportLineWriter(write: write)
            try lines.line(ExportLineWriter.format) { json in
                json.member("version", ExportLineWriter.version)
                json.member("redacted", options.redacts)
            }
            var assets = AssetExport(engine: engine, redacts: options.redacts)
            func export(_ commits: [ExportedCommit]) throws {
                for var exported in commits {
                    do { try assets.writeAssets(of: exported.commit, to: &lines) } catch {
                        throw ZoneLogError.translating(error)
                    }
                    try redaction?.redact(&exported.commit, assets: assets.exported)
                    try exported.write(to: &lines)
                }
            }
            while !source.isDone { try export(engine.read { try source.nextCommits(in: $0) }) }
            try export(source.cutoff.leftOver)
            try source.cutoff.finish()
            try lines.line("end")
            try lines.flush()
        }
        return source.rounding
    }
}

/// Steps through the journal, a few commits to a transaction.
private struct ExportSource {
    private(set) var cutoff: Cutoff
    private let zone: ZoneID?
    private let end: Int
    /// As they were when `end` was.
    private let horizons: [Int: Horizon]
    private var position: Int = 0
    private var reader: CommitReader = CommitReader()
    /// The saves at each compacted zone's horizon. An unfinished compaction leaves other events there too.
    private var bases: [ZoneID: (horizon: Int, saves: EventSet)] = [:]
    /// For a sequence number in a named zone, which the cutoff is given as a token.
    private var roundingInZone: Rounding?

    var rounding: Rounding? { roundingInZone ?? cutoff.rounding }
    var isDone: Bool { position >= end || cutoff.isReached }

    init(_ options: ExportOptions, in transaction: Transaction) throws {
        zone = options.zoneID
        end = try transaction.journalHead()
        horizons = try transaction.allHorizons()
        var until = options.until
        if let zone {
            try Names.validate(zone.name, as: "zone name")
            try zone.owner.map { try Names.validate($0, as: "user name") }
            let address = ZoneAddress(zone)
            let latest = try transaction.zoneState(address) ?? transaction.requireZone(address)
            if case .sequence(let sequence) = until, let point = until {
                let log = ZoneReader(address, state: latest, in: transaction)
                until = latest.isCreated ? .token(try log.token(atCommitEnd: log.commitEnd(at: point))) : nil
                roundingInZone = try log.rounding(of: sequence)
            }
        }
        cutoff = try Cutoff(until)
    }

    mutating func nextCommits(in transaction: Transaction) throws -> [ExportedCommit] {
        var commits: [ExportedCommit] = []
        var work = 0
        while !isDone && work < 1 << 18 {
            guard let (next, entry) = try transaction.journalEntry(after: position) else {
                throw ZoneLogError.damaged("The journal ends early")
            }
            (position, work) = (next, work + 256)
            guard
                try zone == nil || entry.isOfSchema
                    || reader.zone(of: entry, in: transaction).map(transaction.visibleID) == zone
            else {
                continue
            }
            var exported = ExportedCommit(commit: try reader.commit(from: entry, at: position, in: transaction))
            try complete(&exported, in: transaction)
            if case .records(_, let records) = exported.commit.content { work += records.byteCount }
            commits += try cutoff.admitted(after: exported)
        }
        return commits
    }

    /// Dates a zone's creation, and leaves out what a finished compaction would have dropped.
    private mutating func complete(_ exported: inout ExportedCommit, in transaction: Transaction) throws {
        switch exported.commit.content {
        case .zone(let address, let event, let horizon) where event.kind == .created:
            guard horizon == horizons[position] ?? .start else { throw ZoneLogError.overtaken(address) }
            guard horizon != .end else { break }
            let first = try begin(reader.log(ofZone: position, in: transaction))
            exported.firstEventTime = first.flatMap { $0 < event.stamp.instant ? $0 : nil }
        case .records(let address, var records):
            if let base = bases[address.id], records.sequences.lowerBound <= base.horizon {
                records.events.removeAll { !base.saves.contains($0.sequence) }
                (records.receipt, records.requestID) = (nil, nil)
            }
            exported.commit.content =
                records.sequences.isEmpty && records.receipt == nil ? .forgotten : .records(address, records)
        case .zone, .erasure, .schema, .share, .subscription, .forgotten:
            break
        }
    }

    /// Notes a zone's base, and returns the time of its earliest event or else of its horizon.
    private mutating func begin(_ log: ZoneReader) throws -> Instant? {
        let horizon = log.state.horizon
        guard horizon != .start else {
            bases[log.address.id] = nil
            return try log.block(atOrAfter: 1) == nil ? nil : log.event(at: 1).header().time
        }
        let saves = try log.savesAtHorizon()
        bases[log.address.id] = (horizon.sequence, saves)
        return try saves.first(after: 0).map { try log.event(at: $0).header().time } ?? horizon.time
    }
}
