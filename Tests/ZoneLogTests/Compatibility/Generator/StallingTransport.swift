import Foundation
import ZoneLogReplica

/// Stops each of the zones that it names at the state that the zone is named for, and lets the others sync.
struct StallingTransport: ReplicaTransport {
    let base: StoreTransport

    /// Unlike a network failure, it holds up no other zone.
    private static let stall = ZoneLogError(code: .serviceUnavailable, message: "Stalled.")

    var user: String { base.user }

    func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage {
        let page = try await base.changes(in: zone, since: token)
        if ["Acknowledged", "Resyncing"].contains(zone.name) && !page.records.isEmpty { throw Self.stall }
        return page
    }

    func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage {
        if zone.name == "HeardOf" { throw Self.stall }
        return try await base.backfill(zone, before: token)
    }

    func send(_ batch: EditBatch) async throws -> [ModifyResult.Item] {
        let items = try await base.send(batch)
        if batch.zoneID.name == "InFlight" { throw Self.stall }
        return items
    }

    func changes(in scope: Database.Scope, since token: ChangeToken?, waits: Bool) async throws -> DatabaseChangePage {
        try await base.changes(in: scope, since: token, waits: waits)
    }

    func createZone(named name: String) async throws {
        try await base.createZone(named: name)
    }

    func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws {
        try await base.deleteZone(named: name, ifSameAs: token)
    }

    func upload(_ file: URL, to zone: ZoneID) async throws -> Asset {
        try await base.upload(file, to: zone)
    }

    func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws {
        try await base.download(asset, from: zone, to: file)
    }
}
