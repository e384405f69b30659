import Foundation
import Testing
import ZoneLog
import ZoneLogHTTP

/// A server on a real socket, over a store with ann's zone "Chats". Its tokens are ann's, bo's, an app's and an admin's.
struct Site {
    static let chats = #""zoneID":{"zoneName":"Chats"}"#
    static let annsChats = #""zoneID":{"zoneName":"Chats","ownerRecordName":"ann"}"#

    let fixture: Fixture
    let server: Server
    let tokens: [String: String]

    var port: Int { URL(string: server.url)?.port ?? 0 }
    var zone: Zone { fixture.zone }
    var credentials: Credentials { Credentials(of: fixture.store) }

    static func run(
        store: (inout Store.Options) -> Void = { _ in }, _ configure: (inout Server.Settings) -> Void = { _ in },
        test: (Site) async throws -> Void
    ) async throws {
        let fixture = try await Fixture(store)
        let credentials = Credentials(of: fixture.store)
        var tokens = ["app": try await credentials.makeToken(.api), "admin": try await credentials.makeToken(.admin)]
        for user in ["ann", "bo"] { tokens[user] = try await credentials.makeToken(.user, for: user) }
        var settings = Server.Settings()
        (settings.port, settings.timeout) = (0, 300)
        configure(&settings)
        let server = try Server(store: fixture.store, settings: settings)
        do {
            try await test(Site(fixture: fixture, server: server, tokens: tokens))
        } catch {
            Issue.record(error)
        }
        await server.stop()
    }

    /// - Parameter who: One of `tokens`, or else itself the token.
    func target(_ operation: String, in database: String = "private", as who: String? = "ann") -> String {
        let key = who == "app" ? "ckAPIToken" : "ckWebAuthToken"
        return "/database/1/iCloud.test/development/\(database)/\(operation)?"
            + (who.map { "\(key)=\(tokens[$0] ?? $0)" } ?? "")
    }

    func post(_ operation: String, _ members: String = "", in database: String = "private", as who: String? = "ann")
        async throws -> RawClient.Reply
    {
        try await send("POST", target(operation, in: database, as: who), body: Data("{\(members)}".utf8))
    }

    /// A call that has to succeed.
    @discardableResult
    func json(
        _ operation: String, _ members: String = "", in database: String = "private", as who: String? = "ann",
        sourceLocation: SourceLocation = #_sourceLocation
    ) async throws -> JSON {
        let reply = try await post(operation, members, in: database, as: who)
        #expect(reply.status == 200, "\(reply.text)", sourceLocation: sourceLocation)
        return reply.json
    }

    @discardableResult
    func modify(_ operations: String..., more: String = "", sourceLocation: SourceLocation = #_sourceLocation)
        async throws -> [JSON]
    {
        let members = #"\#(Self.chats),\#(more)"operations":[\#(operations.joined(separator: ","))]"#
        return try await json("records/modify", members, sourceLocation: sourceLocation)["records"].array
    }

    /// - Parameter target: It may be one of the server's absolute URLs.
    func send(_ method: String, _ target: String?, headers: [String: String] = [:], body: Data = Data()) async throws
        -> RawClient.Reply
    {
        let client = try RawClient(port: port)
        let path = try #require(target).replacingOccurrences(of: "http://test", with: "")
        let head = RawClient.head(method, path, headers.merging(["Content-Length": "\(body.count)"]) { $1 })
        await client.send(Data(head.utf8) + body)
        return await client.reply()
    }

    func upload(_ bytes: Data, headers: [String: String] = [:]) async throws -> RawClient.Reply {
        let tokens = try await json("assets/upload", Self.chats + #","tokens":[{"fieldName":"file"}]"#)["tokens"]
        return try await send("POST", tokens.array.first?["url"].string, headers: headers, body: bytes)
    }

    func untilMetrics(have line: String) async throws {
        try await eventually { try await send("GET", "/metrics").text.contains("\n\(line)\n") }
    }
}

/// Polls for a state that has to come. Its patience only keeps a failure from hanging.
func eventually(sourceLocation: SourceLocation = #_sourceLocation, _ isSo: () async throws -> Bool) async throws {
    for _ in 0..<6_000 {
        if try await isSo() { return }
        try await Task.sleep(for: .milliseconds(20))
    }
    try #require(await isSo(), sourceLocation: sourceLocation)
}

extension JSON {
    var text: String {
        String(
            decoding: (try? JSONSerialization.data(
                withJSONObject: value ?? "", options: [.fragmentsAllowed, .sortedKeys])) ?? Data(), as: UTF8.self)
    }

    var first: JSON { array.first ?? JSON(nil) }

    func strings(_ key: String) -> [String?] { array.map { $0[key].string } }
    var recordNames: [String?] { self["records"].strings("recordName") }
}
