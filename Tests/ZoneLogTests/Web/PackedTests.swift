import Foundation
import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogReplica
import ZoneLogWeb
import ZoneLogWire

@Suite struct PackedTests {
    static let packed = ["Accept": PackedBody.mediaType, "Content-Type": PackedBody.mediaType]
    static let everyKind: [String: Value] = [
        "text": "e\u{301} \0 \"", "n": .int64(.min), "x": -0.0, "when": .date(Date(timeIntervalSince1970: 0.000_000_3)),
        "blob": .bytes(Data([0, 255])), "place": .location(Location(latitude: 1, longitude: 2)), "tags": ["a", ""],
        "none": .list(Value.List([], of: .date)), "links": [.reference(to: "chat", action: .validate)],
    ]

    static func batch(_ modifications: [Modification], isPacking: Bool = true, more: [String: String] = [:]) -> Data {
        var json = JSONWriter(writesExactDates: true, isPacking: isPacking)
        json.object { json in
            json.zoneIDMember(ZoneID(name: "Chats", owner: "ann"))
            json.member("atomic", false)
            for (key, text) in more { json.member(key, text) }
            json.array("operations", modifications) { $0.operation($1) }
        }
        return json.takeData()
    }

    static func batch(of part: [UInt8], length: Int? = nil) -> Data {
        Data(#"{\#(Site.chats),"operations":[\#(length ?? part.count)]}"#.utf8) + [0] + part
    }

    func send(_ route: String, _ body: Data, to site: Site, _ headers: [String: String] = packed) async throws
        -> RawClient.Reply
    {
        try await site.send("POST", site.target(route), headers: headers, body: body)
    }

    func records(in reply: RawClient.Reply) throws -> [Record?] {
        try JSONObject(parsing: reply.body, isPacked: true).elements("records").map {
            if case .packed(let part) = $0 { try part.record() } else { nil }
        }
    }

    @Test(arguments: ["records/changes", "changes/backfill"])
    func aPackedPageHasTheStoresRecords(route: String) async throws {
        try await Site.run { site in
            let saved = try await site.zone.modify(saving: [note("chat"), note("a", parent: "chat", Self.everyKind)])
            let reply = try await send(route, Data("{\(Site.chats)}".utf8), to: site, ["Accept": PackedBody.mediaType])
            #expect(reply.headers["content-type"] == PackedBody.mediaType)
            #expect(try records(in: reply) == saved.savedRecords)
        }
    }

    @Test(arguments: [
        ("*/*", false), ("application/json", false), ("application/vnd.zonelog.packed;q=0", false),
        ("application/vnd.zonelog.packed2", false), ("application/json, Application/Vnd.ZoneLog.Packed; q=0.5", true),
    ])
    func onlyAClientThatAsksGetsIt(accept: String, isPacked: Bool) async throws {
        try await Site.run { site in
            try await site.zone.save(note("a"))
            let reply = try await send("records/changes", Data("{\(Site.chats)}".utf8), to: site, ["Accept": accept])
            #expect(reply.body.contains(0) == isPacked)
            #expect(reply.headers["content-type"]?.hasPrefix("application/json") == !isPacked)
        }
    }

    @Test func aPackedBatchIsTheSameRequestAsInJSON() async throws {
        try await Site.run { site in
            let before = try await site.zone.modify(
                saving: [note("chat"), note("old", parent: "chat", ["a": 1, "b": 2]), note("gone"), note("taken")])
            var edited = before.savedRecords[1]
            (edited["a"], edited.parent) = (nil, nil)
            let items: [Modification] = [
                .save(note("new", parent: "chat", Self.everyKind)), .save(edited), .delete("gone"),
                .delete("chat", ifChangeTagIs: "stale"), .save(note("taken")), .save(note("nan", ["x": .double(.nan)])),
            ]
            let reply = try await send(
                "records/modify", Self.batch(items.dropLast(), more: ["requestID": "r"]), to: site)
            let (new, old) = (try site.zone.record(for: "new"), try site.zone.record(for: "old"))
            #expect(try records(in: reply) == [new, old, nil, nil, nil])
            #expect(new.fields == Self.everyKind && old.fields == ["b": 2] && old.parent == nil)
            #expect(try await site.zone.names() == ["chat", "old", "taken", "new"])

            let json = Self.batch(items.dropLast(), isPacking: false, more: ["requestID": "r"])
            let retry = try await send("records/modify", json, to: site, [:]).json["records"]
            #expect(retry.strings("recordChangeTag") == [new.changeTag, old.changeTag, nil, nil, nil])
            #expect(retry.strings("serverErrorCode") == [nil, nil, nil, "CONFLICT", "CONFLICT"])

            let flawed = try await send("records/modify", Self.batch(items.suffix(1)), to: site)
            #expect(flawed.status == 200 && flawed.text.contains("must be finite"))
        }
    }

    /// A create of "a", of the type "T", with no parent.
    static let start: [UInt8] = [0, 1, 97, 0, 1, 84, 0]

    @Test(arguments: [
        batch(of: [7, 1, 97, 0]), batch(of: [6, 1, 97, 0, 0]), batch(of: [0, 1, 0xFF, 0, 1, 84, 0]),
        batch(of: start.dropLast() + [3]), batch(of: start, length: 8), batch(of: start + [0], length: 7),
        batch(of: start, length: -1), batch(of: start + [1, 107, 1, 1, 0xFF]), batch(of: start + [1, 107, 9, 0]),
        batch(of: start + [1, 107, 7, 2, 3, 97]), batch(of: start + [1, 107, 2, 2, 0, 0]),
        batch(of: start + [1, 107, 1, 0, 1, 106, 1, 0]), batch(of: start + [1, 107, 1, 0, 1, 107, 1, 0]),
    ])
    func aMalformedOperationIsRefusedAndWritesNothing(body: Data) async throws {
        try await Site.run { site in
            let reply = try await send("records/modify", body, to: site)
            #expect(
                reply.status == 400 && reply.json["reason"].string?.hasPrefix("operations") == true, "\(reply.text)")
            #expect(try site.zone.recordCount() == 0)
            #expect(try await send("records/modify", Self.batch(of: Self.start), to: site).status == 200)
            #expect(try site.zone.recordCount() == 1)
        }
    }

