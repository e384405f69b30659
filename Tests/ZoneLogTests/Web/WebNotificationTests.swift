import Foundation
import Testing
import ZoneLog

struct WebNotificationTests {
    @Test func aLongPollBringsEachNotificationInTurn() async throws {
        try await Site.run { site in
            let info = #""notificationInfo":{"alertBody":"Hi","additionalFields":["title"]}"#
            let subscriptions = [
                #""subscriptionID":"q","subscriptionType":"query","firesOn":["create"],"query":{"recordType":"Note"},\#(info)"#,
                #""subscriptionID":"z","subscriptionType":"zone",\#(Site.chats)"#,
            ]
            try await site.json(
                "subscriptions/modify",
                #""operations":[\#(subscriptions.map { #"{"operationType":"create","subscription":{\#($0)}}"# }.joined(separator: ","))]"#
            )
            #expect(
                try await site.json("subscriptions/list")["subscriptions"].first["notificationInfo"]["alertBody"].string
                    == "Hi")

            let device = "/device/1/iCloud.test/development/tokens/"
            let credential = "?ckWebAuthToken=" + (site.tokens["ann"] ?? "")
            let token = try await site.send("POST", device + "create" + credential).json
            #expect(
                try await site.send("POST", device + "register" + credential, body: Data(token.text.utf8)).json.text
                    == token.text)
            let others = try await site.json("tokens/register", #""apnsToken":\#(token["apnsToken"].text)"#, as: "bo")
            let url = try #require(token["webcourierURL"].string)
            #expect(try await site.send("GET", url + "?wait=0.05").text == "null")

            async let first = site.send("GET", url)
            try await site.untilMetrics(have: "zonelog_waiting_requests 1")
            try await site.zone.save(note("a", ["title": "Milk"]))
            let heard = try await [first.json, site.send("GET", url).json]
            #expect(heard[0]["aps"]["alert"]["body"].string == "Hi")
            #expect(
                heard[0]["ck"]["qry"].text
                    == #"{"af":{"title":"Milk"},"dbs":1,"fo":1,"rid":"a","sid":"q","zid":"Chats","zoid":"ann"}"#)
            #expect(heard[1]["ck"]["fet"]["sid"].string == "z")
            #expect(try await site.send("GET", others["webcourierURL"].string.map { $0 + "?wait=0" }).text == "null")
        }
    }
}
