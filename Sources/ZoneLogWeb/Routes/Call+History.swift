import ZoneLog
import ZoneLogWire

extension Call {
    func history() async throws -> WebResponse {
        let zone = try zone(of: body)
        let (start, end) = (try point("since").map(zone.token), try point("until").map(zone.token))
        let (keys, limit) = (try strings("desiredKeys"), try pageLimit())
        let id = try body.string("recordName").map { Record.ID($0) }
        let filter = try HistoryFilter(
            user: body.string("byUser"), device: body.string("byDevice"), recordTypes: id == nil ? recordTypes() : nil,
            changedKeys: strings("changedKeys"), recordID: id)
        let page: HistoryPage = try await waiting(on: [zone]) {
            try zone.historyPages(matching: filter, since: start, until: end, desiredKeys: keys, limit: limit)
                .firstPage()
        } whileEmpty: {
            $0.commits.isEmpty && !$0.moreComing && end == nil
        }
        let shown = try body.wholeNumber("eventsPerCommit") ?? .max
        let includesPrevious = try body.flag("includePrevious") == true
        return try reply(recordCount: page.events.count) { json in
            enter(zone.id, in: &json)
            json.style.desiredKeys = keys.map(Set.init)
            try json.objects("commits", page.commits) { json, commit in
                json.headMembers(of: commit)
                json.member("eventCount", commit.events.count)
                try json.objects("events", commit.events.prefix(shown)) { json, event in
                    json.member("sequence", event.sequence)
                    if event.isErased { json.member("erased", true) }
                    json.object("record") { $0.webMembers(of: event.change) }
                    // A page of small deletions can stand for any amount of what they replaced.
                    guard includesPrevious else { return }
                    guard json.byteCount / 4 < limits.pageBytes else { return json.member("previousOmitted", true) }
                    guard let previous = try zone.record(before: event.sequence) else { return }
                    json.object("previous") { $0.members(of: previous) }
                }
            }
            json.pageEnd(moreComing: page.moreComing, token: page.token.description)
        }
    }

    /// Counts events in equal spans of time, by a binary search for the end of each.
    func activity() throws -> WebResponse {
        let zone = try zone(of: body)
        let (first, last) = (try zone.earliestToken().head, try zone.currentToken().head)
        var buckets: [(start: Instant, end: Instant, sequence: Int, count: Int)] = []
        if let start = try zone.time(ofEvent: first + 1), let end = try zone.time(ofEvent: last) {
            let span = end.microseconds - start.microseconds
            let count = max(1, min(try body.wholeNumber("buckets") ?? 100, 1_000, Int(span)))
            for number in 1...count {
                let edge =
                    number == count
                    ? end : Instant(microseconds: start.microseconds + span / Int64(count) * Int64(number))
                let sequence = number == count ? last : min(last, try zone.token(at: .time(edge.date)).head)
                buckets.append(
                    (buckets.last?.end ?? start, edge, sequence, sequence - (buckets.last?.sequence ?? first)))
            }
        }
        return WebResponse.json { json in
            json.member("firstSequence", first)
            json.member("lastSequence", last)
            json.objects("buckets", buckets) { json, bucket in
                json.member("start", bucket.start.date.wireMilliseconds)
                json.member("end", bucket.end.date.wireMilliseconds)
                json.member("sequence", bucket.sequence)
                json.member("eventCount", bucket.count)
            }
        }
    }
}
