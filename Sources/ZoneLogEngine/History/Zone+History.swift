import ZoneLogState

extension Zone {
    /// Every event after `start`, in order, grouped by commit.
    ///
    /// - Parameters:
    ///   - start: The earliest point that is left if nil.
    ///   - end: The last commit to include; the latest if nil.
    ///   - desiredKeys: The fields to return; all if nil.
    ///   - recordTypes: The types to return; all if nil. Commits without any are left out.
    ///   - limit: In events, and 200 if nil. A larger commit comes whole, as a page of its own.
    public func history(
        since start: ChangeToken? = nil, until end: ChangeToken? = nil, desiredKeys: [String]? = nil,
        recordTypes: [String]? = nil, limit: Int? = nil
    ) throws -> HistoryPage {
        try historyPages(since: start, until: end, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            .firstPage()
    }

    /// Every page of `history`, up to the first with no more coming.
    public func historyPages(
        since start: ChangeToken? = nil, until end: ChangeToken? = nil, desiredKeys: [String]? = nil,
        recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<HistoryPage> {
        historyPages(
            matching: HistoryFilter(recordTypes: recordTypes), since: start, until: end, desiredKeys: desiredKeys,
            limit: limit)
    }

    /// `historyPages` with only the events that pass a filter, and the commits that have any. A page may be empty.
    public func historyPages(
        matching filter: HistoryFilter, since start: ChangeToken? = nil, until end: ChangeToken? = nil,
        desiredKeys: [String]? = nil, limit: Int? = nil
    ) -> Pages<HistoryPage> {
        let versions = filter.recordID.map(RecordVersions.init)
        return Pages(from: start) { token in
            try filter.validate()
            var options = try PageOptions(
                desiredKeys: desiredKeys, recordTypes: filter.recordTypes, limit: limit, limits: engine.limits)
            if filter.user != nil || filter.device != nil || filter.changedKeys != nil { options.narrowing = filter }
            let page = try readHistory { [options] zone in
                let wanted = try zone.sequences(since: token.map(Point.token), until: end.map(Point.token))
                guard let versions else {
                    return try zone.historyPage(
                        after: wanted.lowerBound - 1, through: wanted.upperBound - 1, options: options)
                }
                return try zone.historyPage(
                    of: versions.sequences(in: wanted, of: zone, afresh: token == start),
                    through: wanted.upperBound - 1, options: options)
            }
            return Pages.Step(page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.commits.isEmpty)
        }
    }

    /// `historyPages(matching:)` that waits for more commits instead of ending. Cancel the task to stop it.
    public func watchHistory(
        matching filter: HistoryFilter, since start: ChangeToken? = nil, desiredKeys: [String]? = nil, limit: Int? = nil
    ) -> Pages<HistoryPage> {
        historyPages(matching: filter, since: start, desiredKeys: desiredKeys, limit: limit).waiting { subscribe() }
    }

    /// `historyPages` that waits for more commits instead of ending. Cancel the task to stop it.
    public func watchHistory(
        since start: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<HistoryPage> {
        historyPages(since: start, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            .waiting { subscribe() }
    }

    /// The version of a record that an event replaced, or nil if the event created the record.
    public func record(before sequence: Int) throws -> Record? {
        try readHistory { zone in
            guard sequence >= 1, sequence <= zone.state.head else {
                throw ZoneLogError(
                    .invalidArguments, "There is no event \(sequence): the zone \(id) has \(zone.state.head).")
            }
            guard sequence > zone.state.horizon.sequence else { throw ZoneLogError.compacted(zone.address, zone.state) }
            return try zone.save(replacedBy: zone.event(at: sequence))?.copiedRecord()
        }
    }
}
