import ZoneLogCommit

/// Word for one user that something they subscribed to has changed. It is a hint to fetch, and holds no fields.
public struct ChangeNotification: Hashable, Sendable {
    /// The subscriber, who need not be the one who made the change.
    public let user: String
    /// Which of the user's databases has the subscription.
    public let scope: Database.Scope
    /// Unique only within that user's database.
    public let subscriptionID: String
    /// The zone to fetch. It may have been deleted.
    public let zoneID: ZoneID
    /// For a query subscription, the record and what happened to it.
    public let recordID: Record.ID?
    /// Exactly one reason for a query subscription, and nil for the other kinds.
    public let reason: Subscription.Reason?
    /// The user's own device that made the change. Do not send it there.
    public let skippedDevice: String?

    /// Names are equal only when their bytes are, and one user's notification must not be merged with another's.
    public static func == (left: ChangeNotification, right: ChangeNotification) -> Bool {
        left.user.hasSameBytes(as: right.user) && left.subscriptionID.hasSameBytes(as: right.subscriptionID)
            && (left.skippedDevice ?? "").hasSameBytes(as: right.skippedDevice ?? "")
            && (left.scope, left.zoneID, left.recordID, left.reason) == (
                right.scope, right.zoneID, right.recordID, right.reason
            )
    }
}

/// The notifications for a run of commits. Equal ones have been merged.
public struct NotificationBatch: Sendable {
    /// Never empty. It has up to about 1,000.
    public let notifications: [ChangeNotification]
    /// Store it once these are sent, and a restarted host can take up from there.
    public let token: ChangeToken
}

/// Notifications as commits happen, in this process or another. It ends only by throwing, as when its task is cancelled.
///
/// It is a place in the log, and works the notifications out as they are asked for. So a slow consumer holds up no writer
/// and builds up no queue, and subscriptions cost a write nothing.
public struct Notifications: AsyncSequence, Sendable {
    /// Where the stream starts. Store it at once, so that a host that restarts before the first batch misses nothing.
    public let startToken: ChangeToken
    let engine: Engine
    /// Set for one user's and device's.
    fileprivate let listener: Author?

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(source: self, place: NotificationScan.Place(startToken))
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let source: Notifications
        fileprivate var place: NotificationScan.Place

        public mutating func next() async throws -> NotificationBatch? {
            while true {
                let (notifications, token) = try await advance()
                if !notifications.isEmpty { return NotificationBatch(notifications: notifications, token: token) }
                await Task.yield()
            }
        }

        /// As `next`, but it also returns after commits that nobody has to hear of.
        package mutating func advance() async throws -> (notifications: [ChangeNotification], token: ChangeToken) {
            let engine = source.engine
            while true {
                // Subscribing before the read means that a commit between the read and the wait is not missed.
                let wakeUp = engine.watchers.subscribe(to: [Watchers.everything])
                defer { wakeUp.cancel() }
                var scan = NotificationScan(from: place, for: source.listener)
                let notifications = try await engine.run(&scan)
                let hasMoved = scan.place != place
                place = scan.place
                if hasMoved || !notifications.isEmpty { return (notifications, place.token) }
                await wakeUp.alarm.wait()
            }
        }
    }
}

extension Store {
    /// Every user's notifications, for the host to forward to its push service.
    /// - Parameter token: A batch's, to take up after it, or a stream's `startToken`. If nil, from now.
    public func notifications(since token: ChangeToken? = nil) throws -> Notifications {
        try engine.notifications(since: token, for: nil)
    }

    /// One user's notifications in all their databases, without those for changes that this device made.
    public func notifications(for user: String, device: String? = nil, since token: ChangeToken? = nil) throws
        -> Notifications
    {
        let listener = Author(user: user, device: device)
        try listener.validate()
        return try engine.notifications(since: token, for: listener)
    }
}

extension Engine {
    func run(_ scan: inout NotificationScan) async throws -> [ChangeNotification] {
        try state.read(advancing: &scan) { try $0.run(in: $1, schema: $1.schema()) }
        return try await scan.notifications + spend(scan.firstFirings)
    }

    /// Logs where each subscription that fires once did, so that every consumer agrees on it.
    private func spend(_ firings: [NotificationScan.Firing]) async throws -> [ChangeNotification] {
        guard !firings.isEmpty else { return [] }
        return try await write { context in
            var (commits, fired): ([PlannedCommit], [ChangeNotification]) = ([], [])
            for firing in firings {
                guard var stored = try context.tables.subscriptions.subscription(at: firing.stored.key) else {
                    continue
                }
                if stored.status == .active && stored.position == firing.stored.position {
                    (stored.status, stored.position, stored.sequence) = (.spent, firing.position, firing.sequence)
                    commits.append(try context.plan(stored, by: .operator))
                }
                if stored.status == .spent
                    && (stored.position, stored.sequence) == (firing.position, firing.sequence)
                {
                    fired += firing.notification.map { [$0] } ?? []
                }
            }
            return Decision(commits: commits, output: fired)
        }
    }

    fileprivate func notifications(since token: ChangeToken?, for listener: Author?) throws -> Notifications {
        try read { tables in
            guard var token else {
                let head = try tables.journal.end().position
                let now = NotificationScan.Place(
                    position: head, commitID: try tables.journal.entry(at: head)?.commitID ?? 0)
                return Notifications(startToken: now.token, engine: self, listener: listener)
            }
            guard token.isOfNotifications else {
                throw ZoneLogError(
                    .invalidArguments, "This token is not from a batch of notifications. Pass one of those, or none.")
            }
            guard try tables.journal.mayHave(commit: token.commitID, at: token.head) else {
                throw ZoneLogError.expired(.restored)
            }
            if try tables.journal.entry(at: token.head) == nil { token.nextSequence = 0 }
            return Notifications(startToken: token, engine: self, listener: listener)
        }
    }
}
