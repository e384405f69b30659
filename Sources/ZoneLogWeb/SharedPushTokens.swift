import Foundation
import ZoneLog
import ZoneLogBytes

/// Push tokens that any node of a cluster can answer for. Each has a note with its `NotificationBacklog`, which a poll takes,
/// brings up to date and puts back.
///
/// One reader of the log tells waiting polls when to look, and how much they can pass over.
final class SharedPushTokens: PushQueues {
    private struct Poll {
        let alarm: Alarm
        /// Set when it is rung, to a place before which there was nothing for its user.
        var quietUntil: ChangeToken??
    }

    private struct State {
        var polls: [UserName: [UUID: Poll]] = [:]
        var reader: (task: Task<Void, Never>, progress: RelayProgress)?
    }

    private let store: Store
    private let notes: any SharedNotes
    private let reportError: @Sendable (any Error) -> Void
    private let state: Locked<State> = Locked(State())

    /// No ticket starts with it.
    private static var kind: UInt8 { 255 }

    init(store: Store, notes: any SharedNotes, reportError: @escaping @Sendable (any Error) -> Void) {
        (self.store, self.notes, self.reportError) = (store, notes, reportError)
    }

    func add(_ client: PushClient) throws -> String {
        let (user, key) = (try client.caller.requireUser(), UInt64.random(in: 0...UInt64.max))
        let backlog = NotificationBacklog(since: try store.notifications().startToken)
        try notes.add(backlog.encoded, as: key, of: user, keeping: Self.maximumPerUser)
        var contents: ByteString = [Self.kind]
        contents.fixed(key)
        contents.string(client.container)
        client.caller.encode(into: &contents)
        return notes.seal(contents)
    }

    subscript(token: String) -> PushClient? { open(token)?.client }

    func isAlive(_ token: String) throws -> Bool {
        try open(token).map { try notes.has($0.key) } ?? false
    }

    func next(for token: String, until deadline: ContinuousClock.Instant, with waits: Waits) async throws
        -> ChangeNotification?
    {
        guard let (key, client) = open(token), let (note, hold) = try notes.take(key) else {
            throw ZoneLogError.unknownPushToken
        }
        var backlog = try NotificationBacklog(decoding: note)
        let user = try client.caller.requireUser()
        while true {
            let (id, alarm, progress) = try enlist(UserName(user))
            defer { state.withLock { Self.dismiss(id, of: UserName(user), from: &$0) } }
            try await backlog.catchUp(for: user, device: client.caller.device, in: store, keeping: Self.maximumQueue)
            if backlog.isEmpty, await waits.wait(for: alarm, until: deadline) {
                // Read first, or the reader could ring and move on in between.
                let settled = progress.settled(for: UserName(user))
                if let quiet = state.withLock({ $0.polls[UserName(user)]?[id]?.quietUntil }) ?? settled {
                    backlog.skip(to: quiet)
                }
                if !Task.isCancelled { continue }
            }
            let notification = Task.isCancelled ? nil : backlog.popFirst()
            return try notes.put(backlog.encoded, as: key, hold: hold) ? notification : nil
        }
    }

    func stop() {
        state.withLock { $0.reader?.task }?.cancel()
    }

    private func open(_ token: String) -> (key: UInt64, client: PushClient)? {
        try? notes.unseal(token)?.withView { bytes in
            var contents = ByteReader(bytes)
            guard try contents.byte() == Self.kind else { return nil }
            let (key, container) = try (contents.fixed64(), contents.string())
            return (key, PushClient(caller: try Caller(from: &contents), container: container))
        }
    }

    /// Its alarm rings for the user's next notification.
    private func enlist(_ user: UserName) throws -> (UUID, Alarm, RelayProgress) {
        let (id, alarm, notifications) = (UUID(), Alarm(), try store.notifications())
        return state.withLock { state in
            let reader = state.reader ?? startReading(notifications)
            (state.reader, state.polls[user, default: [:]][id]) = (reader, Poll(alarm: alarm))
            return (id, alarm, reader.progress)
        }
    }

    private static func dismiss(_ id: UUID, of user: UserName, from state: inout State) {
        state.polls[user]?[id] = nil
        if state.polls[user]?.isEmpty == true { state.polls[user] = nil }
    }

    private func startReading(_ notifications: Notifications) -> (task: Task<Void, Never>, progress: RelayProgress) {
        let progress = RelayProgress()
        let task = Task(executorPreference: store.lanes["notifications"]) { [self] in
            do {
                try await notifications.relay(noting: progress) { batch in
                    for user in Set(batch.map { UserName($0.user) }) {
                        self.ring(user, quietUntil: progress.settled(for: user))
                    }
                }
            } catch {
                if !(error is CancellationError) && (error as? ZoneLogError)?.code != .storeClosed {
                    reportError(error)
                }
                try? await Task.sleep(for: .seconds(1))
            }
            // The polls start another.
            let users = state.withLock { state in
                state.reader = nil
                return Array(state.polls.keys)
            }
            for user in users { ring(user, quietUntil: nil) }
        }
        return (task, progress)
    }

    private func ring(_ user: UserName, quietUntil token: ChangeToken?) {
        state.withLock { state in
            for (id, poll) in state.polls[user] ?? [:] where poll.quietUntil == nil {
                state.polls[user]?[id]?.quietUntil = .some(token)
                poll.alarm.ring()
            }
        }
    }
}
