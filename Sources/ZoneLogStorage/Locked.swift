import Foundation

/// A value behind a pthread mutex, with a condition to wait on. The thread sanitizer understands these, and
/// reports false races in `Synchronization.Mutex`.
package final class Locked<Value>: @unchecked Sendable {
    private let condition: NSCondition = NSCondition()
    private var value: Value

    package init(_ value: Value) {
        self.value = value
    }

    package func withLock<Output>(_ body: (inout Value) throws -> Output) rethrows -> Output {
        condition.lock()
        defer { condition.unlock() }
        return try body(&value)
    }

    /// Blocks the thread until `isReady`, then runs `body`. Whoever makes it true calls `wakeWaiters`.
    package func wait<Output>(until isReady: (Value) -> Bool, then body: (inout Value) -> Output) -> Output {
        condition.lock()
        defer { condition.unlock() }
        while !isReady(value) { condition.wait() }
        return body(&value)
    }

    package func wakeWaiters() {
        condition.broadcast()
    }
}
