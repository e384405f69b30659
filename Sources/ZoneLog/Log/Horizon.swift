import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// The earliest point in a zone's history that can still be read. Up to it, only the saves that made up the zone
/// at that point are sure to be in the log.
struct Horizon: Equatable {
    /// The end of a commit, whose own events may be gone.
    let sequence: Int
    let commitID: UInt64
    let time: Instant

    /// Nothing has been compacted.
    static let start: Horizon = Horizon(sequence: 0, commitID: 0, time: Instant(microseconds: .min))
    /// The whole log is gone: the zone was purged, or deleted and then compacted.
    static let end: Horizon = Horizon(sequence: (1 << 56) - 1, commitID: 0, time: Instant(microseconds: .min))
}

extension Horizon {
    func encode(into writer: inout ByteString) {
        writer.varint(sequence)
        guard sequence > 0 else { return }
        writer.fixed(commitID)
        writer.signedVarint(time.microseconds)
    }

    init(from reader: inout ByteReader) throws {
        let sequence = try reader.varint()
        guard sequence > 0 else {
            self = .start
            return
        }
        self.init(
            sequence: sequence, commitID: try reader.fixed64(), time: Instant(microseconds: try reader.signedVarint()))
    }
}

extension Transaction {
    func allHorizons() throws -> [Int: Horizon] {
        var horizons: [Int: Horizon] = [:]
        try scan(.horizons) { row in
            var (key, value) = (ByteReader(row.key), ByteReader(row.value))
            horizons[try key.ordered()] = try Horizon(from: &value)
            return true
        }
        return horizons
    }

    func horizon(ofZone number: Int) throws -> Horizon {
        guard let row = try value(for: ZoneKeys(zone: number).prefix, in: .horizons) else { return .start }
        var reader = ByteReader(row)
        return try Horizon(from: &reader)
    }
}

extension WriteTransaction {
    /// The caller stores the state afterwards.
    func setHorizon(_ horizon: Horizon, of zone: inout ZoneState) throws {
        var row = ByteString()
        horizon.encode(into: &row)
        try put(row, for: zone.keys.prefix, in: .horizons)
        zone.horizon = horizon
        guard horizon == .end else { return }
        try releaseAssets(of: zone)
        // With no log, nothing could rebuild the rest.
        zone = ZoneState(
            status: zone.status, number: zone.number, incarnation: zone.incarnation, predecessor: zone.predecessor,
            feedPosition: zone.feedPosition, horizon: .end)
    }
}

extension ZoneLogError {
    /// For a long read whose zone's horizon has moved.
    static func overtaken(_ zone: ZoneAddress) -> ZoneLogError {
        ZoneLogError(.serviceUnavailable, "The zone \(zone.id) was compacted or purged meanwhile. Start again.")
    }

    /// For a point before the horizon.
    static func compacted(_ zone: ZoneAddress, _ state: ZoneState) -> ZoneLogError {
        let horizon = state.horizon
        let token = ChangeToken(
            .zone, scope: zone.scope, incarnation: state.incarnation, head: horizon.sequence, commitID: horizon.commitID
        )
        let rest =
            horizon == .end
            ? "No point is left."
            : "The earliest point left is event \(horizon.sequence), at \(horizon.time), whose token is \(token)."
        return ZoneLogError(
            .changeTokenExpired, "That part of the history of \(zone.id) has been compacted. \(rest)",
            expiry: .compacted)
    }
}
