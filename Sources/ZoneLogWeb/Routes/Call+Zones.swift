import ZoneLog
import ZoneLogWire

private struct ZoneSummary {
    let token: ChangeToken
    let recordCount: Int

    init(of zone: Zone) throws {
        token = try zone.currentToken()
        recordCount = try zone.recordCount()
    }
}

extension Call {
    /// A zone that the request has deleted has no summary.
    private typealias ZoneEntry = (id: ZoneID, outcome: Result<ZoneSummary?, ZoneLogError>)

    func listZones() throws -> WebResponse {
        // One may be deleted between the listing and its reading.
        report(try database.zones().map(entry).filter { (try? $0.outcome.get()) != nil })
    }

    func lookUpZones() throws -> WebResponse {
        report(try items("zones").map { try $0.has("zoneID") ? zone(of: $0) : zone(withID: $0) }.map(entry))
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
        var entries: [ZoneEntry] = []
        for (type, zone, token) in operations {
            let outcome = try await Result<ZoneSummary?, ZoneLogError>.awaitedItem {
                guard database.scope == .shared || zone.id == database.zone(named: zone.id.name).id else {
                    throw ZoneLogError(.permissionFailure, "The zone \(zone.id) is not yours. Leave out its owner.")
                }
                switch type {
                case "create": try await database.createZone(named: zone.id.name)
                case "delete": try await database.deleteZone(named: zone.id.name, ifSameAs: token)
                default: try await database.purgeZone(named: zone.id.name)
                }
                return type == "create" ? try ZoneSummary(of: zone) : nil
            }
            entries.append((zone.id, outcome))
        }
        return report(entries)
    }

    private func entry(for zone: Zone) throws -> ZoneEntry {
        (zone.id, try .item { try ZoneSummary(of: zone) })
    }

    private func report(_ entries: [ZoneEntry]) -> WebResponse {
        WebResponse.json { json in
            json.objects("zones", entries) { json, entry in
                json.zoneIDMember(entry.id)
                switch entry.outcome {
                case .failure(let error):
                    json.members(of: error)
                case .success(nil):
                    json.member("deleted", true)
                case .success(let summary?):
                    json.member("syncToken", summary.token.description)
                    json.member("atomic", true)
                    // It would count what the public database's grants hide.
                    if entry.id.owner != nil || caller.kind == .admin {
                        json.member("recordCount", summary.recordCount)
                    }
                }
            }
        }
    }
}
