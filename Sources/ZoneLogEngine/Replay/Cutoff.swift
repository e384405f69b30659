import Foundation
import ZoneLogState

/// Decides which of a store's groups of commits, met in order, lie at or before a point.
struct Cutoff: Sendable {
    private let point: Point?
    /// Zones that have passed a point in time. Imports give each zone a clock of its own.
    private var passed: Set<ZoneID> = []
    /// The incarnation that a token or a sequence number is about, once its creation or events have been met.
    private var subject: ZoneID?
    private var horizons: [ZoneID: Horizon] = [:]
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
        if case .time(let date) = point { _ = try Instant(ofPoint: date) }
        if case .sequence(let sequence) = point, sequence < 0 { throw ZoneLogError.negativeSequence(sequence) }
        if case .sequence(let sequence) = point, sequence > 0 { rounding = .pastEnd(0) }
    }

    /// The whole group, or none of it. Only a zone's start can lie inside one, where its first save created it.
    mutating func admitted(of group: [ExportedCommit]) throws -> [ExportedCommit] {
        let count: Int
        switch point {
        case nil:
            return group
        case .time(let date):
            let zones = group.compactMap(\.commit.zone)
            let isLate =
                zones.contains(where: passed.contains)
                || group.time.map { $0.date > date } ?? (zones.isEmpty && !passed.isEmpty)
            if isLate { passed.formUnion(zones) }
            count = isLate ? 0 : group.count
        case .token(let token) where token.kind == .database:
            if group.contains(where: { $0.position == token.head && $0.commit.id != token.commitID }) {
                throw Self.foreignToken
            }
            isReached = group.contains { $0.position >= token.position }
            count = group.contains { $0.position <= token.position } ? group.count : 0
        case .token(let token):
            count = try admittedCount(of: group, upTo: token.position, of: token)
        case .sequence(let sequence):
            count = try admittedCount(of: group, upTo: sequence, of: nil)
        }
        for exported in group.prefix(count) { note(exported.commit) }
        return Array(group.prefix(count))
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

    private mutating func admittedCount(of group: [ExportedCommit], upTo sequence: Int, of token: ChangeToken?) throws
        -> Int
    {
        var throughCreation = 0
        for (index, commit) in group.map(\.commit).enumerated() where commit.zone?.isHidden == false {
            guard try admits(commit, upTo: sequence, of: token) else { return throughCreation }
            if case .zone = commit.content { throughCreation = index + 1 }
        }
        return group.count
    }

    private mutating func admits(_ commit: PlannedCommit, upTo sequence: Int, of token: ChangeToken?) throws -> Bool {
        switch commit.content {
        case .zone(let zone, let event, _) where event.kind == .created:
            guard let token, token.scope == ZoneAddress(zone).scope, token.incarnation == event.incarnation else {
                return true
            }
            (subject, isReached) = (zone, sequence == 0)
        case .zone(let zone, _, _) where zone == subject:
            if token != nil { throw Self.foreignToken }
            isReached = true
            return false
        case .records(let zone, let records) where token == nil || zone == subject:
            guard subject ?? zone == zone else {
                throw ZoneLogError(
                    .invalidArguments,
                    "A sequence number is a point in one zone, and there are several. Use a token or a time.")
            }
            let end = records.sequences.upperBound - 1
            if let token, end == token.head, !records.sequences.isEmpty, commit.id != token.commitID {
                throw Self.foreignToken
            }
            (subject, isReached) = (zone, end >= sequence)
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
            (horizons[zone], heads[zone]) = (horizon == .start ? nil : horizon, nil)
        } else if case .records(let zone, let records) = commit.content, horizons[zone] != nil {
            heads[zone] = records.sequences.upperBound - 1
        }
    }
}
