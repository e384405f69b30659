import ZoneLogState

extension CreationOrder {
    /// It leaves room for the new records after the zone's last commit, but runs no more than 2 ms ahead of the clock for that.
    func commitTime(at now: Instant, after last: Instant) -> Instant {
        guard let steps = places.values.filter({ $0.before == nil }).map(\.boundedSteps).max() else {
            return max(now, last)
        }
        return max(now, last, min(last.moved(bySteps: steps + 1), now.moved(bySteps: 2_000)))
    }

    /// When a new record counts as created.
    func time(of id: Record.ID, by stamp: Stamp, in zone: ZoneReader) throws -> Instant {
        guard let place = places[id] else { return stamp.instant }
        guard let later = place.before else { return stamp.instant.moved(bySteps: -place.boundedSteps) }
        // That record may have been deleted since.
        guard (1...Names.maximumBytes).contains(later.name.utf8.count), let head = try zone.head(of: later),
            let created = try zone.save(of: later, at: head.sequence - (head.isDeletion ? 1 : 0))?.header().created,
            created.user.hasSameBytes(as: stamp.user)
        else { return stamp.instant }
        return created.instant.moved(bySteps: -place.boundedSteps)
    }
}
