import Dispatch
import ZoneLogBytes
import ZoneLogStorage

/// Wakes the tasks that wait for a commit. It passes on no data: a woken task reads the log.
final class Watchers: Sendable {
    /// The key of a zone, or the prefix of a database.
    typealias Topic = ByteString

    /// Woken by every commit.
    static let everything: Topic = []

    struct Subscription {
        fileprivate let topic: Topic
        fileprivate let number: Int
        /// Yields nothing, and ends at the wake-up.
        fileprivate let stream: AsyncStream<Never>

        /// Returns after a commit that may concern the topic, when the store closes, or when the task is cancelled.
        func wait() async {
            var iterator = stream.makeAsyncIterator()
            _ = await iterator.next()
        }
    }

    private struct State {
        var waiting: [Topic: [Int: AsyncStream<Never>.Continuation]] = [:]
        var subscriptionCount: Int = 0
        /// Every transaction up to this one has had its wake-ups.
        var lastTransaction: Int
        var isPolling: Bool = false
    }

    private let environment: Environment
    private let state: Locked<State>
    /// Wake-ups run here, so that their number does not slow the writer.
    private let queue: DispatchQueue = DispatchQueue(label: "ZoneLog watchers")

    private static let pollInterval: DispatchTimeInterval = .milliseconds(200)

    init(environment: Environment) {
        self.environment = environment
        state = Locked(State(lastTransaction: (try? environment.lastTransactionNumber()) ?? 0))
    }

    func subscribe(to topic: Topic) -> Subscription {
        let (stream, continuation) = AsyncStream<Never>.makeStream()
        return state.withLock { state in
            state.subscriptionCount += 1
            state.waiting[topic, default: [:]][state.subscriptionCount] = continuation
            if !state.isPolling { schedulePoll() }
            state.isPolling = true
            return Subscription(topic: topic, number: state.subscriptionCount, stream: stream)
        }
    }

    func cancel(_ subscription: Subscription) {
        state.withLock { state in
            state.waiting[subscription.topic]?[subscription.number] = nil
            if state.waiting[subscription.topic]?.isEmpty == true { state.waiting[subscription.topic] = nil }
        }
    }

    /// Called by the writer, once its transaction is on disk.
    func noteCommit(_ transaction: Int, to zones: [ZoneAddress]) {
        let isWatched = state.withLock { state in
            if transaction == state.lastTransaction + 1 { state.lastTransaction = transaction }
            return !state.waiting.isEmpty
        }
        guard isWatched else { return }
        queue.async { [self] in wake(zones.flatMap { [$0.key, $0.database.prefix] } + [Self.everything]) }
    }

    func wakeAll() {
        wake(state.withLock { Array($0.waiting.keys) })
    }

    private func wake(_ topics: [Topic]) {
        let woken = state.withLock { state in topics.compactMap { state.waiting.removeValue(forKey: $0) } }
        for continuation in woken.lazy.flatMap(\.values) { continuation.finish() }
    }

    private func schedulePoll() {
        queue.asyncAfter(deadline: .now() + Self.pollInterval) { [weak self] in self?.poll() }
    }

    /// Another process's commit shows as a transaction that the writer did not report. It could concern anyone.
    private func poll() {
        let latest = try? environment.lastTransactionNumber()
        let hasMissedCommits = state.withLock { state in
            state.isPolling = !state.waiting.isEmpty
            if state.isPolling { schedulePoll() }
            guard let latest else { return true }
            defer { state.lastTransaction = max(state.lastTransaction, latest) }
            return latest > state.lastTransaction
        }
        if hasMissedCommits { wakeAll() }
    }
}
