#if Fuzzing
import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit
import ZoneLogStorage
import ZoneLogWeb
import ZoneLogWire

@testable import ZoneLogEngine
@testable import ZoneLogHTTP
@testable import ZoneLogModel
@testable import ZoneLogState

/// One parser. Where it has a checksum, the target puts that right, or no input would get past it.
struct Target: Sendable {
    let seeds: @Sendable () async throws -> [Data]
    let run: @Sendable (Data) throws -> Void

    static let all: [String: Target] = [
        "tokens": tokens, "cursors": cursors, "predicates": predicates, "schemas": schemas, "events": events,
        "exports": exports, "requests": requests, "groups": groups, "packed": packed, "rules": rules, "jwts": jwts,
    ]

    private static let shared = Result { try blocking { try await Sample() } }
    private static let query = Query("Note", sortedBy: [.descending("n"), .ascending("text")])

    private static let tokens = Target {
        let sample = try await Sample()
        let now = try sample.database.currentToken()
        let heard = NotificationScan.Place(position: now.head, commitID: now.commitID).token
        let tokens = try [sample.zone.currentToken(), sample.zone.changes(limit: 1).token, now, heard]
        return try tokens.map { try SealedText.open($0.description) { $1.rest.data } }
    } run: { data in
        _ = try? ChangeToken(String(decoding: data, as: UTF8.self))
        let sample = try shared.get()
        for letter: Character in ["z", "b", "d"] {
            let text = SealedText.seal(data.withView(ByteString.init), letter: letter)
            let token = try ChangeToken(text)
            _ = try? sample.zone.changes(since: token)
            _ = try? sample.zone.backfill(before: token)
            _ = try? sample.zone.history(since: token)
            _ = try? sample.database.changes(since: token)
            // The stream would wait for a commit, so its scan is run here.
            guard (try? sample.store.notifications(since: token)) != nil else { continue }
            var scan = NotificationScan(from: NotificationScan.Place(token), for: nil)
            try sample.store.engine.state.read(advancing: &scan) { try $0.run(in: $1, schema: $1.schema()) }
        }
    }

    private static let cursors = Target {
        let cursor = try await Sample().zone.records(matching: query, limit: 1).cursor
        return [try SealedText.open(cursor?.description ?? "") { $1.rest.data }]
    } run: { data in
        _ = try? QueryCursor(String(decoding: data, as: UTF8.self))
        _ = try shared.get().zone.records(
            matching: query, cursor: QueryCursor(SealedText.seal(data.withView(ByteString.init), letter: "q")))
    }

    private static let predicates = Target {
        [
            "n > 1 AND NOT (text BEGINSWITH[c] 'a\\u00e9') && n BETWEEN {1, 2.5e3}",
            "ANY tags IN {'a', \"b\"} AND %K == %@",
            "self CONTAINS 'word' AND allTokens TOKENMATCHES[cdl] 'x y'", "TRUEPREDICATE",
            "creationDate <= %@ AND 3 != n",
            "distanceToLocation:fromLocation:(place, %@) < 1000",
        ].map { Data($0.utf8) }
    } run: { data in
        let lists: [[Value]] = [
            [], ["text", "x"], [.date(.distantPast)], [.location(Location(latitude: 90, longitude: 180))],
        ]
        for arguments in lists {
            guard let filter = try? Filter(String(decoding: data, as: UTF8.self), arguments: arguments) else {
                continue
            }
            _ = try shared.get().zone.records(matching: Query("Note", where: filter))
        }
    }

    private static let rules = Target {
        [
            "$old.creatorUserRecordID == $user OR $user == $owner", "$new.text.length <= 4000 AND $parent.#n != nil",
            "ALL $new.tags IN[cd] {'a', 1.5} || NOT ($roles.@count BETWEEN {0, 2}) && n > -1",
            "NONE $new.tags BEGINSWITH $old.text",
        ].map { Data($0.utf8) }
    } run: { data in
        let text = String(decoding: data, as: UTF8.self)
        _ = try? [Rule](json: text)
        let rule = try Rule(name: "r", recordType: "Note", operations: [.create, .update, .delete], require: text)
        try blocking {
            let sample = try await Sample()
            try await sample.store.setRules([rule])
            precondition((try? sample.store.rules()) == [rule])
            try await sample.zone.modify(
                [.save(Sample.record, applying: [.increment("k")]), .delete("n0")],
                options: ModifyOptions(isAtomic: false))
        }
    }

    private static let schemas = Target {
        let more = """
            CREATE ROLE Mod; /* x */ RECORD TYPE "B" ("___recordID" REFERENCE QUERYABLE, // y
            s ENCRYPTED STRING, l LIST<NUMBER PREFERRED AS INT64> SORTABLE, GRANT READ, WRITE TO Mod);
            """
        return [Data((try await Sample().store.schema().ckdb + more).utf8)]
    } run: { data in
        let schema = try Schema(ckdb: String(decoding: data, as: UTF8.self))
        // A store keeps its schema as this text.
        precondition((try? Schema(ckdb: schema.ckdb)) == schema)
    }

