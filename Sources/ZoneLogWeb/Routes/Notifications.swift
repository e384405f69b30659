import Foundation
import ZoneLog
import ZoneLogWire

extension Call {
    /// Registering a token that this server does not know, as after a restart, gets a new one.
    func pushToken(isNew: Bool) throws -> WebResponse {
        let environment = try body.string("apnsEnvironment")
        let known =
            try isNew
            ? nil
            : body.string("apnsToken").flatMap {
                try handler.pushTokens[$0]?.caller == caller && handler.pushTokens.isAlive($0) ? $0 : nil
            }
        let token = try known ?? handler.pushTokens.add(PushClient(caller: caller, container: context.container))
        return WebResponse.json { json in
            json.member("apnsEnvironment", environment ?? "development")
            json.member("apnsToken", token)
            json.member("webcourierURL", "\(baseURL)/notifications/\(token)")
        }
    }
}

extension WebHandler {
    /// A poll that times out gets `null`, which clients drop.
    func notifications(of token: String, wait: Double?) throws -> Endpoint {
        guard let device = pushTokens[token] else { throw ZoneLogError.unknownPushToken }
        return Endpoint("notifications", user: device.caller.user) { [self] _ in
            try await requireSession(of: device.caller)
            let seconds = wait.flatMap { (0...Waits.maximumSeconds).contains($0) ? $0 : nil } ?? 50
            let notification = try await pushTokens.next(
                for: token, until: deadline(after: seconds, for: device.caller), with: waits)
            try await requireSession(of: device.caller)
            var json = JSONWriter()
            if let notification {
                json.object { write(notification, for: device, to: &$0) }
            } else {
                json.literal("null")
            }
            return WebResponse(json: json)
        }
    }

    private func write(_ notification: ChangeNotification, for device: PushClient, to json: inout JSONWriter) {
        let database = try? device.caller.database(notification.scope, in: store)
        let subscription = try? database?.latestSubscription(withID: notification.subscriptionID)
        let info = subscription.flatMap(NotificationInfo.init(of:))
        let record =
            info == nil
            ? nil : notification.recordID.flatMap { try? database?.zone(notification.zoneID).record(for: $0) }
        json.object("aps") { json in
            if let info { info.writeAlert(about: record, to: &json) } else { json.member("content-available", 1) }
        }
        json.object("ck") { json in
            json.member("cid", device.container)
            json.member("nid", UUID().uuidString)
            json.object(notification.recordID != nil ? "qry" : subscription?.zoneID != nil ? "fet" : "met") { json in
                json.member("sid", notification.subscriptionID)
                json.member("zid", notification.zoneID.name)
                json.member("zoid", notification.zoneID.wireOwner)
                json.member("dbs", notification.scope == .private ? 1 : notification.scope == .public ? 2 : 3)
                json.member("rid", notification.recordID?.name)
                if let reason = notification.reason {
                    json.member("fo", reason == .created ? 1 : reason == .updated ? 2 : 3)
                }
                guard let record, let keys = info?.additionalFields else { return }
                json.object("af") { json in
                    for case (let key, let value?) in Set(keys).sorted().map({ ($0, record[$0]) }) {
                        json.key(key)
                        json.bare(value)
                    }
                }
            }
        }
    }
}

extension ZoneLogError {
    static var unknownPushToken: ZoneLogError {
        ZoneLogError(.authenticationFailed, "This URL has expired, or is wrong. Create a new token.")
    }
}
