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

            if try builder.admits(event) { builder.add(event) }
            if context.commit.upperBound > event.sequence {
                let middle = event.sequence + 1..<context.commit.upperBound
                if !options.filtersTypes {
                    try builder.add(middle, of: self)
                } else {
                    for sequence in middle {
                        if case let inner = try self.event(at: sequence), try builder.admits(inner) {
                            builder.add(inner)
                        }
                    }
                }
                event = try self.event(at: context.commit.upperBound)
                if try builder.admits(event) { builder.add(event) }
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
        var spans: [HistoryPage.Span] = []
        for sequence in versions {
            let event = try event(at: sequence)
            guard !builder.isFull, builder.hasRoom(for: event.record) else { break }
            builder.add(event)
            let last = try self.event(at: event.context().commit.upperBound)
            spans.append(
                HistoryPage.Span(
                    range: spans.count..<builder.count, id: try last.commitID(), lastSequence: last.sequence,
                    requestID: try last.context().requestID))
        }
        let moreComing = spans.count < versions.count
        let token = try token(atCommitEnd: moreComing ? spans.last?.lastSequence ?? end : end)
        return HistoryPage(events: try builder.finish(), commits: spans, token: token, moreComing: moreComing)
    }
}
