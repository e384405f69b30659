import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogStorage
import ZoneLogWire

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// Reaches `zonelog serve`, or a mounted `WebHandler`, through URLSession.
public struct WebTransport: ReplicaTransport {
    public let user: String
    private let url: URL
    private let token: String
    private let device: String?
    private let client: WebClient

    /// - Parameters:
    ///   - url: The server's, such as `http://127.0.0.1:8787`, without `/database/1/` or anything after it.
    ///   - user: Whose token it is. It is given here so that the replica can open offline.
    ///   - token: Sent as `Authorization: Bearer`.
    ///   - device: Recorded with each change.
    ///   - session: Gives its settings to the transport's own session, so that waiting takes none of its connections.
    public init(url: URL, user: String, token: String, device: String? = nil, session: URLSession = .shared) {
        (self.url, self.user, self.token, self.device) = (url, user, token, device)
        client = WebClient(like: session)
    }

    public func changes(in scope: Database.Scope, since token: ChangeToken?, waits: Bool) async throws
        -> DatabaseChangePage
    {
        try await call("changes/database", in: scope) { json in
            json.member("syncToken", token?.firstSpelling)
            if waits { json.member("wait", Self.waitSeconds) }
        } read: { reply in
            let changes = try reply.objects("zones").map { zone in
                try ZoneChange(
                    zoneID: zone.object("zoneID").asZoneID(defaultOwner: user),
                    kind: zone.flag("purged") == true ? .purged : zone.flag("deleted") == true ? .deleted : .changed)
            }
            return try DatabaseChangePage(
                changes: changes, token: reply.token(after: token),
                moreComing: reply.required("moreComing").flag())
        }
    }

    public func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage {
        try await page("records/changes", of: zone, from: token)
    }

    public func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage {
        try await page("changes/backfill", of: zone, from: token)
    }

    public func send(_ batch: EditBatch) async throws -> [ModifyResult.Item] {
        try await call("records/modify", on: batch.zoneID) { json in
            json.member("atomic", false)
            json.member("requestID", batch.requestID)
            json.member("ifUnexpired", batch.token.firstSpelling)
            json.array("operations", batch.modifications) { $0.operation($1) }
        } read: { reply in
            try reply.elements("records").map { element in
                if let error = try element.object?.asError(in: batch.zoneID) { return .failed(error) }
                return try element.deletedID().map { .deleted($0) } ?? .saved(element.record(in: batch.zoneID))
            }
        }
    }

    public func createZone(named name: String) async throws {
        try await modifyZone(named: name, "create", token: nil)
    }

    public func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws {
        try await modifyZone(named: name, "delete", token: token)
    }

    public func upload(_ file: URL, to zone: ZoneID) async throws -> Asset {
        let target = try await call("assets/upload", on: zone) {
            $0.objects("tokens", [()]) { _, _ in }
        } read: {
            try $0.first("tokens").url("url")
        }
        return try await client.upload(file, to: target) { try $0.object("singleFile").asset() }
    }

    public func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws {
        let found = try await call("assets/download", on: zone) { json in
            json.array("assets", [asset]) { $0.bare(.asset($1)) }
        } read: { reply in
            try reply.first("assets").asError(in: zone).map { Result.failure($0) }
                ?? .success(reply.first("assets").url("downloadURL"))
        }
        let copy = URL.temporaryDirectory.appendingPathComponent("zonelog-" + UUID().uuidString)
        defer { try? FileManager.default.removeItem(at: copy) }
        try await client.download(found.get(), to: copy)
        let input = FileManager.default.fileExists(atPath: copy.path) ? try FileAccess(reading: copy) : nil
        guard input?.size ?? 0 == asset.size else {
            throw ZoneLogError(.networkFailure, "The server did not send the whole asset. Try again.")
        }
        let checksum = input == nil ? 0 : try await Self.checksum(of: copy)
        guard checksum == asset.checksum else {
            throw ZoneLogError(.networkFailure, "The asset that arrived fails its checksum. Try again.")
        }
        try await FileAccess.write(input?.chunks ?? AsyncThrowingStream { nil }, size: asset.size, to: file)
    }

    /// As a store works it out: each chunk's hash seeds the next one's.
    private static func checksum(of file: URL) async throws -> UInt64 {
        let input = try FileAccess(reading: file)
        var chain: UInt64 = 0
        while let chunk = try await offThePool({ try input.read(upTo: BlobDirectory.chunkSize) }) {
            try Task.checkCancellation()
            chain = chunk.withView { XXH64.hash($0, seed: chain) }
        }
        return chain
    }

