import Foundation
import ZoneLogCommit

/// One device's notifications that it has yet to take, and the place in the log where they end. It can move between processes.
package struct NotificationBacklog: Sendable {
    private var token: ChangeToken
    private var waiting: [ChangeNotification] = []

    package init(since token: ChangeToken) {
        self.token = token
    }

    package var isEmpty: Bool { waiting.isEmpty }

    package mutating func popFirst() -> ChangeNotification? { waiting.isEmpty ? nil : waiting.removeFirst() }

    /// For a caller who knows that there is nothing for the user before there.
    package mutating func skip(to later: ChangeToken) {
        token = max(token, later)
    }

    /// Adds those up to now, each once, and keeps the latest.
    package mutating func catchUp(for user: String, device: String?, in store: Store, keeping limit: Int) async throws {
        var (place, end) = (NotificationScan.Place(token), try store.notifications().startToken.head)
        while place.position < end || place.nextSequence > 0 {
            var scan = NotificationScan(from: place, for: Author(user: user, device: device))
            let found = try await store.engine.run(&scan)
            var known = Set(waiting)
            waiting = (waiting + found.filter { known.insert($0).inserted }).suffix(limit)
            guard exchange(&place, with: scan.place) != scan.place else { break }
            await Task.yield()
        }
        token = place.token
    }

    package var encoded: ByteString {
        var writer = ByteString()
        writer.string(token.description)
        for notification in waiting {
            let (zone, record) = (notification.zoneID, notification.recordID)
            let texts = [
                notification.user, notification.scope.description, notification.subscriptionID, zone.name, zone.owner,
                record?.name,
            ]
            for text in texts { writer.string(text) }
            writer.byte(notification.reason?.rawValue ?? 0)
            writer.string(notification.skippedDevice)
        }
        return writer
    }

    package init(decoding data: Data) throws {
        (token, waiting) = try data.withView { bytes in
            var (reader, waiting): (ByteReader, [ChangeNotification]) = (ByteReader(bytes), [])
            let token = try ChangeToken(reader.string())
            while !reader.isAtEnd {
                waiting.append(
                    try ChangeNotification(
                        user: reader.string(), scope: Database.Scope(from: &reader), subscriptionID: reader.string(),
                        zoneID: ZoneID(name: reader.string(), owner: reader.optionalString()),
                        recordID: reader.optionalString().map { Record.ID($0) },
                        reason: [reader.byte()].first { $0 != 0 }.map(Subscription.Reason.init(rawValue:)),
                        skippedDevice: reader.optionalString()))
            }
            return (token, waiting)
        }
    }
}
