import Foundation
import Testing
import ZoneLog
import ZoneLogWeb

/// The handler as a host uses it, without a socket.
struct WebHandlerTests {
    static let database = "/database/1/c/development/private/"

    func post(_ route: String, _ body: String, to handler: WebHandler) async -> WebResponse {
        await handler.respond(
            to: WebRequest(method: "POST", target: Self.database + route, body: WebBody(Data(body.utf8))),
            from: .user("ann"))
    }

    @Test(arguments: [
        ("DELETE", database + "zones/list", "GET, POST"), ("GET", database + "records/modify", "POST"),
        ("GET", "/upload/x", "POST, PUT"), ("HEAD", "/notifications/x", "GET"), ("POST", "/console/", "GET"),
    ])
    func aWrongMethodIsToldEveryRightOne(method: String, target: String, allowed: String) async throws {
        let fixture = try await Fixture()
        let response = await WebHandler(store: fixture.store).respond(
            to: WebRequest(method: method, target: target), from: .user("ann"))
        #expect(response.status == 405 && response.headers["Allow"] == allowed)
    }

    @Test(arguments: [(1.5, "2"), (.infinity, nil), (.nan, nil), (1e300, nil)] as [(TimeInterval, String?)])
    func aHostsErrorMayAskForAnyDelay(delay: TimeInterval, header: String?) async throws {
        let fixture = try await Fixture()
        var options = WebHandler.Options()
        options.findUser = { _ in throw ZoneLogError(code: .requestRateLimited, message: "Later.", retryAfter: delay) }
        let response = await post(
            "users/discover", #"{"lookupInfos":[{"emailAddress":"bo@example.org"}]}"#,
            to: WebHandler(store: fixture.store, options: options))
        #expect(response.status == 429 && response.headers["Retry-After"] == header)
    }

    @Test func aPreflightAllowsEveryMethodThatARouteTakes() async throws {
        let fixture = try await Fixture()
        var options = WebHandler.Options()
        options.allowedOrigins = ["https://app.test"]
        let response = await WebHandler(store: fixture.store, options: options).respond(
            to: WebRequest(method: "OPTIONS", target: "/upload/x", headers: ["origin": "https://app.test"]), from: nil)
        #expect(response.headers["Access-Control-Allow-Methods"] == "GET, POST, PUT")
    }

    @Test func historyIsServedWhenPagesHaveNoLimit() async throws {
        let fixture = try await Fixture { $0.limits.pageBytes = .max }
        for number: Int64 in [1, 2] {
            try await fixture.zone.save(note("a", ["n": .int64(number)]), savePolicy: .allKeys)
        }
        let response = await post(
            "changes/history", #"{\#(Site.chats),"includePrevious":true}"#, to: WebHandler(store: fixture.store))
        #expect(String(decoding: try await response.body.reduce(Data(), +), as: UTF8.self).contains(#""previous":"#))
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
