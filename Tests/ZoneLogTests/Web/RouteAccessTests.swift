import Foundation
import Testing
import ZoneLog
import ZoneLogWeb

/// Every route against every kind of wrong caller and wrong body.
struct RouteAccessTests {
    static let routes = ZoneLogWeb.Operation.all.keys.sorted()
    static let adminRoutes: Set = ["changes/shares", "changes/revert-preview"]

    /// A good body for each route, aimed at ann's data.
    static func body(of route: String, link: String, asset: Asset) -> String? {
        let zone = Site.annsChats
        let subscription = #"{"subscriptionID":"mine","subscriptionType":"zone",\#(zone)}"#
        return switch route {
        case "records/modify": #"\#(zone),"operations":[\#(operation("forceUpdate", "n"))]"#
        case "records/lookup": #"\#(zone),"records":[{"recordName":"n"}]"#
        case "records/query": #"\#(zone),"query":{"recordType":"Note"}"#
        case "records/changes", "records/list", "changes/token", "changes/backfill", "changes/history",
            "changes/activity", "changes/shares":
            zone
        case "changes/revert-preview": #"\#(zone),"since":0"#
        case "records/resolve", "records/accept": #""shortGUIDs":[{"value":"\#(link)","shouldFetchRootRecord":true}]"#
        case "zones/lookup", "changes/zone": #""zones":[{\#(zone)}]"#
        case "zones/modify": #""operations":[{"operationType":"delete","zone":{\#(zone)}}]"#
        case "assets/upload": #"\#(zone),"tokens":[{"fieldName":"file"}]"#
        case "assets/download":
            #"\#(zone),"assets":[{"receipt":"\#(asset.id)","size":6,"fileChecksum":"\#(String(asset.checksum, radix: 16))"}]"#
        case "assets/rereference": #"\#(zone),"assets":[{"recordName":"n","fieldName":"file"}]"#
        case "subscriptions/lookup": #""subscriptions":[{"subscriptionID":"subscription"}]"#
        case "subscriptions/modify": #""operations":[{"operationType":"create","subscription":\#(subscription)}]"#
        case "users/discover": #""lookupInfos":[{"userRecordName":"bo"}]"#
        case "users/lookup/id": #""users":[{"userRecordName":"bo"}]"#
        case "users/lookup/email": #""users":[{"emailAddress":"bo@example.net"}]"#
        case "zones/list", "zones/changes", "changes/database", "subscriptions/list", "tokens/create",
            "tokens/register", "users/caller", "users/current", "users/lookup/contacts":
            ""
        default: nil
        }
    }

    /// These answer anyone about themselves.
    static let ownRoutes: Set = [
        "zones/list", "zones/changes", "changes/database", "subscriptions/list", "tokens/create", "tokens/register",
        "users/caller", "users/current", "users/discover", "users/lookup/id", "users/lookup/email",
        "users/lookup/contacts",
    ]

    @Test(arguments: routes)
    func onlyItsOwnerReachesAZone(route: String) async throws {
        try await Site.run { site in
            let asset = try await site.zone.upload(WebBody(Data("SECRET".utf8)))
            try await site.zone.save(note("n", ["text": "SECRET", "file": .asset(asset)]))
            try await site.fixture.database.save(.zone(id: "subscription", site.zone.id))
            let body = try #require(Self.body(of: route, link: await site.zone.share("n").link, asset: asset))
            let before = try site.fixture.store.exported()

            for database in ["private", "shared", "public"] {
                for who in [nil, "wrong", String(repeating: "0", count: 128)] {
                    let reply = try await site.post(route, body, in: database, as: who)
                    #expect((reply.status, reply.code) == (401, "AUTHENTICATION_FAILED"))
                }
                let (app, bo) = (
                    try await site.post(route, body, in: database, as: "app"),
                    try await site.post(route, body, in: database, as: "bo")
                )
                #expect(database == "public" || (app.status, app.code) == (421, "AUTHENTICATION_REQUIRED"))
                #expect(!app.text.contains("SECRET") && !bo.text.contains("SECRET") && bo.status < 500)
                if Self.ownRoutes.contains(route) {
                    #expect(!bo.text.contains("Chats") && !bo.text.contains(#""ann""#))
                } else {
                    #expect(bo.text.contains("serverErrorCode"), "\(database): \(bo.text)")
                }
                let posing = try await site.send(
                    "POST", site.target(route, in: database, as: "bo") + "&asUser=ann", body: Data("{\(body)}".utf8))
                #expect(posing.status == 403)
            }
            #expect(try site.fixture.store.exported() == before)

            var own = try await site.post(route, body)
            if Self.adminRoutes.contains(route) {
                #expect(own.status == 403)
                own = try await site.send(
                    "POST", site.target(route, as: "admin") + "&asUser=ann", body: Data("{\(body)}".utf8))
            }
            #expect(own.status == 200 && !own.text.contains("serverErrorCode"), "\(own.text)")
        }
    }