    @Test func valuesAreCountedBeforeTheyAreMade() throws {
        let body = Self.batch([.save(note("a", ["list": .list(Value.List(Array(repeating: "", count: 9)))]))])
        guard case .packed(let part) = try JSONObject(parsing: body, isPacked: true).elements("operations")[0] else {
            throw MalformedBytes()
        }
        var (enough, tooFew) = (10, 9)
        _ = try part.modification(valuesLeft: &enough)
        #expect(enough == 0)
        #expect(
            #expect(throws: ZoneLogError.self) { try part.modification(valuesLeft: &tooFew) }?.code == .limitExceeded)
    }

    @Test func everyCutOfAPageIsRefused() async throws {
        try await Site.run { site in
            try await site.zone.modify(saving: [note("chat"), note("a", Self.everyKind)])
            let whole = try await send("records/changes", Data("{\(Site.chats)}".utf8), to: site)
            for length in 0..<whole.body.count {
                let cut = RawClient.Reply(status: 200, headers: [:], body: whole.body.prefix(length))
                #expect(throws: ZoneLogError.self) { try records(in: cut) }
            }
        }
    }

    /// Nil stands for a server that has gone back to the first release, and so reads the body as JSON.
    @Test(arguments: [nil, 403, 415, 502]) func aReplicaPacksItsEditsUntilThatFails(with status: Int?) async throws {
        try await ProxyRig.run(holding: [note("chat")]) { rig in
            @Sendable func withType(_ request: Proxy.Request) async throws -> Proxy.Reply {
                var reply = try await request.forwarded(to: rig.site.port)
                if reply.body.contains(0) { reply.headers["Content-Type"] = PackedBody.mediaType }
                return reply
            }
            func packedBatches(saving name: String, through meddler: @escaping ProxyRig.Meddler) async throws -> [Bool]
            {
                rig.meddle(meddler)
                try await rig.phone.chats.save(note(name, Self.everyKind))
                for _ in 0..<2 { try? await rig.phone.sync() }
                return rig.requests.filter(\.isModify).map { $0.body.contains(0) }
            }
            #expect(try await packedBatches(saving: "first") { _ in nil } == [false])
            _ = try await packedBatches(saving: "a", through: withType)
            #expect(try await packedBatches(saving: "b", through: withType) == [true])
            let refusing: ProxyRig.Meddler = { request in
                if let status, request.body.contains(0) { return .page(status) }
                var plain = request
                plain.headers["content-type"] = nil
                return try await withType(plain)
            }
            #expect(try await packedBatches(saving: "c", through: refusing) == [true, false])
            #expect(try await packedBatches(saving: "d", through: refusing) == [false])
            try await rig.expectRecovery(to: ["a", "b", "c", "chat", "d", "first"])
        }
    }
}