    private static let events = Target {
        try await Sample().store.engine.read { tables in
            var seeds: [Data] = []
            for table in [Table.log, .journal, .zones] {
                try tables.transaction.scan(table) { row in
                    let frames =
                        try table === Table.log ? LogBlock(row, zone: Int(row.key.buffer[1]))?.allFrames() : nil
                    seeds += try frames?.map { try $0.bytes.dropFirst(8).data } ?? [row.value.data]
                    return true
                }
            }
            return seeds
        }
    } run: { data in
        try data.withView { bytes in
            _ = (try? JournalEntry(decoding: bytes).encoded, try? ZoneState(decoding: bytes))
            var frame = ByteString()
            frame.fixed(try bytes.checksum(seed: 9))
            frame.append(bytes)
            try frame.withView { frame in
                let event = try StoredEvent(verifying: frame, sequence: 9, incarnation: 0)
                let record = event.copiedRecord()
                _ = (
                    try? event.context(), try? event.commitID(), record.description, record.created?.time, record.parent
                )
                _ = JSONWriter.text { $0.members(of: record) }
                _ = try (Link.outgoing(from: event.header()), EncodedFields.assets(in: event.header().fields))
                _ = try Matcher(query, schema: Schema(), environment: .development).orderKey(of: event.header())
            }
        }
    }

