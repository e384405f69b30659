#if Fuzzing
import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWire

@testable import ZoneLogClient
@testable import ZoneLogHTTP
@testable import ZoneLogWeb

/// What comes over the network.
extension Target {
    private static let site: Locked<(sample: Sample, handler: WebHandler, uses: Int)?> = Locked(nil)

    /// A line with the target, and then the body.
    static let requests: Target = Target {
        let zone = #""zoneID":{"zoneName":"Chats","ownerRecordName":"ann"}"#
        let query =
            #""query":{"recordType":"Note","predicate":"n > %@","arguments":[{"value":0}],"sortBy":[{"fieldName":"n","ascending":false}],"filterBy":[{"fieldName":"tags","comparator":"NOT_LIST_CONTAINS_ALL","fieldValue":{"value":["a"],"type":"STRING_LIST"}}]}"#
        let record = JSONWriter.text { $0.members(of: Sample.record) }
        let share =
            #"{"recordType":"cloudkit.share","recordName":"s","forRecord":{"recordName":"n0"},"publicPermission":"READ_ONLY","participants":[{"permission":"READ_WRITE","userIdentity":{"lookupInfo":{"userRecordName":"bo"}}}]}"#
        let sample = try await Sample()
        let link = try sample.zone.shares().first?.link ?? ""
        let links = #""shortGUIDs":[{"value":"\#(link)","shouldFetchRootRecord":true}]"#
        let bodies = [
            "records/resolve": links, "records/accept": links, "records/list": #""seenBy":"bo""#,
            "changes/revert-preview": #""since":1,"byUser":"ann""#, "assets/upload": #""tokens":[{}]"#,
            "assets/download":
                #""assets":[{"fileChecksum":"1","size":2,"receipt":"\#(String(repeating: "0", count: 32))"}]"#,
            "users/lookup/id": #""users":[{"userRecordName":"bo"}]"#,
            "tokens/register": #""apnsEnvironment":"development","apnsToken":"x""#,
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
        let calls = ZoneLogWeb.Operation.all.keys.flatMap { route in
            ["private/\(route)?deviceID=a%20b", "private/\(route)?asUser=ann", "shared/\(route)"].map {
                "/database/1/c/development/\($0)\n{\(zone),\(bodies[route] ?? #""at":2"#)}"
            }
        }
        return
            (calls + ["/download/x/a-1-f/${f}\n", "/console/main.js\n", "/admin/users?prefix=a\n", "/admin/schema\n"])
            .map {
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
        let isAdmins = request.path.hasPrefix("/admin") || request.query("asUser") != nil
        let caller: Caller = isAdmins ? .admin() : .user(request.path.contains("shared") ? "bo" : "ann")
        let response = try blocking { await handler?.respond(to: request, from: caller) }
        precondition(response?.status != 500)
        if response?.headers["Content-Type"]?.hasPrefix("application/json") == true {
            precondition((try? JSONObject(parsing: response?.body.data ?? Data())) != nil)
        }
    }

    /// One part of a packed body, read both as a record and as an operation.
    static let packed: Target = Target {
        let sample = try await Sample()
        let records = try sample.zone.changes().records
        let operations = (Sample.modifications + [.save(records[0])]).map { item in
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
            sample.requireSound()
            try await sample.use()
        }
    }

    /// What a device reads, from a server or from whatever stands in its place.
    static let replies: Target = Target {
        let sample = try await Sample()
        let handler = WebHandler(store: sample.store)
        let body =
            #"{"zoneID":{"zoneName":"Chats"},"exactDates":true,"includeShares":true,"#
            + #""operations":[{"operationType":"create","record":{"recordName":"all","recordType":"Note"}}]}"#
        var seeds: [Data] = []
        for route in ["records/changes", "records/modify"] {
            for type in ["application/json", PackedBody.mediaType] {
                let request = WebRequest(
                    method: "POST", target: "/database/1/c/production/private/" + route, headers: ["Accept": type],
                    body: WebBody(Data(body.utf8)))
                seeds.append(await handler.respond(to: request, from: .user("ann")).body.data ?? Data())
            }
        }
        return seeds
    } run: { data in
        let (reply, zone) = (try JSONObject(parsing: data, isPacked: true), ZoneID(name: "Chats", owner: "ann"))
        _ = (try? reply.token(after: nil), try? reply.asError(in: nil))
        for element in try reply.elements("records") {
            _ = (try? element.deletedID(), try? element.record(in: zone).description)
            _ = (try? element.object?.asError(in: zone), try? element.object?.asShare())
        }
    }

    /// A line each for a key set, a token's header, its claims and its signature. The last three are put in base64url.
    static let jwts: Target = Target {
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

    /// A line with the content type, and then an upload as a browser's form sends it. How it is cut up must not matter.
    static let forms: Target = Target {
        let part = "--xyz\r\nContent-Disposition: form-data; name=\"files\"\r\n\r\nA\r\n--xy file\r\n--xyz--\r\n"
        return [Data(("multipart/form-data; boundary=\"xyz\"\n" + part).utf8)]
    } run: { data in
        let type = data.prefix { $0 != UInt8(ascii: "\n") }
        guard let boundary = FormPart.boundary(inType: String(decoding: type, as: UTF8.self)) else { return }
        let body = data.dropFirst(type.count + 1).prefix(FormPart.maximumHeadBytes)
        let contents: [Data?] = [7, body.count + 1].map { size in
            let chunks = AsyncStream<Data> { stream in
                for start in stride(from: 0, to: body.count, by: size) {
                    stream.yield(Data(body.dropFirst(start).prefix(size)))
                }
                stream.finish()
            }
            return try? blocking {
                try await FormPart(body: WebBody(streaming: chunks), boundary: boundary).reduce(Data(), +)
            }
        }
        precondition(contents[0] == contents[1])
    }

    /// One text, as each header that has a grammar, and as a file of webhook secrets.
    static let headers: Target = Target {
        [
            "bytes=0-99", "bytes=-5", "gzip, br", "203.0.113.9:4711, [2001:db8::1]:4711, 127.0.0.1",
            "whsec_" + Data(count: 32).base64EncodedString(),
        ].map { Data($0.utf8) }
    } run: { data in
        let text = String(decoding: data, as: UTF8.self)
        let request = WebRequest(method: "GET", target: "/", headers: ["Range": text, "Content-Encoding": text])
        let range = request.byteRange(within: 50, taggedAs: "")
        precondition(range?.clamped(to: 0..<50) == range)
        var proxies = TrustedProxies()
        _ = proxies.add("127.0.0.1")
        _ = (request.compression, proxies.client(behind: "127.0.0.1", headers: [("x-forwarded-for", text)]))
        _ = try WebhookSecrets(parsing: text)
    }
}
#endif
