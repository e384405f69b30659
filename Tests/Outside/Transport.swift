import Foundation
import ZoneLogReplica

/// Takes every message apart and builds it again, as a transport over another protocol has to, with only the public API.
struct Relay: ReplicaTransport {
    let far: StoreTransport
    var user: String { far.user }

    func changes(in scope: Database.Scope, since token: ChangeToken?, waits: Bool) async throws -> DatabaseChangePage {
        let page = try await far.changes(in: scope, since: token.map(coded), waits: waits)
        let changes = page.changes.map {
            ZoneChange(zoneID: ZoneID(name: $0.zoneID.name, owner: $0.zoneID.owner), kind: $0.kind)
        }
        return DatabaseChangePage(changes: changes, token: try coded(page.token), moreComing: page.moreComing)
    }

    func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage {
        try await copy(far.changes(in: zone, since: token))
    }

    func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage {
        try await copy(far.backfill(zone, before: token))
    }

    func send(_ batch: EditBatch) async throws -> [ModifyResult.Item] {
        let modifications = batch.modifications.map { item -> Modification in
            guard let record = item.record, let policy = item.savePolicy else {
                return .delete(item.id, ifChangeTagIs: item.changeTag)
            }
            var edits = Record(type: record.type, name: record.id.name, changeTag: item.changeTag)
            for key in record.changedKeys { edits[key] = record[key] }
            if record.isParentChanged { edits.parent = record.parent }
            return .save(
                edits, savePolicy: policy, applying: item.operations.map { FieldOperation($0.kind, $0.key, $0.operand) }
            )
        }
        let carried = EditBatch(
            zoneID: batch.zoneID, modifications: modifications, requestID: batch.requestID, token: batch.token,
            isAtomic: batch.isAtomic,
            creationOrder: try coded(batch.creationOrder))
        return try await far.send(carried).map { item in
            switch item {
            case .saved(let record): .saved(try copy(record))
            case .deleted(let id): .deleted(id)
            case .failed(let error):
                .failed(
                    ZoneLogError(
                        code: ZoneLogError.Code(error.code.description), message: error.message,
                        recordID: error.recordID,
                        serverRecord: try error.serverRecord.map(copy), expiry: error.expiry, rule: error.rule))
            }
        }
    }

    func createZone(named name: String) async throws { try await far.createZone(named: name) }
    func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws {
        try await far.deleteZone(named: name, ifSameAs: token)
    }
    func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws {
        try await far.download(asset, from: zone, to: file)
    }

    func upload(_ file: URL, to zone: ZoneID) async throws -> Asset {
        let asset = try await far.upload(file, to: zone)
        return Asset(id: asset.id, size: asset.size, checksum: asset.checksum)
    }

    private func coded<Value: Codable>(_ value: Value) throws -> Value {
        try JSONDecoder().decode(Value.self, from: JSONEncoder().encode(value))
    }

    private func copy(_ record: Record) throws -> Record {
        let stamps = try [record.created, record.modified].compactMap(\.self).map {
            try Stamp(time: $0.time, user: $0.user, device: $0.device)
        }
        return try Record(
            type: record.type, name: record.id.name, parent: record.parent, changeTag: record.changeTag ?? "",
            fields: record.fields, created: stamps[0],
            modified: stamps[1])
    }

    private func copy(_ page: RecordPage) throws -> RecordPage {
        let shares = page.shares.map { share in
            Share(
                zoneID: share.zoneID, root: share.root, link: share.link, linkPermission: share.linkPermission,
                participants: share.participants.map {
                    Share.Participant(
                        user: $0.user, permission: $0.permission, hasAccepted: $0.hasAccepted, isInvited: $0.isInvited)
                },
                recordID: share.recordID)
        }
        return RecordPage(
            records: try page.records.map(copy), deletedIDs: page.deletedIDs, token: page.token,
            moreComing: page.moreComing,
            digest: page.digest.flatMap { ZoneDigest(description: $0.description) }, start: page.start, shares: shares,
            endedShares: page.endedShares)
    }
}

let folder = URL.temporaryDirectory.appending(path: UUID().uuidString)
let store = try Store(at: folder.appending(path: "server"))
let (server, file) = (store.privateDatabase(for: "ann").defaultZone, folder.appending(path: "file"))
let phone = try Replica(at: folder.appending(path: "phone"), transport: Relay(far: StoreTransport(store, user: "ann")))
try Data("bytes".utf8).write(to: file)
var record = Record(type: "Note", name: "a")
record["file"] = .asset(Asset(fileURL: file))
record = try await server.save(record)
try await phone.sync()
try await phone.defaultZone.transaction { edits in
    edits.save(Record(type: "Note", name: "b", parent: "a"))
    edits.increment("children", of: "a")
}
try await phone.sync()
let bytes = try await Data(contentsOf: phone.defaultZone.file(for: record["file"]?.asset ?? Asset(fileURL: file)))
guard try phone.defaultZone.records() == server.records(for: ["a", "b"]).records,
    try server.record(for: "a")["children"] == 1, bytes == Data("bytes".utf8)
else { fatalError("The device and the server differ.") }
try FileManager.default.removeItem(at: folder)
