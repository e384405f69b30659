import Foundation
import Testing
import ZoneLog

/// The socket's side: framing, limits, waiting and stopping.
struct ServerTests {
    /// With exactly 128 sockets ready, libmicrohttpd's own epoll loop serves none.
    @Test func oneCommitWakesEveryWaitingClient() async throws {
        try await Site.run { site in
            let body = #"{"wait":300,"zones":[{\#(Site.chats),"syncToken":"\#(try site.zone.currentToken())"}]}"#
            let clients = try (0..<128).map { _ in try RawClient(port: site.port) }
            for client in clients {
                await client.send(
                    RawClient.head("POST", site.target("changes/zone"), ["Content-Length": "\(body.utf8.count)"]) + body
                )
            }
            try await site.untilMetrics(have: "zonelog_waiting_requests 128")
            try await site.zone.save(note("news"))
            for client in clients { #expect(await client.reply().json["zones"].first.recordNames == ["news"]) }
            try await site.untilMetrics(have: #"zonelog_requests_total{route="changes/zone",status="200"} 128"#)
        }
    }

    @Test func aClientThatHangsUpStopsWaitingAndFreesItsRoom() async throws {
        try await Site.run({ $0.web.bodyBytes = 1 << 20 }) { site in
            let padding = #""padding":"\#(String(repeating: "x", count: 1_000_000))""#
            let body = #"{"wait":300,\#(Site.chats),\#(padding)}"#
            var clients = try (0..<2).map { _ in try RawClient(port: site.port) }
            for client in clients {
                await client.send(
                    RawClient.head("POST", site.target("records/changes"), ["Content-Length": "\(body.utf8.count)"])
                        + body)
            }
            try await site.untilMetrics(have: "zonelog_waiting_requests 2")
            #expect(try await site.post("zones/list", padding).status == 503)
            #expect(try await site.post("zones/list", padding, as: "bo").status == 200)
            clients = []
            try await site.untilMetrics(have: "zonelog_requests_in_flight 1")
            #expect(try await site.post("zones/list", padding).status == 200)
        }
    }

    @Test func strangersDoNotUseUpAUsersRate() async throws {
        try await Site.run({ $0.rate = 1 }) { site in
            let poll = try #require(await site.json("tokens/create")["webcourierURL"].string)
            #expect(try await site.send("HEAD", poll).status == 405)
            try await eventually { try await site.send("GET", "/nothing").status == 429 }
            #expect(try await site.send("GET", poll + "?wait=0").text == "null")

            #expect(try await site.upload(Data()).status == 200)
            #expect(try await site.post("zones/list", in: "public", as: "admin").status == 200)
        }
    }

    @Test func ambiguousFramingIsRefused() async throws {
        try await Site.run { site in
            for framing in [
                "Content-Length: 2\r\nContent-Length: 3", "Content-Length: 2\r\nTransfer-Encoding: chunked",
                "Transfer-Encoding: gzip",
            ] {
                let client = try RawClient(port: site.port)
                await client.send("POST \(site.target("zones/list")) HTTP/1.1\r\nHost: test\r\n\(framing)\r\n\r\n")
                #expect(await client.reply().status == 400)
            }
        }
    }

    @Test func aClientThatTricklesIsCutOff() async throws {
        try await Site.run({ $0.timeout = 1 }) { site in
            for start in [
                "GET /health HTTP/1.1\r\nSlow: ",
                RawClient.head("POST", site.target("zones/list"), ["Content-Length": "100000"]),
            ] {
                let client = try RawClient(port: site.port)
                await client.send(start)
                try await eventually { await !client.send(" ") }
            }
        }
    }

    @Test func aUserWhoSendsTooMuchIsThrottledAlone() async throws {
        try await Site.run({ $0.rate = 1 }) { site in
            var replies: [RawClient.Reply] = []
            while replies.count < 2_000, replies.last?.status != 429 {
                replies.append(try await site.post("zones/list"))
            }
            let last = try #require(replies.last)
            #expect(
                replies.count > 10 && last.code == "THROTTLED" && last.json["retryAfter"].int == 1
                    && last.headers["retry-after"] == "1")
            #expect(try await site.post("zones/list", as: "bo").status == 200)
        }
    }

    @Test func connectionsPastTheLimitWaitTheirTurn() async throws {
        try await Site.run({ $0.connections = 2 }) { site in
            var idle = try (0..<2).map { _ in try RawClient(port: site.port) }
            async let reply = site.send("GET", "/metrics")
            try await Task.sleep(for: .milliseconds(200))
            idle.removeLast()
            #expect(try await reply.text.contains("zonelog_connections 2\n"))
            withExtendedLifetime(idle) {}
        }
    }

    @Test func onlyListedOriginsGetCORSHeaders() async throws {
        try await Site.run({ $0.web.allowedOrigins = ["https://app.test"] }) { site in
            for (method, who) in [("OPTIONS", nil), ("POST", "ann"), ("POST", "app"), ("POST", "wrong")] {
                for origin in ["https://app.test", "https://other.test", "null"] {
                    let reply = try await site.send(
                        method, site.target("zones/list", as: who), headers: ["Origin": origin])
                    #expect(
                        reply.headers["access-control-allow-origin"] == (origin == "https://app.test" ? origin : nil))
                }
            }
        }
    }