    private func page(_ route: String, of zone: ZoneID, from token: ChangeToken?) async throws -> RecordPage {
        try await call(route, on: zone) {
            $0.member("syncToken", token?.firstSpelling)
        } read: { reply in
            var (records, deleted): ([Record], [Record.ID]) = ([], [])
            for element in try reply.elements("records") {
                if let id = try element.deletedID() {
                    deleted.append(id)
                } else {
                    records.append(try element.record(in: zone))
                }
            }
            return try RecordPage(
                records: records, deletedIDs: deleted, token: reply.token(after: token),
                moreComing: reply.required("moreComing").flag(),
                digest: reply.string("digest").flatMap { UInt64($0, radix: 16) }.map(ZoneDigest.init(sum:)),
                start: reply.token("startToken"))
        }
    }

    private func modifyZone(named name: String, _ type: String, token: ChangeToken?) async throws {
        let failure = try await call("zones/modify", in: .private) { json in
            json.objects("operations", [name]) { json, name in
                json.member("operationType", type)
                json.member("ifSameAs", token?.firstSpelling)
                json.object("zone") { $0.zoneIDMember(ZoneID(name: name, owner: user)) }
            }
        } read: {
            try $0.first("zones").requiring(ZoneID(name: name, owner: user)).asError(in: nil)
        }
        if let failure { throw failure }
    }

    private func call<Output>(
        _ route: String, on zone: ZoneID, _ members: (inout JSONWriter) -> Void, read: (JSONObject) throws -> Output
    )
        async throws -> Output
    {
        try await call(
            route, in: scope(of: zone),
            { json in
                json.zoneIDMember(zone)
                json.member("exactDates", true)
                members(&json)
            }, read: read)
    }

    private func call<Output>(
        _ route: String, in scope: Database.Scope, _ members: (inout JSONWriter) -> Void,
        read: (JSONObject) throws -> Output
    )
        async throws -> Output
    {
        let query = device?.addingPercentEncoding(withAllowedCharacters: CharacterSet()).map { "?deviceID=" + $0 } ?? ""
        guard token.utf8.allSatisfy({ (0x21..<0x7F).contains($0) }) else {
            throw ZoneLogError(
                .authenticationFailed,
                "The token has a space or a character that is not ASCII. Pass it as it was issued.")
        }
        guard url.scheme == "https" || url.scheme == "http",
            let target = URL(
                string: url.appendingPathComponent("database/1/zonelog/production/\(scope)/\(route)").absoluteString
                    + query)
        else { throw ZoneLogError(.invalidArguments, "The server's URL must start with https:// or http://.") }
        return try await client.post(to: target, bearer: token, canPack: route == "records/modify", members, read: read)
    }
}

extension PackedBody.Element {
    fileprivate func deletedID() throws -> Record.ID? {
        try object?.flag("deleted") == true ? object?.recordID() : nil
    }

    fileprivate func record(in zone: ZoneID) throws -> Record {
        switch self {
        case .object(let object): try object.requiring(zone).asRecord(in: zone)
        case .packed(let part): try part.record()
        }
    }
}

extension JSONObject {
    /// For a server too old to give back a call's ID. An object that names no zone passes.
    fileprivate func requiring(_ zone: ZoneID) throws -> JSONObject {
        guard try self["zoneID"]?.object().asZoneID(defaultOwner: zone.owner) ?? zone == zone else {
            throw error(at: "zoneID", "is another zone.")
        }
        return self
    }

    /// A feed's next token, which has to be of the same feed as the last.
    fileprivate func token(after last: ChangeToken?) throws -> ChangeToken {
        let next = try ChangeToken(requiredString("syncToken"))
        guard last.map({ ($0.scope, $0.incarnation) == (next.scope, next.incarnation) }) ?? true else {
            throw error(at: "syncToken", "is another feed's.")
        }
        return next
    }

    fileprivate func first(_ key: String) throws -> JSONObject {
        guard let first = try objects(key).first else { throw error(at: key, "is empty.") }
        return first
    }

    fileprivate func url(_ key: String) throws -> URL {
        guard let url = URL(string: try requiredString(key).replacingOccurrences(of: "${f}", with: "asset")),
            url.scheme == "https" || url.scheme == "http"
        else { throw error(at: key, "is no web URL.") }
        return url
    }
}
