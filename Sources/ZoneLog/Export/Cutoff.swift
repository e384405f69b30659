import Foundation
import ZoneLogModel

/// Decides which of a store's commits, met in order, lie at or before a point.
struct Cutoff {
    private let point: Point?
    /// Zones that have passed a point in time. Imports give each zone a clock of its own.
    private var passed: Set<ZoneID> = []
    /// The incarnation that a token or a sequence number is about, once its creation or events have been met.
    private var subject: ZoneID?
    private var horizons: [ZoneID: Horizon] = [:]
    private var waiting: [ExportedCommit] = []
    private var heads: [ZoneID: Int] = [:]
    /// Whether no later commit can be before the point.
    private(set) var isReached: Bool = false
    /// For a sequence number, how the commits met so far fall short of it.
    private(set) var rounding: Rounding?

    init(_ point: Point?) throws {
        self.point = point
        if case .token(let token) = point, token.kind == .backfill {
            throw ZoneLogError(
                .invalidArguments, "This token only continues a backfill, and is not a point in history.")
        }
        if case .sequence(let sequence) = point, sequence < 0 { throw ZoneLogError.negativeSequence(sequence) }
        if case .sequence(let sequence) = point, sequence > 0 { rounding = .pastEnd(0) }
    }

    /// The commits that can go ahead now. Those of mirrors wait for the commit that caused them, and share its fate.
    mutating func admitted(after exported: ExportedCommit) throws -> [ExportedCommit] {
        waiting.append(exported)
        guard !isAwaitingCause(after: exported.commit) else { return [] }
        defer { waiting = [] }
        return try admits(exported) ? waiting : []
    }

    /// At the end, those whose cause has been forgotten.
    var leftOver: [ExportedCommit] { isReached || !passed.isEmpty ? [] : waiting }

    private func isAwaitingCause(after commit: PlannedCommit) -> Bool {
        switch commit.content {
        case .forgotten: waiting.count > 1
        // Deleting a root logs its share's end between the mirrors' saves and the events that they point at.
        case .share(let change): change.isEnded && waiting.contains { $0.commit.hasMirroredSaves }
        default: commit.zone?.id.isMirror == true
        }
    }

    private mutating func admits(_ exported: ExportedCommit) throws -> Bool {
        guard let point else { return true }
        let isAdmitted: Bool
        switch point {
        case .time(let date):
            let zone = exported.commit.zone?.id
            // An import that was compacted no longer tells when it began, so `finish` has to judge it.
            var isUndated = false
            if case .zone(_, _, let horizon) = exported.commit.content {
                isUndated = horizon != .start && exported.firstEventTime != nil
            }
            let isLate = !isUndated && (exported.time.map { !($0.date <= date) } ?? (zone == nil && !passed.isEmpty))
            if isLate, let zone { passed.insert(zone) }
            isAdmitted = !isLate && zone.map(passed.contains) != true
        case .token(let token) where token.kind == .database:
            if exported.position == token.head && exported.commit.id != token.commitID { throw Self.foreignToken }
            isAdmitted = exported.position <= token.position
            isReached = exported.position >= token.position
        case .token(let token):
            isAdmitted = try admits(exported.commit, upTo: token.position, of: token)
        case .sequence(let sequence):
            isAdmitted = try admits(exported.commit, upTo: sequence, of: nil)
        }
        if isAdmitted { note(exported.commit) }
        return isAdmitted
    }

    /// Throws if the commits that were admitted do not make up the point.
    func finish() throws {
        if case .token(let token) = point, !isReached, token.kind == .zone || token.position > 0 {
            throw Self.foreignToken
        }
        var time = Date.distantFuture
        if case .time(let date) = point { time = date }
        for (id, horizon) in horizons.sorted(by: { $0.key.description < $1.key.description })
        where horizon != .end && (heads[id, default: 0] < horizon.sequence || time < horizon.time.date) {
            throw ZoneLogError(
                .changeTokenExpired,
                "That part of the history of \(id) has been compacted. The earliest point left is event \(horizon.sequence), at \(horizon.time).",
                expiry: .compacted)
        }
    }

    private static var foreignToken: ZoneLogError {
        ZoneLogError(.invalidArguments, "The token is not a point in this history.")
    }

    private mutating func admits(_ commit: PlannedCommit, upTo sequence: Int, of token: ChangeToken?) throws -> Bool {
        switch commit.content {
        case .zone(let zone, let event, _) where event.kind == .created:
            guard let token, token.scope == zone.scope, token.incarnation == event.incarnation else { return true }
            (subject, isReached) = (zone.id, sequence == 0)
        case .zone(let zone, _, _) where zone.id == subject:
            if token != nil { throw Self.foreignToken }
            isReached = true
            return false
        case .records(let zone, let records) where token == nil || zone.id == subject:
            guard subject ?? zone.id == zone.id else {
                throw ZoneLogError(
                    .invalidArguments,
                    "A sequence number is a point in one zone, and there are several. Use a token or a time.")
            }
            let end = records.sequences.upperBound - 1
            if let token, end == token.head, !records.sequences.isEmpty, commit.id != token.commitID {
                throw Self.foreignToken
            }
            (subject, isReached) = (zone.id, end >= sequence)
            if token == nil {
                let isInside = end > sequence && records.sequences.contains(sequence)
                rounding = isInside ? .insideCommit(ClosedRange(records.sequences)) : isReached ? nil : .pastEnd(end)
            }
            return end <= sequence
        default:
            break
        }
        return true
    }

    private mutating func note(_ commit: PlannedCommit) {
        if case .zone(let zone, _, let horizon) = commit.content {
            (horizons[zone.id], heads[zone.id]) = (horizon == .start ? nil : horizon, nil)
        } else if case .records(let zone, let records) = commit.content, horizons[zone.id] != nil {
            heads[zone.id] = records.sequences.upperBound - 1
        }
    }
}

extension PlannedCommit {
    fileprivate var hasMirroredSaves: Bool {
        guard case .records(_, let records) = content else { return false }
        return records.events.contains { $0.kind == .mirrored }
    }
}
