extension ZoneReader {
    /// Both ends are where commits end.
    package func historyPage(after start: Int, through end: Int, options: PageOptions) throws -> HistoryPage {
        var builder = PageBuilder(options, for: self)
        var gathered: [HistoryPage.Span] = []
        gathered.reserveCapacity(min(options.limit, 512))
        var position = start
        while position < end && !builder.isFull {
            var event = try event(at: position + 1)
            event.record.prefetchBeyond()
            var context = try event.context()
            let firstIndex = builder.count
            if firstIndex > 0 && firstIndex + context.commit.count > options.limit { break }

            if try admits(event, to: &builder) { builder.add(event) }
            if context.commit.upperBound > event.sequence {
                let middle = event.sequence + 1..<context.commit.upperBound
                if !options.filtersTypes && options.narrowing == nil {
                    try builder.add(middle, of: self)
                } else {
                    for sequence in middle {
                        if case let inner = try self.event(at: sequence), try admits(inner, to: &builder) {
                            builder.add(inner)
                        }
                    }
                }
                event = try self.event(at: context.commit.upperBound)
                if try admits(event, to: &builder) { builder.add(event) }
                context = try event.context()
            }
            if firstIndex > 0 && builder.byteCount > options.maximumBytes {
                builder.removeEvents(from: firstIndex)
                break
            }
            position = event.sequence
            guard builder.count > firstIndex else { continue }
            gathered.append(
                HistoryPage.Span(
                    range: firstIndex..<builder.count, id: try event.commitID(), lastSequence: position,
                    requestID: context.requestID))
        }

        let token = try token(atCommitEnd: position)
        return HistoryPage(events: try builder.finish(), commits: gathered, token: token, moreComing: position < end)
    }

    package func historyPage(of versions: ArraySlice<Int>, through end: Int, options: PageOptions) throws
        -> HistoryPage
    {
        var builder = PageBuilder(options, for: self)
        var (spans, passed): ([HistoryPage.Span], Int) = ([], 0)
        for sequence in versions {
            let event = try event(at: sequence)
            guard !builder.isFull, builder.hasRoom(for: event.record) else { break }
            passed += 1
            guard try admits(event, to: &builder) else { continue }
            builder.add(event)
            let last = try self.event(at: event.context().commit.upperBound)
            spans.append(
                HistoryPage.Span(
                    range: spans.count..<builder.count, id: try last.commitID(), lastSequence: last.sequence,
                    requestID: try last.context().requestID))
        }
        let moreComing = passed < versions.count
        let last = moreComing ? versions.prefix(passed).last : nil
        let token = try token(atCommitEnd: last.map { try event(at: $0).context().commit.upperBound } ?? end)
        return HistoryPage(events: try builder.finish(), commits: spans, token: token, moreComing: moreComing)
    }

    /// The save that an event replaced or deleted. Nil if it created its record.
    package func save(replacedBy event: StoredEvent) throws -> StoredEvent? {
        try event.previous().flatMap(retainedEvent).flatMap { $0.isDeletion ? nil : $0 }
    }

    @inline(__always) private func admits(_ event: StoredEvent, to builder: inout PageBuilder) throws -> Bool {
        guard try builder.admits(event) else { return false }
        if builder.options.narrowing == nil { return true }
        if try passes(event, narrowingOf: &builder) { return true }
        builder.skip(event)
        return false
    }

    private func passes(_ event: StoredEvent, narrowingOf builder: inout PageBuilder) throws -> Bool {
        guard case let record = try event.header(), builder.options.narrowing?.admitsAuthor(of: record) == true else {
            return false
        }
        guard let keys = builder.options.changedKeys else { return true }
        let old = try save(replacedBy: event)
        // A small deletion may stand for a large record.
        if let old { builder.skip(old) }
        return try !keys.isDisjoint(
            with: EncodedFields.changedKeys(
                from: old?.header().fields ?? .empty, to: event.isDeletion ? .empty : record.fields))
    }
}
