/// Wakes one task, once. Ringing it before the wait makes that return at once.
package struct Alarm: Sendable {
    /// Yields nothing, and ends at the ring.
    private let stream: AsyncStream<Never>
    private let end: AsyncStream<Never>.Continuation

    package init() {
        (stream, end) = AsyncStream<Never>.makeStream()
    }

    package func ring() {
        end.finish()
    }

    /// It also returns when the task is cancelled.
    package func wait() async {
        var iterator = stream.makeAsyncIterator()
        _ = await iterator.next()
    }
}
