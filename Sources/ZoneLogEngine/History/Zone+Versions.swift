import ZoneLogState

extension Zone {
    /// One record's events, oldest first, at the cost of its versions. Each commit holds only that record's event.
    public func historyPages(
        of id: Record.ID, since start: ChangeToken? = nil, until end: ChangeToken? = nil, desiredKeys: [String]? = nil,
        limit: Int? = nil
    ) -> Pages<HistoryPage> {
        historyPages(
            matching: HistoryFilter(recordID: id), since: start, until: end, desiredKeys: desiredKeys, limit: limit)
    }

    /// `historyPages(of:)` that waits for more instead of ending. Cancel the task to stop it.
    public func watchHistory(
        of id: Record.ID, since start: ChangeToken? = nil, desiredKeys: [String]? = nil, limit: Int? = nil
    ) -> Pages<HistoryPage> {
        historyPages(of: id, since: start, desiredKeys: desiredKeys, limit: limit).waiting { subscribe() }
    }
}

/// Events point backwards, so the numbers of a record's are gathered once and kept for the later pages.
final class RecordVersions: Sendable {
    private let id: Record.ID
    private let known: Locked<(range: Range<Int>, versions: [Int])> = Locked((0..<0, []))

    init(of id: Record.ID) {
        self.id = id
    }

    func sequences(in wanted: Range<Int>, of zone: ZoneReader, afresh: Bool) throws -> ArraySlice<Int> {
        try Names.validate(id.name, as: "record name")
        let versions = try known.withLock { known in
            if afresh || !known.range.contains(wanted.lowerBound) {
                known = (wanted.lowerBound..<wanted.lowerBound, [])
            }
            var newer: [Int] = []
            try zone.forEachVersion(from: zone.head(of: id)?.sequence) { event in
                if event.sequence >= known.range.upperBound { newer.append(event.sequence) }
                return event.sequence > known.range.upperBound
            }
            known.versions += newer.reversed()
            known.range = known.range.lowerBound..<max(known.range.upperBound, zone.state.head + 1)
            return known.versions
        }
        return versions[
            versions.partitionPoint { $0 >= wanted.lowerBound }..<versions.partitionPoint { $0 >= wanted.upperBound }]
    }
}
