import Dispatch
import ZoneLogStorage

/// The deadlines of requests that are waiting. One timer serves all, since a cancelled sleep holds its memory to its end.
package final class Waits: Sendable {
    private struct State {
        var waiting: [Int: (deadline: ContinuousClock.Instant, alarm: AsyncStream<Never>.Continuation)] = [:]
        var lastNumber: Int = 0
        var isTicking: Bool = false
        var hasEnded: Bool = false
    }

    private let state: Locked<State> = Locked(State())

    package var count: Int { state.withLock(\.waiting.count) }

    /// Ends every wait, now and from now on, as a server that is stopping must.
    package func end() {
        state.withLock { $0.hasEnded = true }
        ring()
    }

    /// Returns when any of the events does, the time is up, or the task is cancelled.
    func wait(upTo seconds: Double, for events: [@Sendable () async -> Void]) async {
        let (stream, alarm) = AsyncStream<Never>.makeStream()
        let number: Int? = state.withLock { state in
            guard !state.hasEnded else { return nil }
            state.lastNumber += 1
            state.waiting[state.lastNumber] = (.now + .seconds(seconds), alarm)
            if !state.isTicking { tick() }
            state.isTicking = true
            return state.lastNumber
        }
        guard let number else { return }
        defer { state.withLock { $0.waiting[number] = nil } }
        await withTaskGroup { group in
            for event in events {
                group.addTask {
                    await event()
                    alarm.finish()
                }
            }
            for await _ in stream {}
            group.cancelAll()
        }
    }

    private func tick() {
        DispatchQueue.global().asyncAfter(deadline: .now() + .milliseconds(100)) { [self] in
            ring()
            state.withLock { state in
                state.isTicking = !state.waiting.isEmpty
                if state.isTicking { tick() }
            }
        }
    }

    private func ring() {
        let now = ContinuousClock.now
        let due = state.withLock { state in state.waiting.values.filter { state.hasEnded || $0.deadline <= now } }
        for wait in due { wait.alarm.finish() }
    }
}
