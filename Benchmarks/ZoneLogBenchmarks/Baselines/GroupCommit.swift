#if Benchmarks
import Foundation
import ZoneLogBytes

/// Gives SQLite what ZoneLog has: one thread commits all the writes that have come since its last commit.
final class GroupCommit: Sendable {
    private struct Queue {
        var writes: [(event: Workload.Event, caller: CheckedContinuation<Void, any Error>)] = []
        var isStopping: Bool = false
    }

    private let queue: Locked<Queue> = Locked(Queue())

    /// Nothing else may use `log` while a write is waiting.
    init(_ log: SQLiteLog) {
        nonisolated(unsafe) let log = log
        Thread.detachNewThread { [queue] in
            while case let writes = queue.wait(
                until: { !$0.writes.isEmpty || $0.isStopping }, then: { exchange(&$0.writes, with: []) }),
                !writes.isEmpty
            {
                var group = writes
                let outcome = Result {
                    var added = 0
                    try log.inTransaction {
                        // Those that come meanwhile share the sync too.
                        while added < group.count {
                            try log.add(group[added].event)
                            added += 1
                            if added == group.count { group += queue.withLock { exchange(&$0.writes, with: []) } }
                        }
                    }
                }
                for write in group { write.caller.resume(with: outcome) }
            }
        }
    }

    deinit {
        queue.withLock { $0.isStopping = true }
        queue.wakeWaiters()
    }

    /// Returns once the event is on disk.
    func write(_ event: Workload.Event) async throws {
        try await withCheckedThrowingContinuation { caller in
            queue.withLock { $0.writes.append((event, caller)) }
            queue.wakeWaiters()
        }
    }
}
#endif
