import ZoneLog
import ZoneLogWire

/// Reading records by name, by query, or all of them.
extension Call {
    func lookUpRecords() throws -> WebResponse {
        let (zone, entries) = (try zone(of: body), try items("records", limit: limits.pageRecords))
        let ids = try entries.map { Record.ID(try $0.requiredString("recordName")) }
        let styles = try itemStyles(of: entries)
        let keys = try entries.contains { $0.has("desiredKeys") } ? nil : strings("desiredKeys")
        let snapshot = try point("at").map(zone.snapshot)
        let fetched = try snapshot?.records(for: ids, desiredKeys: keys) ?? zone.records(for: ids, desiredKeys: keys)
        var shares: [Record.ID: Share] = [:]
        for case (let id, .failure) in zip(ids, fetched.items)
        where snapshot == nil && shares.count <= Self.maximumShares {
            shares[id] = try zone.share(named: id)
        }
        guard ids.count(where: { shares[$0] != nil }) <= Self.maximumShares else { throw Self.tooManyShares }
        return try reply(recordCount: ids.count) { json in
            enter(zone.id, in: &json)
            try json.objects("records", zip(styles, fetched.items)) { json, pair in
                json.style = pair.0
                switch pair.1 {
                case .success(let record):
                    json.members(of: record)
                case .failure(let error):
                    guard let share = error.recordID.flatMap({ shares[$0] }) else {
                        return json.members(of: error)
                    }
                    try write(share, to: &json)
                }
            }
            json.member("syncToken", fetched.token.description)
        }
    }

    func queryRecords() throws -> WebResponse {
        let (zone, object) = (try zone(of: body), try body.object("query"))
        let isZoneWide = try body.flag("zoneWide") == true && !body.has("zoneID")
        guard try object.string("recordType") != Share.recordType else {
            return try listShares(in: isZoneWide ? database.zones() : [zone], query: object)
        }
        let query = try object.asQuery(in: fieldContext(in: zone) { try object.string("recordType") })
        let (keys, limit) = (try strings("desiredKeys"), try pageLimit())
        let cursor = try body.string("continuationMarker").map { try QueryCursor($0) }
        let page: QueryPage
        if let point = try point("at") {
            guard !isZoneWide else { throw body.error(at: "at", "is a point in one zone. Give a zoneID.") }
            page = try zone.snapshot(at: point).records(
                matching: query, desiredKeys: keys, limit: limit, cursor: cursor)
        } else if isZoneWide {
            page = try database.records(matching: query, desiredKeys: keys, limit: limit, cursor: cursor)
        } else {
            page = try zone.records(matching: query, desiredKeys: keys, limit: limit, cursor: cursor)
        }
        return try reply(recordCount: page.records.count) { json in
            var entered: ZoneID?
            json.objects("records", zip(page.records, page.zoneIDs)) { json, match in
                if match.1 != entered { enter(match.1, in: &json) }
                entered = match.1
                json.members(of: match.0)
            }
            json.member("continuationMarker", page.cursor?.description)
            json.member("syncToken", page.token.description)
            if try body.flag("explain") == true { json.member("plan", page.plan.description) }
        }
    }

    /// The marker is a token that has paused within the point's log.
    func listRecords() throws -> WebResponse {
        let (zone, marker) = (try zone(of: body), try body.token("continuationMarker"))
        let start = marker.map { Point.token($0.paused(at: $0.head, floor: 0)) }
        let snapshot =
            try body.string("seenBy").map { try self.snapshot(of: zone, seenBy: $0) }
            ?? zone.snapshot(at: start ?? point("at") ?? .sequence(.max))
        let (records, next) = try snapshot.records(
            after: marker?.position ?? 0, desiredKeys: strings("desiredKeys"), recordTypes: recordTypes(),
            limit: pageLimit())
        return try reply(recordCount: records.count) { json in
            enter(zone.id, in: &json)
            json.objects("records", records) { $0.members(of: $1) }
            json.member("continuationMarker", next?.description)
            json.member("syncToken", snapshot.token.description)
            json.member("sequence", snapshot.sequence)
            if let time = try zone.time(ofEvent: snapshot.sequence) { json.member("time", time.date.wireMilliseconds) }
        }
    }
}
