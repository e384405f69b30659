/// Keeps the first records of a query's order from among those it is offered, in bounded memory.
package struct Matches {
    package struct Match {
        package let event: StoredEvent
        /// In the arena, or lent by the transaction.
        package let orderKey: ByteView
        /// Its zone's place in order of name, for a query across zones.
        package let zone: Int
    }

    /// One more than a page, to tell whether more is coming.
    let capacity: Int
    /// Only matches after this one count, or also equal ones if `includesStart`.
    package let start: ByteString?
    package var includesStart: Bool = false
    package var zone: Int = 0

    private var matches: [Match] = []
    private var arena: ByteArena = ByteArena()
    /// Once there are enough, the key that a new match has to come before.
    private(set) var bound: ByteView?

    init(limit: Int, after start: ByteString?) {
        // A host may lift the limit on pages altogether, and twice this must not overflow.
        capacity = min(limit, .max / 4) + 1
        self.start = start
        matches.reserveCapacity(min(capacity, 256))
    }

    /// - Parameter isLent: Whether the key lasts as long as the event, and so needs no copy.
    /// - Returns: Whether it comes after the start.
    @discardableResult
    mutating func offer(_ event: StoredEvent, orderKey: ByteView, isLent: Bool = false) -> Bool {
        if let start, start.withView({ orderKey.precedes($0) || (!includesStart && orderKey.equals($0)) }) {
            return false
        }
        if let bound, !orderKey.precedes(bound) { return true }
        matches.append(Match(event: event, orderKey: isLent ? orderKey : arena.copy(orderKey), zone: zone))
        if matches.count >= 2 * capacity { trim() }
        return true
    }

    /// In order. Their keys last for as long as this does.
    package mutating func sorted() -> ArraySlice<Match> {
        // The sort is stable, and zones are searched in order of name.
        matches.sort { $0.orderKey.precedes($1.orderKey) }
        return matches.prefix(capacity)
    }

    private mutating func trim() {
        var fresh = ByteArena()
        matches = sorted().map { Match(event: $0.event, orderKey: fresh.copy($0.orderKey), zone: $0.zone) }
        (arena, bound) = (fresh, matches.last?.orderKey)
    }
}
