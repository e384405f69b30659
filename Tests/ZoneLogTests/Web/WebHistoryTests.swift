import Foundation
import Testing
import ZoneLog

struct WebHistoryTests {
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
            let now = try await site.json("changes/token", Site.chats + #","at":"now""#)
            #expect(try now["syncToken"].string == site.zone.currentToken().description)
            let first = try await site.json("records/list", Site.chats + #","at":5,"resultsLimit":2"#)
            let second = try await site.json(
                "records/list", Site.chats + #","continuationMarker":"# + first["continuationMarker"].text)
            #expect(first.recordNames + second.recordNames == ["n0", "a", "n1"] && second["sequence"].int == 4)
        }
    }
}