    @Test func anUploadThatIsCutShortOrTooLargeStoresNothing() async throws {
        try await Site.run(store: { $0.limits.assetBytes = 1 << 20 }) { site in
            #expect(try await site.upload(Data(count: 2 << 20)).status == 413)
            let url = try await site.json("assets/upload", Site.chats + #","tokens":[{}]"#)["tokens"].first["url"]
                .string
            let path = try #require(url).replacingOccurrences(of: "http://test", with: "")
            let chunked = try RawClient(port: site.port)
            await chunked.send(
                Data((RawClient.head("POST", path, ["Transfer-Encoding": "chunked"]) + "300000\r\n").utf8)
                    + Data(count: 3 << 20) + Data("\r\n0\r\n\r\n".utf8))
            #expect(await chunked.reply().json["zoneLogCode"].string == "limitExceeded")

            let assets = site.fixture.scratch.storeURL.appendingPathComponent("assets").path
            var leaver: RawClient? = try RawClient(port: site.port)
            await leaver?.send(
                Data(RawClient.head("POST", path, ["Content-Length": "900000"]).utf8) + Data(count: 800_000))
            try await eventually { try FileManager.default.contentsOfDirectory(atPath: assets).count == 1 }
            leaver = nil
            try await eventually { try FileManager.default.contentsOfDirectory(atPath: assets).isEmpty }
        }
    }

    @Test func sigtermFinishesRequestsInFlightAndExitsZero() async throws {
        let tool = try Tool()
        try await tool.run("modify", "store", "Chats", "--user", "ann", input: batch(operation("create", "a")))
        let token = try await tool.run("credential", "store", "user", "ann").output.trimmingCharacters(in: .newlines)
        let now = try await tool.run("token", "store", "Chats", "--user", "ann").output.trimmingCharacters(
            in: .newlines)
        let served = try await Served(tool.scratch.storeURL)
        func begin(_ route: String, _ body: String) async throws -> RawClient {
            let client = try RawClient(port: served.port)
            let target = "/database/1/c/development/private/\(route)?ckWebAuthToken=\(token)"
            await client.send(
                RawClient.head("POST", target, ["Content-Length": "\(body.utf8.count)"]) + body.dropLast())
            return client
        }
        let waiter = try await begin("records/changes", #"{\#(Site.chats),"syncToken":"\#(now)","wait":300}"#)
        await waiter.send("}")
        let writer = try await begin("records/modify", #"{\#(Site.chats),"operations":[\#(operation("create", "b"))]}"#)
        try await eventually {
            let client = try RawClient(port: served.port)
            await client.send(RawClient.head("GET", "/metrics", [:]))
            return await client.reply().text.contains("zonelog_requests_in_flight 3\n")
        }

        async let status = served.stop()
        let woken = await waiter.reply()
        #expect(woken.status == 200 && woken.json.recordNames.isEmpty)
        await writer.send("}")
        #expect(await writer.reply().json.recordNames == ["b"])
        #expect(await status == 0)
        #expect(try !served.printed().contains(token))
        #expect(try await tool.run("fetch", "store", "Chats", "b", "--user", "ann").status == 0)
    }
}
