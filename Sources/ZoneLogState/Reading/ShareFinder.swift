/// Finds the share that a record is in, by following its parents to a share's root. It reads no list of participants.
package struct ShareFinder {
    package struct Found {
        /// Nil for the whole zone.
        package let root: Record.ID?
        package let link: String
    }

    private let zone: ZoneReader
    private let wholeZone: Found?
    private let parentOf: (Record.ID) throws -> Record.ID?
    private var known: [Record.ID: Found?] = [:]

    /// - Parameter parentOf: If nil, it goes by the parents as they are stored.
    package init(in zone: ZoneReader, parentOf: ((Record.ID) throws -> Record.ID?)? = nil) throws {
        self.zone = zone
        self.parentOf = parentOf ?? { try zone.liveEvent(for: $0)?.header().parentID }
        wholeZone = try zone.tables.shares.link(of: nil, in: zone.state).map { Found(root: nil, link: $0) }
    }

    package mutating func share(of id: Record.ID) throws -> Found? {
        if let wholeZone { return wholeZone }
        var (path, next, found): ([Record.ID], Record.ID?, Found?) = ([], id, nil)
        while let current = next, found == nil {
            if let share = known[current] {
                found = share
                break
            }
            // Marked at once, so that a cycle in a batch that has yet to be judged ends the walk.
            known[current] = .some(nil)
            path.append(current)
            found = try zone.tables.shares.link(of: current, in: zone.state).map { Found(root: current, link: $0) }
            next = found == nil ? try parentOf(current) : nil
        }
        for walked in path { known[walked] = .some(found) }
        return found
    }
}

extension ZoneReader {
    package func isRoot(_ id: Record.ID) throws -> Bool {
        try tables.shares.link(of: id, in: state) != nil
    }

    /// A record and everything under it, parents first. For nil, the whole zone.
    /// - Parameter isSkipped: Leaves out a record and what lies under it.
    package func liveEvents(under root: Record.ID?, skipping isSkipped: (Record.ID) -> Bool = { _ in false }) throws
        -> [StoredEvent]
    {
        var events = try root.flatMap(liveEvent).map { [$0] } ?? []
        guard root != nil else {
            try forEachLiveEvent { events.append($0) }
            return events
        }
        var next = 0
        while next < events.count {
            try forEachLink(to: events[next].header().id) { link in
                if link.kinds.contains(.parent), !isSkipped(link.record), let child = link.stored {
                    events.append(child)
                }
            }
            next += 1
        }
        return events
    }

    func forEachLiveEvent(_ body: (StoredEvent) throws -> Void) throws {
        var live = try FeedCursor(.live, of: self, from: 0)
        while let sequence = live.position {
            try body(event(at: sequence))
            try live.advance()
        }
    }
}
