import Foundation
import ZoneLog
import ZoneLogWire

extension Call {
    private typealias Entry = (id: String, outcome: Result<Subscription?, ZoneLogError>)

    func listSubscriptions() throws -> WebResponse {
        Self.report(try database.subscriptions().map { ($0.id, .success($0)) })
    }

    func lookUpSubscriptions() throws -> WebResponse {
        let all = Dictionary(try database.subscriptions().map { (Record.ID($0.id), $0) }) { first, _ in first }
        return Self.report(
            try items("subscriptions").map { item in
                let id = Record.ID(try item.requiredString("subscriptionID"))
                return (
                    id.name,
                    all[id].map { .success($0) }
                        ?? .failure(ZoneLogError(.unknownItem, "You have no subscription \(id)."))
                )
            })
    }

    func modifySubscriptions() async throws -> WebResponse {
        let operations = try items("operations").map { operation -> (String, Subscription?) in
            let object = try operation.object("subscription")
            switch try operation.requiredString("operationType") {
            case "delete":
                return (try object.requiredString("subscriptionID"), nil)
            case "create", "update":
                let subscription = try subscription(from: object)
                return (subscription.id, subscription)
            case let type:
                throw operation.error(at: "operationType", "is \(Names.quoted(type)). Use create, update or delete.")
            }
        }
        var entries: [Entry] = []
        for (id, subscription) in operations {
            let outcome = try await Result.awaitedItem {
                if let subscription {
                    try await database.save(subscription)
                } else {
                    try await database.deleteSubscription(withID: id)
                }
                return subscription
            }
            entries.append((id, outcome))
        }
        return Self.report(entries)
    }

    private static let reasons: [(name: String, reason: Subscription.Reason)] = [
        ("create", .created), ("update", .updated), ("delete", .deleted),
    ]

    private func subscription(from object: JSONObject) throws -> Subscription {
        let id = try object.string("subscriptionID") ?? UUID().uuidString
        let zone = try zone(of: object)
        let zoneID = try object.has("zoneID") && object.flag("zoneWide") != true ? zone.id : nil
        var subscription: Subscription
        switch try object.requiredString("subscriptionType") {
        case "database":
            subscription = .database(id: id)
        case "zone":
            subscription = try object.flag("zoneWide") == true ? .database(id: id) : .zone(id: id, zone.id)
        case "query":
            let query = try object.object("query")
            let reasons = try (object.strings("firesOn") ?? Self.reasons.map(\.name)).map { name in
                guard let known = Self.reasons.first(where: { $0.name == name }) else {
                    throw object.error(at: "firesOn", "has \(Names.quoted(name)). Use create, update or delete.")
                }
                return known.reason
            }
            subscription = .query(
                id: id, try query.asQuery(in: fieldContext(in: zone) { try query.string("recordType") }), in: zoneID,
                firesOn: Subscription.Reason(reasons), firesOnce: try object.flag("firesOnce") ?? false)
        case let type:
            throw object.error(at: "subscriptionType", "is \(Names.quoted(type)). Use query, zone or database.")
        }
        subscription.notificationInfo = try object["notificationInfo"].map { try NotificationInfo($0.object()).json }
        return subscription
    }

    private static func report(_ entries: [Entry]) -> WebResponse {
        WebResponse.json { json in
            json.objects("subscriptions", entries) { json, entry in
                json.member("subscriptionID", entry.id)
                switch entry.outcome {
                case .failure(let error): json.members(of: error)
                case .success(nil): json.member("deleted", true)
                case .success(let subscription?): write(subscription, to: &json)
                }
            }
        }
    }

    private static func write(_ subscription: Subscription, to json: inout JSONWriter) {
        json.member(
            "subscriptionType", subscription.query != nil ? "query" : subscription.zoneID != nil ? "zone" : "database")
        if let zone = subscription.zoneID { json.zoneIDMember(zone) }
        if let info = NotificationInfo(of: subscription)?.json {
            json.key("notificationInfo")
            json.literal(info)
        }
        guard let query = subscription.query else { return }
        json.member("zoneWide", subscription.zoneID == nil)
        json.object("query") { $0.members(of: query) }
        json.array("firesOn", reasons.filter { subscription.firesOn.contains($0.reason) }) { $0.string($1.name) }
        json.member("firesOnce", subscription.firesOnce)
    }
}
