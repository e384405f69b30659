import Foundation
import ZoneLog
import ZoneLogWire

/// What a subscription's notifications are to show.
struct NotificationInfo {
    private static let textKeys: [String] = [
        "alertBody", "alertLocalizationKey", "alertActionLocalizationKey", "alertLaunchImage", "soundName", "category",
    ]

    private var texts: [String: String] = [:]
    private var lists: [String: [String]] = [:]
    private var flags: [String: Bool] = [:]

    var additionalFields: [String]? { lists["additionalFields"] }

    init(_ object: JSONObject) throws {
        for key in Self.textKeys { texts[key] = try object.string(key) }
        for key in ["alertLocalizationArgs", "additionalFields"] { lists[key] = try object.strings(key) }
        for key in ["shouldBadge", "shouldSendContentAvailable"] { flags[key] = try object.flag(key) }
    }

    init?(of subscription: Subscription) {
        guard let text = subscription.notificationInfo else { return nil }
        try? self.init(JSONObject(parsing: Data(text.utf8)))
    }

    var json: String {
        JSONWriter.text { json in
            for key in Self.textKeys { json.member(key, texts[key]) }
            for key in flags.keys.sorted() { json.member(key, flags[key] == true) }
            for key in lists.keys.sorted() {
                json.array(key, lists[key] ?? []) { $0.string($1) }
            }
        }
    }

    /// - Parameter record: Its fields fill the localised text's arguments.
    func writeAlert(about record: Record?, to json: inout JSONWriter) {
        json.member("sound", texts["soundName"])
        json.member("category", texts["category"])
        if flags["shouldBadge"] == true { json.member("badge", 1) }
        if flags["shouldSendContentAvailable"] == true { json.member("content-available", 1) }
        guard texts["alertBody"] ?? texts["alertLocalizationKey"] != nil else { return }
        json.object("alert") { json in
            json.member("body", texts["alertBody"])
            json.member("loc-key", texts["alertLocalizationKey"])
            json.member("action-loc-key", texts["alertActionLocalizationKey"])
            json.member("launch-image", texts["alertLaunchImage"])
            guard let keys = lists["alertLocalizationArgs"] else { return }
            json.array("loc-args", keys.prefix(16)) { $0.string(record?[$1].map { $0.string ?? $0.description } ?? "") }
        }
    }
}
