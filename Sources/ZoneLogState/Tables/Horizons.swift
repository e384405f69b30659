import ZoneLogStorage

/// How much of each zone's history is gone, by the zone's number.
package struct HorizonTable {
    let transaction: Transaction

    package func all() throws -> [Int: Horizon] {
        let rows = try transaction.rows(of: .horizons) { row in
            var value = ByteReader(row.value)
            return (try row.key.ordered(), try Horizon(from: &value))
        }
        return Dictionary(rows) { $1 }
    }

    package func horizon(ofZone number: Int) throws -> Horizon {
        guard let row = try transaction.value(for: ZoneKeys(zone: number).prefix, in: .horizons) else { return .start }
        var reader = ByteReader(row)
        return try Horizon(from: &reader)
    }
}

struct HorizonWriter {
    let transaction: WriteTransaction

    func set(_ horizon: Horizon, of zone: ZoneState) throws {
        var row = ByteString()
        horizon.encode(into: &row)
        try transaction.put(row, for: zone.keys.prefix, in: .horizons)
    }
}

extension ZoneLogError {
    /// For a long read whose zone's horizon has moved.
    package static func overtaken(_ zone: ZoneID) -> ZoneLogError {
        ZoneLogError(.serviceUnavailable, "The zone \(zone) was compacted or purged meanwhile. Start again.")
    }

    /// For a point before the horizon.
    package static func compacted(_ zone: ZoneAddress, _ state: ZoneState) -> ZoneLogError {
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
