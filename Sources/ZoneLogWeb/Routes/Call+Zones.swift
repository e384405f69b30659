import ZoneLog
import ZoneLogWire

extension Call {
    func listZones() async throws -> WebResponse {
        // One may be deleted between the listing and its reading.
        try await report(database.zones(), skipsFailures: true) { _ in true }
    }

    func lookUpZones() async throws -> WebResponse {
        let zones = try items("zones").map { try $0.has("zoneID") ? zone(of: $0) : zone(withID: $0) }
        return try await report(zones) { _ in true }
    }

    func modifyZones() async throws -> WebResponse {
        let operations = try items("operations").map { operation in
            let type = try operation.requiredString("operationType")
            guard ["create", "delete", "purge"].contains(type) else {
                throw operation.error(at: "operationType", "is \(Names.quoted(type)). Use create, delete or purge.")
            }
            return (
                type: type, zone: try zone(withID: operation.object("zone").object("zoneID")),
                token: try operation.token("ifSameAs")
            )
        }
        return try await report(operations.map(\.zone)) { index in
            let (type, id) = (operations[index].type, operations[index].zone.id)
            guard database.scope == .shared || id == database.zone(named: id.name).id else {
                throw ZoneLogError(.permissionFailure, "The zone \(id) is not yours. Leave out its owner.")
            }
            switch type {
            case "create": try await database.createZone(named: id.name)
            case "delete": try await database.deleteZone(named: id.name, ifSameAs: operations[index].token)
            default: try await database.purgeZone(named: id.name)
            }
            return type == "create"
        }
    }

    /// - Parameter act: Does something to the zone with this index, and returns whether it still exists.
    private func report(_ zones: [Zone], skipsFailures: Bool = false, after act: (Int) async throws -> Bool)
        async throws
        -> WebResponse
    {
        var entries: [(id: ZoneID, state: Result<(token: ChangeToken, count: Int)?, ZoneLogError>)] = []
        for (index, zone) in zones.enumerated() {
            let state = try await Result.awaitedItem {
                try await act(index) ? (token: try zone.currentToken(), count: try zone.recordCount()) : nil
            }
            if case .failure = state, skipsFailures { continue }
            entries.append((zone.id, state))
        }
        return WebResponse.json { json in
            json.objects("zones", entries) { json, entry in
                json.zoneIDMember(entry.id)
                switch entry.state {
                case .failure(let error):
                    json.members(of: error)
                case .success(nil):
                    json.member("deleted", true)
                case .success(let state?):
                    json.member("syncToken", state.token.description)
                    json.member("atomic", true)
                    // It would count what the public database's grants hide.
                    if entry.id.owner != nil || caller.kind == .admin { json.member("recordCount", state.count) }
                }
            }
        }
    }
}
