import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

/// Posts every user's notifications to one URL, in order and at least once.
///
/// It is a place in the log, so a receiver that is slow or down holds up no write and builds up no queue.
package final class Webhook: Sendable {
    package struct Settings: Sendable {
        let url: URL
        let secrets: WebhookSecrets
        let report: @Sendable (String) -> Void
        /// Before the first retry. Tests make it short.
        package var firstDelay: Duration = .seconds(1)

        package init(url: URL, secrets: WebhookSecrets, report: @escaping @Sendable (String) -> Void) {
            (self.url, self.secrets, self.report) = (url, secrets, report)
        }
    }

    /// The receiver has asked for no more.
    private struct Gone: Error {}

    private static var bookmark: String { "webhook" }
    private static var longestDelay: Duration { .seconds(300) }
    private static var longestRetryAfter: Duration { .seconds(3_600) }

    private let store: Store
    private let settings: Settings
    private let client: HTTPClient = HTTPClient()
    /// Everything up to the first has been delivered. The store has the second.
    private let position: Locked<(delivered: ChangeToken, stored: ChangeToken?)>

    /// Takes up where the store's webhook left off. If it never had one, that is now.
    package init(store: Store, settings: Settings) throws {
        let stored = try store.bookmark(named: Self.bookmark)
        let start = try store.notifications(since: stored).startToken

        (self.store, self.settings, position) = (store, settings, Locked((start, stored.map { _ in start })))
    }

    /// The commits whose notifications have yet to be delivered.
    var backlog: Int? { try? store.commitCount(after: resume()) }

    /// Runs until the task is cancelled. In a cluster it delivers only while no other node does.
    package func run() async {
        await store.onOneNode(as: Self.bookmark) { await self.deliverAndStorePosition() }
    }

    /// Moves on to where another node has got.
    private func resume() throws -> ChangeToken {
        let stored = try store.isNode ? store.bookmark(named: Self.bookmark) : nil
        return position.withLock { position in
            if let stored, stored > position.delivered { position = (stored, stored) }
            return position.delivered
        }
    }

    private func deliverAndStorePosition() async {
        await withDiscardingTaskGroup { group in
            group.addTask(executorPreference: store.lanes["webhook"]) { await self.deliverUntilStopped() }
            // Storing each message's position would double the store's syncs.
            var pause = Duration.seconds(1)
            while (try? await Task.sleep(for: pause)) != nil {
                pause = await storePosition() ? .seconds(1) : .seconds(60)
            }
        }
        // In a task of its own, as this one has been cancelled.
        _ = await Task { await storePosition() }.value
    }

    /// - Returns: False if it failed.
    @discardableResult package func storePosition() async -> Bool {
        let (delivered, stored) = position.withLock { $0 }
        guard delivered != stored else { return true }
        do {
            try await store.setBookmark(named: Self.bookmark, to: delivered)
            position.withLock { $0.stored = delivered }
            return true
        } catch {
            if !Task.isCancelled { settings.report("The webhook's position could not be stored: \(error)") }
            return false
        }
    }

    private func deliverUntilStopped() async {
        repeat {
            do {
                try await deliverNotifications()
            } catch is Gone {
                return settings.report("The webhook answered 410 Gone, so it gets no more until the server restarts.")
            } catch {
                if !Task.isCancelled { settings.report("The webhook's notifications could not be read: \(error)") }
            }
        } while (try? await Task.sleep(for: .seconds(60))) != nil
    }

    private func deliverNotifications() async throws {
        var reader = try store.notifications(since: resume()).makeAsyncIterator()
        while true {
            let (notifications, token) = try await reader.advance()
            var rest = notifications[...]
            while !rest.isEmpty { try await deliver(WebhookMessage(taking: &rest, upTo: token)) }
            let isCaughtUp = try store.commitCount(after: token) < 100
            position.withLock { $0.delivered = token }
            // On a busy store, this gathers commits, which would otherwise cost a read and a message each.
            if isCaughtUp { try await Task.sleep(for: .milliseconds(20)) }
        }
    }

    /// Tries until the receiver takes it, since no later message may go first.
    private func deliver(_ message: WebhookMessage) async throws {
        var backoff = settings.firstDelay
        while true {
            var headers = try settings.secrets.headers(signing: message, at: .now)
            headers["Content-Type"] = "application/json"
            var delay = backoff * Double.random(in: 0.8...1)
            let problem: String
            do {
                let reply = try await client.send(
                    HTTPClient.Request(
                        "POST", settings.url, headers: headers, body: message.body, replyBytes: 64 << 10, seconds: 15))
                if (200..<300).contains(reply.status) { return }
                if reply.status == 410 { throw Gone() }
                problem = "it answered \(reply.status)"
                delay = max(delay, min(reply.retryAfter, Self.longestRetryAfter))
            } catch let failure as HTTPClient.Failure {
                problem = failure.description
            }
            settings.report(
                "The webhook failed (\(problem)). The next try is in \(Int((delay / .seconds(1)).rounded())) s.")
            try await Task.sleep(for: delay)
            backoff = min(backoff * 2, Self.longestDelay)
        }
    }
}
