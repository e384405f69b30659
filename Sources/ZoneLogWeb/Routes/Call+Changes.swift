import ZoneLog
import ZoneLogWire

/// The change feeds, and the ways in for a new device.
extension Call {
    /// One zone of a fetch.
    private struct Fetch {
        let item: JSONObject
        let zone: Zone
        let page: Result<PageWithShares, ZoneLogError>
    }

    func databaseChanges(tokenKey: String) async throws -> WebResponse {
        let (token, limit) = (try body.token(tokenKey), try pageLimit())
        let page = try await waiting(
            on: nil, for: { try database.changes(since: token, limit: limit) }, whileEmpty: \.changes.isEmpty)
        return WebResponse.json { json in
            json.objects("zones", page.changes) { $0.zoneMembers($1.zoneID, $1.kind) }
            json.pageEnd(moreComing: page.moreComing, token: text(of: page.token), key: tokenKey)
        }
    }

    func zoneChanges() async throws -> WebResponse {
        let fetches = try await fetchWaiting(items("zones", limit: 200))
        let count = fetches.reduce(0) { $0 + ((try? $1.page.get().changes.changes.count) ?? 0) }
        return try reply(recordCount: count, canPack: true) { json in
            try json.objects("zones", fetches) { json, fetch in
                json.zoneIDMember(fetch.zone.id)
                if case .failure(let error) = fetch.page { return json.members(of: error) }
                try write(fetch, to: &json)
            }
        }
    }

    func recordChanges() async throws -> WebResponse {
        let fetches = try await fetchWaiting([body])
        return try reply(recordCount: (try? fetches.first?.page.get().changes.changes.count) ?? 0, canPack: true) {
            json in
            for fetch in fetches { try write(fetch, to: &json) }
        }
    }

    func token() throws -> WebResponse {
        let point = try point("at")
        guard body.has("zoneID") else {
            guard point == nil else { throw body.error(at: "at", "is a point in one zone. Give a zoneID.") }
            return try WebResponse.json { $0.member("syncToken", try database.currentToken().description) }
        }
        let zone = try zone(of: body)
        let token = try point.map(zone.token) ?? zone.currentToken()
        return WebResponse.json { json in
            json.member("syncToken", token.description)
            json.member("sequence", token.head)
        }
    }

    func backfill() throws -> WebResponse {
        let (zone, given) = (try zone(of: body), try body.token("syncToken"))
        let start = try given ?? zone.currentToken()
        let page = try zone.backfill(
            before: start, desiredKeys: strings("desiredKeys"), recordTypes: recordTypes(), limit: pageLimit())
        return try reply(recordCount: page.records.count, canPack: true) { json in
            enter(zone.id, in: &json)
            json.key("records")
            json.array(count: page.records.count) { if !$0.pack(page.records[$1]) { $0.record(page.records[$1]) } }
            json.pageEnd(moreComing: page.moreComing, token: text(of: page.token))
            if given == nil { json.member("startToken", text(of: start)) }
        }
    }

    private func fetchWaiting(_ items: [JSONObject]) async throws -> [Fetch] {
        let zones = try items.map { try zone(of: $0) }
        return try await waiting(on: zones) {
            try fetch(zip(items, zones))
        } whileEmpty: { fetches in
            fetches.allSatisfy { (try? $0.page.get()).map { $0.isEmpty && !$0.moreComing } ?? false }
        }
    }

    /// Once the reply has a page's worth of bytes, each further zone gets only one change.
    private func fetch(_ items: some Sequence<(JSONObject, Zone)>) throws -> [Fetch] {
        var (fetches, byteCount): ([Fetch], Int) = ([], 0)
        for (item, zone) in items {
            let limit = byteCount < limits.pageBytes ? try pageLimit(of: item) : 1
            let page = try Result.item {
                let (token, keys, types) = try (
                    item.token("syncToken"), strings("desiredKeys", of: item), recordTypes(of: item)
                )
                // A replica would take a share for a record of the zone.
                let isDefault = handler.options.includesSharesInFeed && !isReplicasCallOnZone
                return try item.flag("includeShares") ?? body.flag("includeShares") ?? isDefault
                    ? zone.changesWithShares(since: token, desiredKeys: keys, recordTypes: types, limit: limit)
                    : PageWithShares(zone.changes(since: token, desiredKeys: keys, recordTypes: types, limit: limit))
            }
            byteCount +=
                (try? page.get()).map {
                    $0.changes.changes.byteCount + 256 * $0.shares.reduce(0) { $0 + $1.participants.count }
                } ?? 0
            fetches.append(Fetch(item: item, zone: zone, page: page))
        }
        return fetches
    }

    private func write(_ fetch: Fetch, to json: inout JSONWriter) throws {
        let page = try fetch.page.get()
        enter(fetch.zone.id, in: &json)
        json.style.numbersAsStrings = try fetch.item.flag("numbersAsStrings") ?? body.flag("numbersAsStrings") ?? false
        json.key("records")
        // Only what is the same for every reader can be shared, and a packed page takes no encoding.
        if body.has("wait") && !json.isPacking && page.shares.isEmpty && page.endedShares.isEmpty
            && page.shareNames.isEmpty && page.roots.isEmpty
        {
            try handler.sharedPages.write(page.changes.changes, of: fetch.zone.id, to: &json) {
                try writeRecords(of: page, to: &$0)
            }
        } else {
            try writeRecords(of: page, to: &json)
        }
        json.pageEnd(moreComing: page.moreComing, token: text(of: page.token))
        json.member("digest", page.moreComing ? nil : page.changes.digest?.description)
    }

    private func writeRecords(of page: PageWithShares, to json: inout JSONWriter) throws {
        let (changes, shareNames) = (page.changes.changes, page.shareNames)
        let firstShare = changes.count + page.roots.count
        try json.array(count: firstShare + page.shares.count + page.endedShares.count) { json, index in
            if index < firstShare {
                let change = index < changes.count ? changes[index] : .saved(page.roots[index - changes.count])
                let share = shareNames.isEmpty ? nil : shareNames[change.id]
                if share == nil && json.pack(change.record) { return }
                json.object { json in
                    json.webMembers(of: change)
                    json.recordName("share", share)
                }
            } else if index - firstShare < page.shares.count {
                try json.object { try write(page.shares[index - firstShare], to: &$0) }
            } else {
                json.object { $0.deletionMembers(page.endedShares[index - firstShare - page.shares.count].name) }
            }
        }
    }
}
