import ZoneLogModel

/// The pages of a read, each fetched when it is asked for. No transaction stays open between them.
///
/// Iterating throws what the read throws, and `CancellationError` once the task is cancelled.
public struct Pages<Page: Sendable>: AsyncSequence, Sendable {
    struct Step {
        let page: Page
        let token: ChangeToken
        let moreComing: Bool
        let isEmpty: Bool
    }

    private let start: ChangeToken?
    private let read: @Sendable (ChangeToken?) throws -> Step
    /// Set if the sequence waits for commits instead of ending.
    private var source: (topic: Watchers.Topic, watchers: Watchers)?

    init(from start: ChangeToken?, read: @escaping @Sendable (ChangeToken?) throws -> Step) {
        self.start = start
        self.read = read
    }

    func waiting(for topic: Watchers.Topic, with watchers: Watchers) -> Pages {
        var pages = self
        pages.source = (topic, watchers)
        return pages
    }

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(pages: self, token: start, owesLastPage: start == nil || start?.position != start?.head)
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let pages: Pages
        fileprivate var token: ChangeToken?
        /// Whether the caller is partway through a fetch, and has yet to hear that no more is coming.
        fileprivate var owesLastPage: Bool
        fileprivate var isFinished: Bool = false

        public mutating func next() async throws -> Page? {
            guard !isFinished else { return nil }
            // Stays set if the read throws.
            isFinished = true
            let step = try await nextStep()
            token = step.token
            owesLastPage = step.moreComing
            isFinished = !step.moreComing && pages.source == nil
            return step.page
        }

        private mutating func nextStep() async throws -> Step {
            guard let (topic, watchers) = pages.source, !owesLastPage else { return try pages.read(token) }
            while true {
                // Subscribing before the read means that a commit between the read and the wait is not missed.
                let subscription = watchers.subscribe(to: topic)
                defer { watchers.cancel(subscription) }
                let step = try pages.read(token)
                if !step.isEmpty || step.moreComing { return step }
                token = step.token
                await subscription.wait()
            }
        }
    }
}
