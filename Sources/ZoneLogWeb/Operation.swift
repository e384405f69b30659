/// A route under `/database/1/CONTAINER/ENVIRONMENT/DATABASE/`.
package struct Operation: Sendable {
    var takesGet: Bool = false
    let run: @Sendable (Call) async throws -> WebResponse

    package static let all: [String: Operation] = [
        "records/modify": Operation { try await $0.modifyRecords() },
        "records/lookup": Operation { try $0.lookUpRecords() },
        "records/query": Operation { try $0.queryRecords() },
        "records/changes": Operation { try await $0.recordChanges() },
        "records/list": Operation { try $0.listRecords() },
        "records/resolve": Operation { try await $0.resolveShares(accepting: false) },
        "records/accept": Operation { try await $0.resolveShares(accepting: true) },
        "zones/list": Operation(takesGet: true) { try $0.listZones() },
        "zones/lookup": Operation { try $0.lookUpZones() },
        "zones/modify": Operation { try await $0.modifyZones() },
        "zones/changes": Operation { try await $0.databaseChanges(tokenKey: "metaSyncToken") },
        "changes/database": Operation { try await $0.databaseChanges(tokenKey: "syncToken") },
        "changes/zone": Operation { try await $0.zoneChanges() },
        "changes/token": Operation { try $0.token() },
        "changes/backfill": Operation { try $0.backfill() },
        "changes/history": Operation { try await $0.history() },
        "changes/activity": Operation { try $0.activity() },
        "changes/shares": Operation { try $0.shareHistory() },
        "changes/revert-preview": Operation { try $0.revertPreview() },
        "assets/upload": Operation { try $0.uploadURLs() },
        "assets/download": Operation { try await $0.downloadURLs() },
        "assets/rereference": Operation { try await $0.rereferenceAssets() },
        "subscriptions/list": Operation(takesGet: true) { try $0.listSubscriptions() },
        "subscriptions/lookup": Operation { try $0.lookUpSubscriptions() },
        "subscriptions/modify": Operation { try await $0.modifySubscriptions() },
        "tokens/create": Operation { try $0.pushToken(isNew: true) },
        "tokens/register": Operation { try $0.pushToken(isNew: false) },
        "users/caller": Operation(takesGet: true) { try $0.currentUser() },
        "users/current": Operation(takesGet: true) { try $0.currentUser() },
        "users/discover": Operation { try await $0.discoverUsers() },
        "users/lookup/id": Operation { try $0.lookUpUsersByName() },
        "users/lookup/email": Operation { try await $0.lookUpUsersByEmail() },
        "users/lookup/contacts": Operation(takesGet: true) { try $0.lookUpContacts() },
    ]
}
