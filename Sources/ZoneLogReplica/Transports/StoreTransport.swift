import Foundation
import ZoneLog

/// Reaches a store in this process, so that an app can be tested without a network.
public struct StoreTransport: ReplicaTransport {
    public let user: String
    private let store: Store
    private let device: String?
    /// Tests make it small.
    package var pageSize: Int?

    /// - Parameter device: Recorded with each change.
    public init(_ store: Store, user: String, device: String? = nil) {
        (self.store, self.user, self.device) = (store, user, device)
    }

    public func changes(in scope: Database.Scope, since token: ChangeToken?, waits: Bool) async throws
        -> DatabaseChangePage
    {
        let database = database(scope)
        let page = try database.changes(since: token, limit: pageSize)
        guard waits && page.changes.isEmpty else { return page }
        return try await database.watch(since: page.token, limit: pageSize).first { _ in true } ?? page
    }

    public func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage {
        let page = try self.zone(zone).changes(since: token, limit: pageSize)
        return RecordPage(
            records: page.records, deletedIDs: page.deletions.map(\.id), token: page.token, moreComing: page.moreComing,
            digest: page.digest)
    }

    public func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage {
        let start = try token ?? self.zone(zone).currentToken()
        let page = try self.zone(zone).backfill(before: start, limit: pageSize)
        return RecordPage(
            records: page.records, deletedIDs: [], token: page.token, moreComing: page.moreComing, start: start)
    }

    public func send(_ batch: EditBatch) async throws -> [ModifyResult.Item] {
        var options = ModifyOptions(isAtomic: false, requestID: batch.requestID)
        options.ifUnexpired = batch.token
        return try await zone(batch.zoneID).modify(batch.modifications, options: options).items
    }

    public func createZone(named name: String) async throws {
        try await database(.private).createZone(named: name)
    }

    public func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws {
        try await database(.private).deleteZone(named: name, ifSameAs: token)
    }

    public func upload(_ file: URL, to zone: ZoneID) async throws -> Asset {
        try await self.zone(zone).upload(FileAccess(reading: file).chunks)
    }

    public func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws {
        try await self.zone(zone).download(asset, to: file)
    }

    private func database(_ scope: Database.Scope) -> Database {
        scope == .shared
            ? store.sharedDatabase(for: user, device: device) : store.privateDatabase(for: user, device: device)
    }

    private func zone(_ id: ZoneID) -> Zone {
        database(scope(of: id)).zone(id)
    }
}
