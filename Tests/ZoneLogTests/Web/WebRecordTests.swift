import Foundation
import Testing
import ZoneLog
import ZoneLogWeb

struct WebRecordTests {
    @Test func aConflictCarriesTheServersRecordAndFailsItsAtomicBatch() async throws {
        try await Site.run { site in
            try await site.zone.save(note("a", ["text": "theirs"]))
            let stale = operation("update", "a", more: #""recordChangeTag":"1","#)
            let failed = try await site.modify(operation("create", "b"), stale)
            #expect(failed.map { $0["serverErrorCode"].string } == ["ATOMIC_ERROR", "CONFLICT"])
            #expect(failed[1]["serverRecord"]["fields"]["text"]["value"].string == "theirs")
            #expect(try await site.zone.names() == ["a"])
            let apart = try await site.modify(operation("create", "b"), stale, more: #""atomic":false,"#)
            #expect(apart.map { $0["serverErrorCode"].string } == [nil, "CONFLICT"])
            #expect(try await site.modify(operation("delete", "b"))[0].text == #"{"deleted":true,"recordName":"b"}"#)
        }
    }

    @Test func aRequestIDMakesARetrySafe() async throws {
        try await Site.run { site in
            let unnamed = #"{"operationType":"create","record":{"recordType":"Note"}}"#
            let first = try await site.modify(unnamed, more: #""requestID":"r","#)
            #expect(try await site.modify(unnamed, more: #""requestID":"r","#).map(\.text) == first.map(\.text))
            #expect(try site.zone.recordCount() == 1)
        }
    }

    @Test func aValueWithoutATypeTakesTheSchemas() async throws {
        try await Site.run { site in
            let saved = try await site.zone.save(
                note("a", ["due": .date(day(0)), "blob": .bytes(Data()), "score": 0.5]))
            let fields = #""due":{"value":1000},"blob":{"value":"AQI="},"score":{"value":2},"done":{"value":true}"#
            try await site.modify(
                #"{"operationType":"update","record":{"recordName":"a","recordChangeTag":"\#(saved.changeTag ?? "")","parents":1,"fields":{\#(fields)}}}"#
            )
            #expect(
                try site.zone.record(for: "a").fields == [
                    "due": .date(Date(timeIntervalSince1970: 1)), "blob": .bytes(Data([1, 2])), "score": 2.0, "done": 1,
                ])
            let secret = operation("create", "b", fields: #""pin":{"value":"1","type":"STRING","isEncrypted":true}"#)
            #expect(try await site.post("records/modify", #"\#(Site.chats),"operations":[\#(secret)]"#).status == 400)
        }
    }

    @Test func aLookupHonoursEachEntrysOptionsAndAPoint() async throws {
        try await Site.run { site in
            try await site.zone.modify(saving: [
                note("a", ["n": .int64(.max), "s": "x"]), note("b", ["n": 1, "s": "y"]),
            ])
            try await site.zone.delete("b")
            let entries = #""records":[{"recordName":"a","desiredKeys":["n"]},{"recordName":"b"}]"#
            let now = try await site.json("records/lookup", #"\#(Site.chats),"numbersAsStrings":true,\#(entries)"#)[
                "records"
            ].array
            #expect(now[0]["fields"].text == #"{"n":{"type":"INT64","value":"9223372036854775807"}}"#)
            #expect(
                now[0]["zoneID"]["ownerRecordName"].string == "ann" && now[1]["serverErrorCode"].string == "NOT_FOUND")
            let then = try await site.json("records/lookup", #"\#(Site.chats),"at":2,\#(entries)"#)["records"].array
            #expect(then[1]["fields"].keys == ["n", "s"])
        }
    }

    static let comparisons: [(String, String, String, String)] = [
        ("EQUALS", "n", "2", "b"), ("NOT_EQUALS", "n", "2", "ac"), ("IN", "n", "[1,3]", "ac"),
        ("NOT_IN", "n", "[1,3]", "b"),
        ("LESS_THAN", "n", "2", "a"), ("LESS_THAN_OR_EQUALS", "n", "2", "ab"), ("GREATER_THAN", "n", "2", "c"),
        ("GREATER_THAN_OR_EQUALS", "n", "2", "bc"), ("BEGINS_WITH", "s", #""red""#, "ab"),
        ("NOT_BEGINS_WITH", "s", #""red""#, "c"),
        ("CONTAINS_ALL_TOKENS", "s", #""fox red""#, "a"), ("CONTAINS_ANY_TOKENS", "s", #""hen blue""#, "bc"),
        ("NEAR", "place", #"{"latitude":0,"longitude":1}"#, "a"), ("LIST_CONTAINS", "tags", #""x""#, "ab"),
        ("NOT_LIST_CONTAINS", "tags", #""x""#, "c"), ("LIST_CONTAINS_ALL", "tags", #"["x","yes"]"#, "a"),
        ("NOT_LIST_CONTAINS_ALL", "tags", #"["x","yes"]"#, "bc"), ("LIST_CONTAINS_ANY", "tags", #"["yes","z"]"#, "ac"),
        ("NOT_LIST_CONTAINS_ANY", "tags", #"["yes","z"]"#, "b"), ("LIST_MEMBER_BEGINS_WITH", "tags", #""y""#, "a"),
        ("NOT_LIST_MEMBER_BEGINS_WITH", "tags", #""y""#, "bc"), ("EQUALS", "___recordId", #"{"recordName":"c"}"#, "c"),
        ("GREATER_THAN", "___createTime", "1000", "abc"),
    ]

    /// A subscription's query is stored and written out again, and has to find the same.
    @Test func everyComparatorFindsItsRecords() async throws {
        try await Site.run { site in
            let rows: [(String, Value, Value)] = [
                ("a", "red fox", ["x", "yes"]), ("b", "red hen", ["x"]), ("c", "blue fox", ["z"]),
            ]
            try await site.zone.modify(
                saving: rows.enumerated().map {
                    note(
                        $1.0,
                        [
                            "n": .int64(Int64($0 + 1)), "s": $1.1, "tags": $1.2,
                            "place": .location(Location(latitude: 0, longitude: Double($0 + 1))),
                        ])
                })
            for (comparator, field, value, expected) in Self.comparisons {
                let query =
                    #"{"recordType":"Note","filterBy":[{"comparator":"\#(comparator)","fieldName":"\#(field)","distance":1000,"fieldValue":{"value":\#(value)}}]}"#
                try await site.json(
                    "subscriptions/modify",
                    #""operations":[{"operationType":"create","subscription":{"subscriptionID":"s","subscriptionType":"query","query":\#(query)}}]"#
                )
                for query in [query, try await site.json("subscriptions/list")["subscriptions"].first["query"].text] {
                    let found = try await site.json("records/query", #"\#(Site.chats),"query":\#(query)"#)
                    #expect(found.recordNames.compactMap(\.self).joined() == expected, "\(query)")
                }
            }
            let nearest = #""sortBy":[{"fieldName":"place","relativeLocation":{"latitude":0,"longitude":9}}]"#
            let body =
                #"\#(Site.chats),"resultsLimit":"1","query":{"recordType":"Note","predicate":"n > %@","arguments":[{"value":1}],\#(nearest)}"#
            let first = try await site.json("records/query", body)
            let second = try await site.json(
                "records/query", body + #","continuationMarker":"# + first["continuationMarker"].text)
            #expect(first.recordNames + second.recordNames == ["c", "b"] && second["continuationMarker"].value == nil)
        }
    }

    @Test func theFeedsGiveTheEnginesTokensAndDigest() async throws {
        try await Site.run { site in
            try await site.zone.modify(saving: notes(3))
            let start = try await site.json("changes/token", Site.chats)["syncToken"].text
            #expect(try start == "\"\(site.zone.currentToken())\"")
            try await site.zone.delete("n1")
            let zones = try await site.json(
                "changes/zone", #""zones":[{\#(Site.chats),"syncToken":\#(start)},{"zoneID":{"zoneName":"None"}}]"#)[
                    "zones"
                ].array
            #expect(zones[0]["records"].text == #"[{"deleted":true,"deletedRecordType":"Note","recordName":"n1"}]"#)
            #expect(try zones[0]["digest"].string == site.zone.changes().digest?.description)
            #expect(zones[1]["serverErrorCode"].string == "ZONE_NOT_FOUND")

            let newest = try await site.json("changes/backfill", Site.chats + #","resultsLimit":1"#)
            let rest = try await site.json(
                "changes/backfill", #"\#(Site.chats),"syncToken":\#(newest["syncToken"].text)"#)
            #expect(
                try newest.recordNames + rest.recordNames == ["n2", "n0"]
                    && newest["startToken"].string == "\(site.zone.currentToken())")

            try await site.zone.compact(before: .sequence(4))
            let expired = try await site.post("records/changes", #"\#(Site.chats),"syncToken":\#(start)"#)
            #expect(
                (expired.status, expired.code, expired.json["expiry"].string) == (
                    400, "CHANGE_TOKEN_EXPIRED", "compacted"
                ))

            let meta = try await site.json("zones/changes")["metaSyncToken"].text
            #expect(
                try await site.json("zones/changes", #""metaSyncToken":\#(meta),"wait":0.05"#)["zones"].array.isEmpty)
            async let waiting = site.post("changes/database", #""syncToken":\#(meta),"wait":300"#)
            try await site.untilMetrics(have: "zonelog_waiting_requests 1")
            try await site.json("zones/modify", #""operations":[{"operationType":"purge","zone":{\#(Site.chats)}}]"#)
            #expect(try await waiting.json["zones"].first["purged"].bool == true)
        }
    }

    @Test func historyShowsWhatEachCommitReplaced() async throws {
        try await Site.run { site in
            for number in 0..<4 {
                try await site.zone.modify(
                    saving: [note("a", ["n": .int64(Int64(number))]), note("n\(number)")], savePolicy: .allKeys,
                    options: ModifyOptions(time: Date() + 86_400 * Double([1, 2, 3, 12][number])))
            }
            let commits = try await site.json(
                "changes/history", Site.chats + #","since":2,"until":6,"recordName":"a","includePrevious":true"#)[
                    "commits"
                ].array
            #expect(
                commits.map { $0["events"].first }.map {
                    [$0["previous"], $0["record"]].map { $0["fields"]["n"]["value"].int }
                } == [[0, 1], [1, 2]])
            #expect(
                try await site.json("changes/activity", Site.chats + #","buckets":2"#)["buckets"].array.map {
                    $0["eventCount"].int
                } == [6, 2])
            let first = try await site.json("records/list", Site.chats + #","at":5,"resultsLimit":2"#)
            let second = try await site.json(
                "records/list", Site.chats + #","continuationMarker":"# + first["continuationMarker"].text)
            #expect(first.recordNames + second.recordNames == ["n0", "a", "n1"] && second["sequence"].int == 4)
        }
    }

    @Test func anAssetComesBackWholeHoweverItWasSent() async throws {
        try await Site.run { site in
            var random = SeededRandom(state: 1)
            let bytes = Data((0..<1_500_000).map { _ in UInt8(truncatingIfNeeded: random.next()) })
            let form =
                Data("--b\r\nContent-Disposition: form-data; name=\"files\"\r\n\r\n".utf8) + bytes
                + Data("\r\n--b--\r\n".utf8)
            let uploads = try await [
                site.upload(bytes), site.upload(form, headers: ["Content-Type": "multipart/form-data; boundary=\"b\""]),
                site.upload(Data()),
            ]
            let list = uploads.map(\.json["singleFile"].text).joined(separator: ",")
            let saved = try await site.modify(
                operation(
                    "create", "a",
                    fields: #""files":{"value":[\#(list)]},"one":{"value":\#(uploads[0].json["singleFile"].text)}"#))
            for (url, expected) in zip(
                saved[0]["fields"]["files"]["value"].strings("downloadURL"), [bytes, bytes, Data()])
            {
                let reply = try await site.send("GET", url)
                #expect(
                    reply.status == 200 && reply.body == expected
                        && reply.headers["content-disposition"] == "attachment")
            }
            let copy = try await site.json(
                "assets/rereference",
                Site.chats
                    + #","targetZoneID":{"zoneName":"_defaultZone"},"assets":[{"recordName":"a","fieldName":"one"}]"#)
            let moved = try await site.json(
                "records/modify",
                #""operations":[\#(operation("create", "b", fields: #""one":{"value":\#(copy["assets"].first.text)}"#))]"#
            )
            #expect(
                try await site.send("GET", moved["records"].first["fields"]["one"]["value"]["downloadURL"].string).body
                    == bytes)
        }
    }

    @Test func aHostMountsTheHandlerUnderAPathAndNamesTheCaller() async throws {
        let fixture = try await Fixture()
        var options = WebHandler.Options(baseURL: URL(string: "https://host.test/sync"))
        options.signInURL = URL(string: "https://host.test/in")
        let handler = WebHandler(store: fixture.store, options: options)
        func call(_ path: String, _ body: String = "", as caller: Caller) async throws -> (status: Int, text: String) {
            let request = WebRequest(
                method: "POST", target: "/sync/database/1/c/production/" + path,
                body: WebBody(streaming: WebBody(Data(body.utf8))))
            let response = await handler.respond(to: request, from: caller)
            return (response.status, String(decoding: try await response.body.reduce(Data(), +), as: UTF8.self))
        }
        let upload = try await call("private/assets/upload", #"{"tokens":[{}]}"#, as: .user("é"))
        #expect(upload.text.contains("https://host.test/sync/upload/"))
        #expect(
            try await !call("private/assets/upload", #"{"tokens":[{}]}"#, as: .user("e\u{301}")).text.hasSuffix(
                upload.text.suffix(40)))
        #expect(
            try await call("private/zones/list", as: .anonymous).text.contains(#""redirectURL":"https://host.test/in""#)
        )
        #expect(try await call("private/zones/list", as: .server(actingAs: "ann")).status == 403)
        #expect(try await call("private/zones/list?asUser=ann", as: .admin()).text.contains("Chats"))
        let write = batch(operation("create", "a"))
        #expect(try await call("public/records/modify", write, as: .anonymous).status == 421)
        #expect(
            try await call("public/records/modify?deviceID=a+b", write, as: .server(actingAs: "job")).text.contains(
                #""userRecordName":"job","deviceID":"a b""#))
    }
}
