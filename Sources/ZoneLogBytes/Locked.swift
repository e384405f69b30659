import Foundation

/// A value behind a pthread mutex, with a condition to wait on. The thread sanitizer understands these, and
/// reports false races in `Synchronization.Mutex`.
@usableFromInline package final class Locked<Value>: @unchecked Sendable {
    @usableFromInline let mutex: UnsafeMutablePointer<pthread_mutex_t> = .allocate(capacity: 1)
    private let condition: UnsafeMutablePointer<pthread_cond_t> = .allocate(capacity: 1)
    @exclusivity(unchecked) @usableFromInline var value: Value

    package init(_ value: Value) {
        self.value = value
        pthread_mutex_init(mutex, nil)
        pthread_cond_init(condition, nil)
    }

    deinit {
        pthread_cond_destroy(condition)
        pthread_mutex_destroy(mutex)
        condition.deallocate()
        mutex.deallocate()
    }

    @inlinable package func withLock<Output>(_ body: (inout Value) throws -> Output) rethrows -> Output {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try body(&value)
    }

    /// Blocks the thread until `isReady`, then runs `body`. Whoever makes it true calls `wakeWaiters`.
    package func wait<Output>(until isReady: (Value) -> Bool, then body: (inout Value) -> Output) -> Output {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        while !isReady(value) { pthread_cond_wait(condition, mutex) }
        return body(&value)
    }

    /// The same, but it runs `body` after that many seconds in any case.
    package func wait<Output>(
        atMost seconds: Int, until isReady: (Value) -> Bool, then body: (inout Value) throws -> Output
    ) rethrows -> Output {
        var deadline = timespec()
        clock_gettime(CLOCK_REALTIME, &deadline)
        deadline.tv_sec += seconds
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        while !isReady(value), pthread_cond_timedwait(condition, mutex, &deadline) == 0 {}
        return try body(&value)
    }

    package func wakeWaiters() {
        pthread_cond_broadcast(condition)
    }
}
