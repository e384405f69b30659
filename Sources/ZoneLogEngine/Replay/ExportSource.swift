import Foundation
import ZoneLogState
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

    /// - Parameter user: To have only what is kept of them.
    package func exportSource(_ options: ExportOptions, of user: String? = nil) throws -> ExportSource {
        try engine.read { try ExportSource(options, of: user, in: $0) }
    }

    /// A few groups, or none, from one short transaction. Nil at the end.
    package func nextGroups(from source: inout ExportSource) throws -> [[ExportedCommit]]? {
        guard source.isDone else { return try engine.state.read(advancing: &source) { try $0.nextGroups(in: $1) } }
        try source.cutoff.finish()
        return nil
    }

    /// - Returns: A function that gives the asset's next chunk, or nil at its end.
    package func chunks(of asset: Asset) throws -> () throws -> Data? {
        let reader = try translating { try engine.state.openForCopying(asset) }
        return { try translating(reader.next) }
    }
}

/// Steps through the journal, a group of commits at a time.
package struct ExportSource: Sendable {
    private(set) var cutoff: Cutoff
    private let zone: ZoneID?
    private let user: String?
    private let erasureSteps: Int
    private let end: Int
    /// As they were when `end` was.
    private let horizons: [Int: Horizon]
    private var position: Int = 0
    private var reader: CommitReader = CommitReader()
    /// The saves at each compacted zone's horizon. An unfinished compaction leaves other events there too.
    private var bases: [ZoneID: (horizon: Int, saves: EventSet)] = [:]
    /// For a sequence number in a named zone, which the cutoff is given as a token.
    private var roundingInZone: Rounding?

    package var rounding: Rounding? { roundingInZone ?? cutoff.rounding }
    var isDone: Bool { position >= end || cutoff.isReached }

    init(_ options: ExportOptions, of user: String?, in tables: Tables) throws {
        (zone, self.user, erasureSteps) = (options.zoneID, user, try tables.userErasures.stepCount())
        end = try tables.journal.end().position
        horizons = try tables.horizons.all()
        var until = options.until
        if let zone {
            try Names.validate(zone.name, as: "zone name")
            try zone.owner.map { try Names.validate($0, as: "user name") }
            let address = ZoneAddress(zone)
            let latest = try tables.zones.latest(address) ?? tables.zones.require(address)
            if case .sequence(let sequence) = until, let point = until {
                let log = ZoneReader(address, state: latest, in: tables)
                until = latest.isCreated ? .token(try log.token(atCommitEnd: log.commitEnd(at: point))) : nil
                roundingInZone = try log.rounding(of: sequence)
            }
        }
        cutoff = try Cutoff(until)
    }

    mutating func nextGroups(in tables: Tables) throws -> [[ExportedCommit]] {
        guard try tables.userErasures.stepCount() == erasureSteps else {
            throw ZoneLogError(.serviceUnavailable, "A user was being erased meanwhile. Start again.")
        }
        var (groups, work): ([[ExportedCommit]], Int) = ([], 0)
        while !isDone && work < 1 << 18 {
            var (group, found): ([ExportedCommit], (position: Int, entry: JournalEntry)?) = (
                [], try tables.journal.entry(after: position)
            )
            guard let number = found?.entry.group else { throw ZoneLogError.damaged("The journal ends early") }
            while let (next, entry) = found, entry.group == number {
                (position, work, found) = (next, work + 256, try tables.journal.entry(after: next))
                guard try wants(entry, in: tables) else { continue }
                var exported = ExportedCommit(try reader.commit(from: entry, at: position, in: tables))
                try complete(&exported, in: tables)
                work += exported.commit.records?.byteCount ?? 0
                if let user {
                    guard let part = try exported.commit.part(keptOf: user, in: tables) else { continue }
                    exported.commit = part
                }
                group.append(exported)
            }
            if !group.isEmpty { groups.append(try cutoff.admitted(of: group)) }
        }
        return groups
    }

    private mutating func wants(_ entry: JournalEntry, in tables: Tables) throws -> Bool {
        if case .schema = entry.whole { return true }
        if case .rules = entry.whole { return true }
        return try zone == nil || reader.zone(of: entry, in: tables).map(tables.mirrors.visibleID) == zone
    }

    /// Dates a zone's creation, and leaves out what a finished compaction would have dropped.
    private mutating func complete(_ exported: inout ExportedCommit, in tables: Tables) throws {
        switch exported.commit.content {
        case .zone(let id, let event, let horizon) where event.kind == .created:
            guard horizon == horizons[position] ?? .start else { throw ZoneLogError.overtaken(id) }
            guard horizon != .end else { break }
            let first = try begin(reader.log(ofZone: position, in: tables))
            exported.firstEventTime = first.flatMap { $0 < event.stamp.instant ? $0 : nil }
        case .records(let id, var records):
            if let base = bases[id], records.sequences.lowerBound <= base.horizon {
                records.events.removeAll { !base.saves.contains($0.sequence) }
                (records.receipt, records.requestID) = (nil, nil)
            }
            exported.commit.content =
                records.sequences.isEmpty && records.receipt == nil ? .forgotten : .records(id, records)
        default:
            break
        }
    }

    /// Notes a zone's base, and returns the time of its earliest event or else of its horizon.
    private mutating func begin(_ log: ZoneReader) throws -> Instant? {
        let horizon = log.state.horizon
        guard horizon != .start else {
            bases[log.address.id] = nil
            return try log.retainedEvent(from: 1)?.header().time
        }
        let saves = try log.savesAtHorizon()
        bases[log.address.id] = (horizon.sequence, saves)
        return try saves.first(after: 0).map { try log.event(at: $0).header().time } ?? horizon.time
    }
}
