import ZoneLogStorage

extension ZoneTable {
    /// A part of `all()`, for a walk that must not hold every zone at once.
    /// - Returns: With the zones, where the next part starts, if there is one.
    package func page(from start: ByteString, limit: Int) throws
        -> (zones: [(id: ZoneID, state: ZoneState)], next: ByteString?)
    {
        var (zones, next): ([(ZoneID, ZoneState)], ByteString?) = ([], nil)
        try transaction.cursor(over: .zones).scan(prefix: [], from: start) { row in
            guard zones.count < limit else {
                next = ByteString(row.key)
                return false
            }
            if let id = try ZoneAddress.id(fromKey: row.key) { zones.append((id, try ZoneState(decoding: row.value))) }
            return true
        }
        return (zones, next)
    }

    /// An incarnation as it is now, without going through the others of its name.
    package func refreshed(_ state: ZoneState, of zone: ZoneAddress) throws -> ZoneState? {
        if let latest = try latest(zone), latest.number == state.number { return latest }
        return try retired(state.incarnation, in: zone.database)
    }
}
