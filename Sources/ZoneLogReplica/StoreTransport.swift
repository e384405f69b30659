import Foundation
import ZoneLog
import ZoneLogClient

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
        let page = try self.zone(zone).changesWithShares(
            since: token, desiredKeys: nil, recordTypes: nil, limit: pageSize)
        return RecordPage(
            records: page.changes.records, deletedIDs: page.changes.deletions.map(\.id), token: page.token,
            moreComing: page.moreComing,
            digest: page.changes.digest, shares: page.shares, endedShares: page.endedShares)
    }

    public func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage {
        let start = try token ?? self.zone(zone).currentToken()
        let page = try self.zone(zone).backfill(before: start, limit: pageSize)
        return RecordPage(
            records: page.records, deletedIDs: [], token: page.token, moreComing: page.moreComing, start: start)
    }

    public func send(_ batch: EditBatch) async throws -> [ModifyResult.Item] {
        var options = ModifyOptions(isAtomic: batch.isAtomic, requestID: batch.requestID)
        (options.ifUnexpired, options.creationOrder) = (batch.token, batch.creationOrder)
        do { return try await zone(batch.zoneID).modify(batch.modifications, options: options).items } catch let error
            as ZoneLogError where !error.itemErrors.isEmpty
        {
            return error.itemErrors.map { .failed($0) }
        }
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

    public func download(
        _ asset: Asset, from zone: ZoneID, startingAt offset: Int, receive: @Sendable (Data) async throws -> Void
    ) async throws {
        for try await chunk in self.zone(zone).bytes(of: asset).limited(to: min(offset, asset.size)..<asset.size) {
            try await receive(chunk)
        }
    }

    public func records(matching query: Query, in zone: ZoneID, limit: Int?, cursor: QueryCursor?) async throws
        -> QueryResults<Record>
    {
        try self.zone(zone).records(matching: query, limit: limit, cursor: cursor).results
    }

    public func records(for ids: [Record.ID], in zone: ZoneID) async throws -> [Record] {
        try self.zone(zone).records(for: ids).records
    }

    public func perform(_ request: ShareRequest) async throws -> Share? {
        switch request {
        case .create(let id, let root): return try await zone(id).share(ofRoot: root)
        case .invite(let user, let share, let permission):
            return try await zone(share.zoneID).invite(user, to: share, permission: permission)
        case .remove(let user, let share): return try await zone(share.zoneID).remove(user, from: share)
        case .setLinkPermission(let permission, let share):
            return try await zone(share.zoneID).setLinkPermission(permission, of: share)
        case .accept(let link): return try await database(.shared).acceptShare(link: link)
        case .stop(let share):
            do { try await zone(share.zoneID).stopSharing(share) } catch ZoneLogError.Code.unknownItem {}
        case .leave(let share):
            do { try await database(.shared).leaveShare(link: share.link) } catch ZoneLogError.Code.unknownItem {}
        }
        return nil
    }

    private func database(_ scope: Database.Scope) -> Database {
        guard scope != .public else { return store.publicDatabase(for: user, device: device) }
        return scope == .shared
            ? store.sharedDatabase(for: user, device: device) : store.privateDatabase(for: user, device: device)
    }

    private func zone(_ id: ZoneID) -> Zone {
        database(scope(of: id)).zone(id)
    }
}
