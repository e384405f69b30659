import ZoneLogModel

/// Finds the share that a record is in, by following its parents to a share's root.
struct Membership {
    private let zone: ZoneReader
    private let wholeZone: Share?
    private let parentOf: (Record.ID) throws -> Record.ID?
    private var known: [Record.ID: Share?] = [:]

    init(in zone: ZoneReader, parentOf: @escaping (Record.ID) throws -> Record.ID?) throws {
        self.zone = zone
        self.parentOf = parentOf
        wholeZone = try zone.transaction.share(of: nil, in: zone.state)
    }

    mutating func share(of id: Record.ID) throws -> Share? {
        if let wholeZone { return wholeZone }
        var (path, next, found): ([Record.ID], Record.ID?, Share?) = ([], id, nil)
        while let current = next, found == nil {
            if let share = known[current] {
                found = share
                break
            }
            // Marked at once, so that a cycle in a batch that has yet to be judged ends the walk.
            known[current] = .some(nil)
            path.append(current)
            found = try zone.transaction.share(of: current, in: zone.state)
            next = found == nil ? try parentOf(current) : nil
        }
        for walked in path { known[walked] = .some(found) }
        return found
    }
}

extension ZoneReader {
    /// A record and everything under it, parents first. For nil, the whole zone.
    /// - Parameter isSkipped: Leaves out a record and what lies under it.
    func liveEvents(under root: Record.ID?, skipping isSkipped: (Record.ID) -> Bool = { _ in false }) throws
        -> [StoredEvent]
    {
        var events = try root.flatMap(liveEvent).map { [$0] } ?? []
        guard root != nil else {
            var live = try FeedCursor(.live, of: self, from: 0)
            while let sequence = live.position {
                events.append(try event(at: sequence))
                try live.advance()
            }
            return events
        }
        var next = 0
        while next < events.count {
            let children = try links(to: events[next].header().id).filter {
                $0.kinds.contains(.parent) && !isSkipped($0.record)
            }
            events += try children.compactMap { try liveEvent(for: $0.record) }
            next += 1
        }
        return events
    }
}

extension ZoneLogError {
    static func nested(_ id: Record.ID?) -> ZoneLogError {
        ZoneLogError(
            .alreadyShared,
            "That would put \(id.map { "the record \($0), or one under it," } ?? "the zone's records") in two shares. Stop sharing one of them first.",
            recordID: id)
    }
}
