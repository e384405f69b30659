import ZoneLog
import ZoneLogBytes

/// Whom a push token was given to.
struct PushClient: Sendable {
    let caller: Caller
    let container: String
}

/// Keeps each push token's notifications until its client polls.
protocol PushQueues: Sendable {
    /// - Returns: Its token. It hears of commits from now on.
    func add(_ client: PushClient) throws -> String
    /// It never blocks, and so may not know that the token has expired.
    subscript(token: String) -> PushClient? { get }
    func isAlive(_ token: String) throws -> Bool
    /// A newer poll ends an older one, whose client has probably gone.
    func next(for token: String, until deadline: ContinuousClock.Instant, with waits: Waits) async throws
        -> ChangeNotification?
    func stop()
}

extension PushQueues {
    static var maximumQueue: Int { 1_000 }
    static var maximumPerUser: Int { 100 }
}

/// Queues in one process's memory. One reader of the log fills them all.
final class PushTokens: PushQueues {
    private struct Device {
        let client: PushClient
        fileprivate var queue: Queue = Queue()
        fileprivate var lastPoll: ContinuousClock.Instant = .now
        /// Tells the latest poll from those before it.
        fileprivate var pollCount: Int = 0
        fileprivate var alarm: Alarm?

        fileprivate mutating func receive(_ notifications: [ChangeNotification]) {
            for notification in notifications
            where notification.skippedDevice.flatMap({ client.caller.device?.hasSameBytes(as: $0) }) != true {
                queue.append(notification)
            }
            if !queue.isEmpty { alarm?.ring() }
        }
    }

    /// The latest notifications in order, each once.
    fileprivate struct Queue {
        private var order: ArraySlice<ChangeNotification> = []
        private var members: Set<ChangeNotification> = []

        var isEmpty: Bool { order.isEmpty }

        mutating func append(_ notification: ChangeNotification) {
            guard members.insert(notification).inserted else { return }
            order.append(notification)
            if order.count > maximumQueue { _ = popFirst() }
        }

        mutating func popFirst() -> ChangeNotification? {
            defer { if order.isEmpty { self = Queue() } }
            return order.popFirst().flatMap { members.remove($0) }
        }
    }

    private struct State {
        var devices: [String: Device] = [:]
        var tokensByUser: [UserName: [String]] = [:]
        var reader: Task<Void, Never>?
        var lastSweep: ContinuousClock.Instant = .now
    }

    private static var idleLifetime: Duration { .seconds(3_600) }

    private let store: Store
    private let reportError: @Sendable (any Error) -> Void
    private let state: Locked<State> = Locked(State())

    init(store: Store, reportError: @escaping @Sendable (any Error) -> Void) {
        self.store = store
        self.reportError = reportError
    }

    func add(_ client: PushClient) throws -> String {
        let (user, token) = (UserName(try client.caller.requireUser()), Tickets.secret() + Tickets.secret())
        try state.withLock { state in
            if state.reader == nil {
                let notifications = try store.notifications()
                state.reader = Task(executorPreference: store.lanes["notifications"]) { await self.read(notifications) }
            }
            Self.dropIdle(from: &state)
            var tokens = state.tokensByUser[user] ?? []
            if tokens.count >= Self.maximumPerUser { state.devices[tokens.removeFirst()] = nil }
            state.tokensByUser[user] = tokens + [token]
            state.devices[token] = Device(client: client)
        }
        return token
    }

    subscript(token: String) -> PushClient? { state.withLock { $0.devices[token]?.client } }

    func isAlive(_ token: String) -> Bool { self[token] != nil }

    func next(for token: String, until deadline: ContinuousClock.Instant, with waits: Waits) async
        -> ChangeNotification?
    {
        let alarm = Alarm()
        let (number, isEmpty) = state.withLock { state in
            state.devices[token]?.alarm?.ring()
            state.devices[token]?.alarm = alarm
            state.devices[token]?.lastPoll = .now
            state.devices[token]?.pollCount += 1
            return (state.devices[token]?.pollCount, state.devices[token]?.queue.isEmpty == true)
        }
        if isEmpty { _ = await waits.wait(for: alarm, until: deadline) }
        return state.withLock { state in
            guard state.devices[token]?.pollCount == number, state.devices[token]?.queue.isEmpty == false,
                !Task.isCancelled
            else { return nil }
            return state.devices[token]?.queue.popFirst()
        }
    }

    func stop() {
        state.withLock { $0.reader }?.cancel()
    }

    /// If reading fails, every token is forgotten, so that no client waits in vain.
    private func read(_ notifications: Notifications) async {
        do {
            try await notifications.relay { [self] batch in
                for (user, theirs) in Dictionary(grouping: batch, by: { UserName($0.user) }) {
                    // The lock is held for one token at a time, since every poll needs it.
                    for token in state.withLock({ $0.tokensByUser[user] }) ?? [] {
                        state.withLock { $0.devices[token]?.receive(theirs) }
                    }
                }
            }
        } catch {
            if !(error is CancellationError) && (error as? ZoneLogError)?.code != .storeClosed { reportError(error) }
        }
        state.withLock { $0 = State() }
    }

    private static func dropIdle(from state: inout State) {
        guard .now - state.lastSweep > idleLifetime / 10 else { return }
        let kept = state.devices.filter { .now - $0.value.lastPoll < idleLifetime }
        (state.devices, state.lastSweep) = (kept, .now)
        state.tokensByUser = state.tokensByUser.mapValues { $0.filter { kept[$0] != nil } }.filter { !$0.value.isEmpty }
    }
}
