import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogWire

/// One POST to a webhook.
struct WebhookMessage {
    let id: String
    let body: Data

    /// What Standard Webhooks advises, and so what every receiver takes.
    private static var maximumBytes: Int { 20_000 }

    /// Takes as many notifications as fit.
    /// - Parameter end: The token of their batch.
    init(taking notifications: inout ArraySlice<ChangeNotification>, upTo end: ChangeToken) throws {
        let (opening, closing) = (#"{"notifications":["#, "]}")
        var (items, size): ([String], Int) = ([], opening.utf8.count + closing.utf8.count)
        while let item = notifications.first.map(Self.json), items.isEmpty || size + item.utf8.count < Self.maximumBytes
        {
            items.append(item)
            size += item.utf8.count + 1
            notifications.removeFirst()
        }
        body = Data((opening + items.joined(separator: ",") + closing).utf8)
        // A receiver drops an ID that it has seen, so one comes again only for the same news.
        id = "msg_" + (try Cryptography.sha256(Data(end.description.utf8) + body)).prefix(16).hexadecimal
    }

    private static func json(_ notification: ChangeNotification) -> String {
        JSONWriter.text { json in
            json.member("user", notification.user)
            json.member("database", notification.scope.description)
            json.member("subscriptionID", notification.subscriptionID)
            json.zoneIDMember(notification.zoneID)
            json.member("recordName", notification.recordID?.name)
            json.member(
                "reason",
                notification.reason.map { $0 == .created ? "created" : $0 == .updated ? "updated" : "deleted" })
            json.member("skippedDevice", notification.skippedDevice)
        }
    }
}
