import ZoneLogModel
import ZoneLogStorage

/// The save that last changed each part of a record.
public struct Blame: Sendable {
    /// The save that gave a field, or the parent, the value that it has had ever since.
    public struct Origin: Sendable {
        /// The save's event. `Zone.record(before:)` takes it, and gives the version that it replaced.
        public let sequence: Int
        /// Who made that save, from which device, and when.
        public let stamp: Stamp
        /// Whether the change may be older than this save, the ones before it having been compacted.
        public let mayBeOlder: Bool
    }

    /// The version at the snapshot's point, with all its fields.
    public let record: Record
    /// One for each field that the record has.
    public let fields: [String: Origin]
    /// Nil if it has no parent.
    public let parent: Origin?
}

extension Zone {
    /// One record's events, oldest first, at the cost of its versions. Each commit holds only that record's event.
    public func historyPages(
        of id: Record.ID, since start: ChangeToken? = nil, until end: ChangeToken? = nil, desiredKeys: [String]? = nil,
        limit: Int? = nil
    ) -> Pages<HistoryPage> {
        // Events point backwards, so their numbers are gathered once and kept for the later pages.
        let known = Locked<(range: Range<Int>, versions: [Int])>((0..<0, []))
        return Pages(from: start) { token in
            try Names.validate(id.name, as: "record name")
            let options = try PageOptions(
                desiredKeys: desiredKeys, recordTypes: nil, limit: limit, limits: engine.limits)
            let page = try readHistory { zone in
                let wanted = try zone.sequences(since: token.map(Point.token), until: end.map(Point.token))
                let versions = try known.withLock { known in
                    if token == start || !known.range.contains(wanted.lowerBound) {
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
                let first = versions.partitionPoint { $0 >= wanted.lowerBound }
                let last = versions.partitionPoint { $0 >= wanted.upperBound }
                return try zone.historyPage(
                    of: versions[first..<last], through: wanted.upperBound - 1, options: options)
            }
            return Pages.Step(page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.commits.isEmpty)
        }
    }

    /// `historyPages(of:)` that waits for more instead of ending. Cancel the task to stop it.
    public func watchHistory(
        of id: Record.ID, since start: ChangeToken? = nil, desiredKeys: [String]? = nil, limit: Int? = nil
    ) -> Pages<HistoryPage> {
        historyPages(of: id, since: start, desiredKeys: desiredKeys, limit: limit).waiting(
            for: topic, with: engine.watchers)
    }
}

extension Snapshot {
    /// Follows a record's versions back until each field is accounted for.
    /// - Throws: `unknownItem` if the record did not exist at this point.
    public func blame(_ id: Record.ID) throws -> Blame {
        try Names.validate(id.name, as: "record name")
        return try zone.readHistory { reader in
            try reader.check(token)
            guard let latest = try reader.save(of: id, at: sequence) else { throw ZoneLogError.unknownRecord(id) }
            let record = latest.copiedRecord()
            var (unchanged, hasSameParent) = (record.fields, record.parent != nil)
            var (fields, parent): ([String: Blame.Origin], Blame.Origin?) = ([:], nil)
            try reader.forEachVersion(from: latest.sequence) { event in
                let (version, lineage) = (event.copiedRecord(), try event.context().lineage)
                let isFirst = lineage.birth == event.sequence
                let origin = Blame.Origin(
                    sequence: event.sequence, stamp: try event.header().modified,
                    mayBeOlder: try !isFirst && lineage.previous.flatMap(reader.retainedEvent) == nil)
                unchanged = unchanged.filter { version[$0.key] == $0.value }
                hasSameParent = hasSameParent && version.parent == record.parent
                for key in unchanged.keys { fields[key] = origin }
                if hasSameParent { parent = origin }
                return !isFirst && (hasSameParent || !unchanged.isEmpty)
            }
            return Blame(record: record, fields: fields, parent: parent)
        }
    }
}

extension ZoneReader {
    fileprivate func historyPage(of versions: ArraySlice<Int>, through end: Int, options: PageOptions) throws
        -> HistoryPage
    {
        var builder = PageBuilder(options, for: self)
        var spans: [HistoryPage.Contents.Span] = []
        for sequence in versions {
            let event = try event(at: sequence)
            guard !builder.isFull, builder.hasRoom(for: event.record) else { break }
            builder.add(event)
            let last = try self.event(at: event.context().commit.upperBound)
            spans.append(
                HistoryPage.Contents.Span(
                    range: spans.count..<builder.count, id: try last.commitID(), lastSequence: last.sequence,
                    requestID: try last.context().requestID))
        }
        let moreComing = spans.count < versions.count
        let token = try token(atCommitEnd: moreComing ? spans.last?.lastSequence ?? end : end)
        let contents = HistoryPage.Contents(events: try builder.finish(), commits: spans, zoneToken: token)
        return HistoryPage(contents: contents, token: token, moreComing: moreComing)
    }
}
