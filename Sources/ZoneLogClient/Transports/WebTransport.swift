import Foundation
import ZoneLogBytes
import ZoneLogFiles
import ZoneLogModel
import ZoneLogWire

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// Reaches `zonelog serve`, or a mounted `WebHandler`, through URLSession.
public struct WebTransport: ReplicaTransport {
    public let user: String
    public let renewsCredential: Bool
    private let url: URL
    private let tokens: TokenSource
    private let device: String?
    private let client: WebClient

    /// - Parameters:
    ///   - url: The server's, such as `http://127.0.0.1:8787`, without `/database/1/` or anything after it.
    ///   - user: Whose token it is. It is given here so that the replica can open offline.
    ///   - token: Sent as `Authorization: Bearer`.
    ///   - device: Recorded with each change.
    ///   - session: Gives its settings to the transport's own session, so that waiting takes none of its connections.
    public init(url: URL, user: String, token: String, device: String? = nil, session: URLSession = .shared) {
        (self.url, self.user, self.device) = (url, user, device)
        (tokens, client, renewsCredential) = (TokenSource(fixed: token), WebClient(like: session), false)
    }

    /// - Parameter token: Is asked before the first request, and again whenever the server refuses the last one that it gave.
    public init(
        url: URL, user: String, device: String? = nil, session: URLSession = .shared,
        token: @escaping @Sendable () async throws -> String
    ) {
        (self.url, self.user, self.device) = (url, user, device)
        (tokens, client, renewsCredential) = (TokenSource(asking: token), WebClient(like: session), true)
    }

    public func changes(in scope: DatabaseScope, since token: ChangeToken?, waits: Bool) async throws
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
        } check: { page in
            // Here too, so that the provider is asked for another token.
            for change in page.changes { try requireCredentialOfUser(toSee: change.zoneID, in: scope) }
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
            json.member("atomic", batch.isAtomic)
            json.member("requestID", batch.requestID)
            json.member("ifUnexpired", batch.token?.firstSpelling)
            json.member(batch.creationOrder)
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
        let unfinished = try file.filePath() + ".\(UUID().uuidString).part"
        defer { unlink(unfinished) }
        try await download(asset, from: zone, resumingAt: unfinished) { _ in }
        guard rename(unfinished, file.path) == 0 else { throw ReplicaDirectory.failure(to: "make", file.path) }
    }

    /// In ranges, which grow while they come quickly. So little is lost with a connection, and progress shows on a slow one.
    public func download(
        _ asset: Asset, from zone: ZoneID, startingAt offset: Int, receive: @Sendable (Data) async throws -> Void
    ) async throws {
        let found = try await call("assets/download", on: zone) { json in
            json.array("assets", [asset]) { $0.bare(.asset($1)) }
        } read: { reply in
            try reply.first("assets").asError(in: zone).map { Result.failure($0) }
                ?? .success(reply.first("assets").url("downloadURL"))
        }
        let url = try found.get()
        var (done, length) = (offset, Asset.chunkSize)
        while done < asset.size {
            let start = ContinuousClock.now
            let bytes = try await client.download(done..<min(asset.size, done + length), of: url)
            try await receive(bytes)
            (done, length) = (done + bytes.count, min(8 << 20, .now - start < .seconds(1) ? 2 * length : length))
        }
    }

    public func records(matching query: Query, in zone: ZoneID, limit: Int?, cursor: QueryCursor?) async throws
        -> QueryResults<Record>
    {
        try await call("records/query", on: zone) { json in
            json.object("query") { json in
                json.members(of: query)
                json.member(sortBy: query.sortKeys)
            }
            if let limit { json.member("resultsLimit", limit) }
            json.member("continuationMarker", cursor?.description)
        } read: { reply in
            let records = try reply.elements("records").map { try $0.record(in: zone) }
            return QueryResults(
                records, zoneIDs: records.map { _ in zone },
                cursor: try reply.string("continuationMarker").map { try QueryCursor($0) })
        }
    }

    public func records(for ids: [Record.ID], in zone: ZoneID) async throws -> [Record] {
        try await call("records/lookup", on: zone) {
            $0.objects("records", ids) { $0.member("recordName", $1.name) }
        } read: { reply in
            try reply.objects("records").filter { try !$0.has("serverErrorCode") && !$0.isShare }.map {
                try $0.requiring(zone).asRecord(in: zone)
            }
        }
    }

    private func page(_ route: String, of zone: ZoneID, from token: ChangeToken?) async throws -> RecordPage {
        try await call(route, on: zone) {
            $0.member("syncToken", token?.firstSpelling)
            $0.member("includeShares", true)
        } read: { reply in
            var (records, deleted, shares, ended): ([Record], [Record.ID], [Share], [Record.ID]) = ([], [], [], [])
            for element in try reply.elements("records") {
                if let id = try element.deletedID() {
                    // Only a share's deletion has no type.
                    if element.object?.has("deletedRecordType") == true { deleted.append(id) } else { ended.append(id) }
                } else if let object = element.object, try object.isShare {
                    shares.append(try object.requiring(zone).asShare())
                } else {
                    records.append(try element.record(in: zone))
                }
            }
            return try RecordPage(
                records: records, deletedIDs: deleted, token: reply.token(after: token),
                moreComing: reply.required("moreComing").flag(),
                digest: reply.string("digest").flatMap(ZoneDigest.init(description:)),
                start: reply.token("startToken"), shares: shares, endedShares: ended)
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

    func call<Output>(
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

    func call<Output>(
        _ route: String, in scope: DatabaseScope, _ members: (inout JSONWriter) -> Void,
        read: (JSONObject) throws -> Output, check: (Output) throws -> Void = { _ in }
    )
        async throws -> Output
    {
        // Shares and the public database take any user's token, so the server has to check whose it is. The calls
        // about zones name their owner already, and with a fixed token keep the errors that the first release gave.
        let expectedUser = !renewsCredential && ["changes/database", "zones/modify"].contains(route) ? nil : user
        let query =
            "?"
            + [("deviceID", device), ("expectedUser", expectedUser)].compactMap { key, name in
                name?.addingPercentEncoding(withAllowedCharacters: CharacterSet()).map { key + "=" + $0 }
            }.joined(separator: "&")

        guard url.scheme == "https" || url.scheme == "http",
            let target = URL(
                string: url.appendingPathComponent("database/1/zonelog/production/\(scope)/\(route)").absoluteString
                    + query)
        else { throw ZoneLogError(.invalidArguments, "The server's URL must start with https:// or http://.") }
        return try await tokens.withToken {
            let output = try await client.post(
                to: target, bearer: $0, canPack: route == "records/modify", members, read: read)
            try check(output)
            return output
        }
    }
}