    @Test(arguments: routes)
    func badBodiesAreRefusedAndWriteNothing(route: String) async throws {
        try await Site.run({ $0.web.bodyBytes = 4_096 }) { site in
            let before = try site.fixture.store.exported()
            let deep = #"{"a":"# + String(repeating: "[", count: 100) + String(repeating: "]", count: 100) + "}"
            let malformed =
                ["{", "[]", "null", "nonsense", #"{"a":"\ud800"}"#, #"{"\q":1}"#, "{\"a\u{1}\":1}", deep].map {
                    Data($0.utf8)
                }
                + [Data([0x7B, 0x22, 0xFF, 0x22, 0x3A, 0x31, 0x7D])]
            for body in malformed {
                let reply = try await site.send("POST", site.target(route), body: body)
                #expect((reply.status, reply.code) == (400, "BAD_REQUEST"), "\(reply.text)")
            }
            let keys = [
                "zoneID", "operations", "records", "zones", "query", "tokens", "assets", "subscriptions", "shortGUIDs",
                "lookupInfos", "users", "syncToken", "metaSyncToken", "apnsEnvironment",
            ]
            for wrong in ["7", "[7]", #"[{"operationType":7,"zoneID":7}]"#] {
                let reply = try await site.post(route, keys.map { #""\#($0)":\#(wrong)"# }.joined(separator: ","))
                #expect(
                    reply.status
                        == (route.hasSuffix("s/list") && route != "records/list" || route.hasPrefix("users/c")
                            || route.hasSuffix("/contacts")
                            ? 200 : Self.adminRoutes.contains(route) ? 403 : 400),
                    "\(reply.text)")
            }

            let large = #"{"padding":"\#(String(repeating: "x", count: 5_000))"}"#
            #expect(try await site.send("POST", site.target(route), body: Data(large.utf8)).status == 413)
            let client = try RawClient(port: site.port)
            await client.send(
                RawClient.head("POST", site.target(route), ["Transfer-Encoding": "chunked"])
                    + "\(String(large.utf8.count, radix: 16))\r\n\(large)\r\n0\r\n\r\n")
            #expect(await client.reply().status == 413)
            #expect(try site.fixture.store.exported() == before)
        }
    }

    @Test(arguments: ["/admin/users", "/admin/schema"])
    func adminRoutesNeedAnAdmin(path: String) async throws {
        try await Site.run { site in
            for (who, status) in [("none", 401), ("wrong", 401), ("ann", 403), ("app", 403), ("admin", 200)] {
                let headers = who == "none" ? [:] : ["Authorization": "Bearer \(site.tokens[who] ?? who)"]
                let reply = try await site.send("GET", path, headers: headers)
                #expect(reply.status == status && (status == 200 || !reply.text.contains(#""ann""#)))
            }
            let admin = ["Authorization": "Bearer \(try #require(site.server.signInToken))"]
            #expect(try await site.send("GET", path, headers: admin).status == 200)
            #expect(try await site.send("GET", path, headers: admin, body: Data("{".utf8)).status == 413)
        }
    }

    @Test func routesWithoutACredentialHoldNoData() async throws {
        try await Site.run { site in
            for path in ["/health", "/metrics", "/console/", "/console/main.js"] {
                let reply = try await site.send("GET", path)
                #expect(reply.status == 200 && !reply.text.contains("Chats"))
            }
            #expect(
                try await site.send("GET", "/console/").headers["content-security-policy"]?.hasPrefix(
                    "default-src 'none'") == true)
            #expect(try await site.send("GET", "/").headers["location"] == "console/")
            for path in [
                "/console/../data.mdb", "/console/%2e%2e", "/nothing", "/database/2/c/development/public/zones/list",
            ] {
                #expect(try await site.send("GET", path).status == 404)
            }
            #expect(try await site.send("GET", site.target("records/modify")).status == 405)
            for (method, path) in [("POST", "/upload/x"), ("GET", "/download/x/a-1-1/f"), ("GET", "/notifications/x")] {
                #expect(
                    try await site.send(method, path + "?ckWebAuthToken=" + (site.tokens["ann"] ?? "")).status == 401)
            }
            #expect(try await site.send("POST", "/device/1/c/development/tokens/create").status == 401)
        }
    }

    @Test func revokingEndsATokenAndTheURLsThatItWasGiven() async throws {
        try await Site.run { site in
            let file = try await site.upload(Data("bytes".utf8)).json["singleFile"].text
            let saved = try await site.modify(operation("create", "n", fields: #""file":{"value":\#(file)}"#))
            let download = saved[0]["fields"]["file"]["value"]["downloadURL"].string
            let upload = try await site.json("assets/upload", Site.chats + #","tokens":[{}]"#)["tokens"].first["url"]
                .string
            let poll = try await site.json("tokens/create")["webcourierURL"].string.map { $0 + "?wait=0" }
            func statuses() async throws -> [Int] {
                try await [
                    site.post("zones/list"), site.send("GET", download), site.send("POST", upload),
                    site.send("GET", poll),
                ].map(\.status)
            }
            #expect(try await statuses() == [200, 200, 200, 200])
            #expect(
                try await site.send(
                    "POST",
                    download?.replacingOccurrences(of: "download", with: "upload").components(separatedBy: "/")
                        .dropLast(2).joined(separator: "/")
                ).status == 401)

            let token = try site.zone.currentToken()
            async let waiting = site.post("records/changes", #"\#(Site.chats),"syncToken":"\#(token)","wait":300"#)
            try await site.untilMetrics(have: "zonelog_waiting_requests 1")
            try await site.credentials.revoke(site.credentials.all().filter { $0.user == "ann" })
            try await site.zone.save(note("later"))
            #expect(try await waiting.status == 401)
            #expect(try await statuses() == [401, 401, 401, 401])
            #expect(try await site.post("zones/list", as: "bo").status == 200)
        }
    }

    @Test func revokingAnAppsTokenStopsARequestThatHasBegun() async throws {
        try await Site.run { site in
            let client = try RawClient(port: site.port)
            await client.send(
                RawClient.head("POST", site.target("zones/list", in: "public", as: "app"), ["Content-Length": "2"]))
            try await site.untilMetrics(have: "zonelog_requests_in_flight 2")
            try await site.credentials.revoke(site.credentials.all().filter { $0.kind == .api })
            await client.send("{}")
            #expect(await client.reply().status == 401)
        }
    }

    @Test func aBodyCannotCostFarMoreThanItsSize() async throws {
        try await Site.run { site in
            let keys = (0..<101).map { #""k\#($0)":{"value":1}"# }.joined(separator: ",")
            for body in [keys, #""zones":[\#(String(repeating: "0,", count: 1 << 20))0]"#] {
                #expect(try await site.post("zones/list", body).json["zoneLogCode"].string == "limitExceeded")
            }
            let wide = try await site.modify(operation("create", "wide", fields: keys))
            #expect(wide[0]["fields"].keys.count == 101)
        }
    }

    @Test func tokensAreStoredHashedAndKeptByBackupsButNotExports() async throws {
        try await Site.run { site in
            let token = try #require(site.tokens["ann"])
            #expect(try !site.fixture.scratch.fileContains(token))
            let id = try #require(site.credentials.all().first { $0.user == "ann" }).id
            #expect(try await site.post("zones/list", as: id).status == 401)
            #expect(try !site.fixture.store.exported().contains(id))
            let copy = try Scratch()
            try site.fixture.store.backUp(to: copy.storeURL)
            #expect(try copy.open().credentials().count == 4)
        }
    }
}