    private static let exports = Target {
        let sample = try await Sample()
        var exports = [Data(), Data()]
        try sample.store.export { exports[0] += $0 }
        try await sample.zone.compact(before: .sequence(4))
        try sample.store.export { exports[1] += $0 }
        return exports.map { Data(String(decoding: $0, as: UTF8.self).replacing(/,"check":"\w+"}/, with: "").utf8) }
    } run: { data in
        var (export, check): (Data, UInt64) = (Data(), 0)
        for line in data.split(separator: UInt8(ascii: "\n")) {
            check = line.withView { XXH64.hash($0, seed: check) }
            export += line + Data(#","check":"\#(check.hexadecimal)"}\#n"#.utf8)
        }
        try blocking { [export] in
            let copy = try Sample(empty: ())
            var unread: Data? = export
            _ = try? await copy.store.replay { unread.take() }
            try await copy.use()
        }
    }

    /// The bodies of groups, each after its length. A store then applies them, or refuses.
    private static let groups = Target {
        let log = FuzzedLog()
        let sample = try await Sample(log: log)
        try await sample.store.add(
            Credential(
                id: "c", kind: .user, user: "bo", roles: ["r"], created: Instant(microseconds: 0), publicKey: Data()))
        try await sample.zone.compact(before: .sequence(6))
        let before = log.bodies.withLock { $0 }
        try await sample.database.purgeZone(named: "Chats")
        return [before, log.bodies.withLock { $0 }]
    } run: { data in
        try blocking {
            let copy = try Sample(empty: (), log: FuzzedLog(bodies: data))
            try await copy.store.catchUp()
            copy.store.close()
            try await Sample(reopening: copy).use()
        }
    }

    /// One part of a packed body, read both as a record and as an operation.
    private static let packed = Target {
        let sample = try await Sample()
        let records = try sample.zone.changes().records
        let operations = [Modification.save(Sample.record), .save(records[0]), .delete("chat", ifChangeTagIs: "x")].map
        { item in
            var json = JSONWriter(isPacking: true)
            json.operation(item)
            return Data(json.takeData().drop { $0 != 0 }.dropFirst())
        }
        return operations + records.compactMap { $0.stored?.bytes.view.data }
    } run: { data in
        _ = try? JSONObject(parsing: data, isPacked: true).elements("parts")
        let body = try JSONObject(parsing: Data(#"{"parts":[\#(data.count)]}"#.utf8) + [0] + data, isPacked: true)
        guard case .packed(let part) = try body.elements("parts")[0] else { preconditionFailure() }
        if let record = try? part.record() {
            let json = JSONWriter.text { json in
                json.writesExactDates = true
                json.members(of: record)
            }
            precondition((try? JSONObject(parsing: Data(json.utf8))) != nil)
        }
        var valuesLeft = 1_000
        let modification = try part.modification(valuesLeft: &valuesLeft)
        try blocking {
            let sample = try await Sample()
            try await sample.zone.modify([modification])
            try await sample.use()
        }
    }

    /// A line each for a key set, a token's header, its claims and its signature. The last three are put in base64url.
    private static let jwts = Target {
        // The curve's generator, and an odd number of 2,048 bits.
        let point =
            #""x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY","y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU""#
        let modulus = String(repeating: "_", count: 341) + "w"
        let keys =
            #"{"keys":[{"kty":"EC","crv":"P-256","kid":"a",\#(point)},{"kty":"RSA","n":"\#(modulus)","e":"AQAB"}]}"#
        let claims = #"{"iss":"i","aud":["a"],"sub":"ann","exp":4e9,"nbf":1,"app":{"roles":["r"]}}"#
        return [("ES256", 64), ("RS256", 256)].map { algorithm, size in
            let header = #"{"alg":"\#(algorithm)","kid":"a","typ":"JWT"}"#
            return Data([keys, header, claims, String(repeating: "s", count: size)].joined(separator: "\n").utf8)
        }
    } run: { data in
        _ = try? JWT(String(decoding: data, as: UTF8.self))
        let lines = data.split(separator: UInt8(ascii: "\n"), maxSplits: 3)
        let keys = try? KeySet(parsing: Data(lines.first ?? Data()))
        let text = lines.dropFirst().map { $0.base64EncodedString() }.joined(separator: ".")
        let token = try JWT(text.replacing("+", with: "-").replacing("/", with: "_").replacing("=", with: ""))
        _ = keys?.key(for: token)?.hasSigned(token)
        _ = try ClaimRules(issuer: "i", audiences: ["a"], userClaim: "sub", rolesClaim: "app.roles")
            .subject(of: token.claims, at: Date(timeIntervalSince1970: 1e9))
    }

    private static let site: Locked<(sample: Sample, handler: WebHandler, uses: Int)?> = Locked(nil)

    /// A line with the target, and then the body.
    private static let requests = Target {
        let zone = #""zoneID":{"zoneName":"Chats","ownerRecordName":"ann"}"#
        let query =
            #""query":{"recordType":"Note","predicate":"n > %@","arguments":[{"value":0}],"sortBy":[{"fieldName":"n","ascending":false}],"filterBy":[{"fieldName":"tags","comparator":"NOT_LIST_CONTAINS_ALL","fieldValue":{"value":["a"],"type":"STRING_LIST"}}]}"#
        let record = JSONWriter.text { $0.members(of: Sample.record) }
        let share =
            #"{"recordType":"cloudkit.share","recordName":"s","forRecord":{"recordName":"n0"},"publicPermission":"READ_ONLY","participants":[{"permission":"READ_WRITE","userIdentity":{"lookupInfo":{"userRecordName":"bo"}}}]}"#
        let bodies = [
            "records/modify":
                #""atomic":false,"requestID":"r","operations":[{"operationType":"forceReplace","record":\#(record)},{"operationType":"create","record":\#(share)}]"#,
            "records/query": query + #","resultsLimit":1,"at":3,"explain":true"#,
            "records/lookup": #""records":[{"recordName":"chat","desiredKeys":["n"]}]"#,
            "changes/zone": #""wait":1,"zones":[{\#(zone),"desiredRecordTypes":["Note"]}]"#,
            "changes/history":
                #""since":1,"until":"2030-01-01","includePrevious":true,"eventsPerCommit":2,"recordName":"chat""#,
            "changes/activity": #""buckets":7"#,
            "zones/modify": #""operations":[{"operationType":"create","zone":{\#(zone)}}]"#,
            "subscriptions/modify":
                #""operations":[{"operationType":"create","subscription":{"subscriptionType":"query","firesOn":["create"],"notificationInfo":{"alertBody":"x"},\#(query)}}]"#,
            "assets/rereference": #""assets":[{"recordName":"chat","fieldName":"file"}]"#,
        ]
        let calls = ZoneLogWeb.Operation.all.keys.map {
            "/database/1/c/development/private/\($0)?deviceID=a%20b\n{\(zone),\(bodies[$0] ?? #""at":2"#)}"
        }
        return (calls + ["/download/x/a-1-f/${f}\n", "/console/main.js\n", "/admin/users?prefix=a\n"]).map {
            Data($0.utf8)
        }
    } run: { data in
        let handler = try site.withLock { site in
            // Requests change the store, so it starts afresh now and then.
            if site?.uses ?? .max > 200 {
                let sample = try blocking { try await Sample() }
                site = (sample, WebHandler(store: sample.store), 0)
                site?.handler.waits.end()
            }
            site?.uses += 1
            return site?.handler
        }
        let target = data.prefix { $0 != UInt8(ascii: "\n") }
        let request = WebRequest(
            method: data.count > target.count + 1 ? "POST" : "GET", target: String(decoding: target, as: UTF8.self),
            body: WebBody(Data(data.dropFirst(target.count + 1))))
        let response = try blocking {
            await handler?.respond(to: request, from: .user(request.path.contains("shared") ? "bo" : "ann"))
        }
        precondition(response?.status != 500)
        if response?.headers["Content-Type"]?.hasPrefix("application/json") == true {
            precondition((try? JSONObject(parsing: response?.body.data ?? Data())) != nil)
        }
    }
}
#endif
