import Dispatch
import Foundation

/// Runs each client's tasks on threads that are not the process's shared pool, a few at a time.
///
/// Reads are synchronous, so a long one keeps its thread. Here it keeps one of its own client's, while the others get
/// further threads, and the kernel shares the processors between them.
package final class Lanes: Sendable {
    /// The tasks of one client.
    package final class Lane: TaskExecutor {
        private let lanes: Lanes
        private let client: String

        fileprivate init(_ lanes: Lanes, client: String) {
            (self.lanes, self.client) = (lanes, client)
        }

        package func enqueue(_ job: consuming ExecutorJob) {
            let job = Job(work: UnownedJob(job), lane: self, client: client)
            lanes.change(client) { $0.backlog.append(job) }
        }

        /// For the client's work that others may be waiting on, which no `hold` may pause.
        package var aside: Lane { lanes[asideName] }
        private var asideName: String { "aside " + client }

        /// Whether any of the client's tasks is computing, or is about to.
        package var isBusy: Bool {
            lanes.state.withLock { state in [client, asideName].contains { state.clients[$0]?.admitted ?? 0 > 0 } }
        }

        /// Counts memory that the client has yet to take. With too much, none of its tasks goes on.
        package func hold(_ byteCount: Int) -> Hold {
            lanes.change(client) { $0.heldBytes += byteCount }
            return Hold { [lanes, client] in lanes.change(client) { $0.heldBytes -= byteCount } }
        }
    }

    /// It lasts until it is let go of.
    package final class Hold: Sendable {
        private let release: @Sendable () -> Void

        fileprivate init(release: @escaping @Sendable () -> Void) {
            self.release = release
        }

        deinit {
            release()
        }
    }

    private struct Job {
        let work: UnownedJob
        let lane: Lane
        let client: String
    }

    private struct Client {
        var backlog: ArraySlice<Job> = []
        /// Its jobs that are running, or are in `ready`.
        var admitted: Int = 0
        var heldBytes: Int = 0
    }

    private struct State {
        var clients: [String: Client] = [:]
        var ready: ArraySlice<Job> = []
        var threads: Int = 0
        /// The oldest thread is last, and is called first. `malloc` keeps memory for each thread, so few should do the work.
        var idle: [(birth: ContinuousClock.Instant, wakeUp: DispatchSemaphore)] = []
        var heldBytes: Int = 0
    }

    /// The jobs of one client that may run at once.
    package static let width: Int = max(2, ProcessInfo.processInfo.activeProcessorCount)
    /// Room for a full page on each of the six connections that a browser opens.
    package static var maximumHeldBytes: Int { 100 << 20 }
    private static var maximumThreads: Int { max(128, 2 * width) }

    private let state: Locked<State> = Locked(State())

    package init() {}

    private static let forBlocking: Lanes = Lanes()

    /// Runs work that blocks, on a thread that nothing else is waiting for.
    package static func blocking<Output: Sendable>(_ work: @escaping @Sendable () throws -> Output) async throws
        -> Output
    {
        try await withTaskExecutorPreference(forBlocking[UInt64.random(in: 0...UInt64.max).hexadecimal]) { try work() }
    }

    package subscript(client: String) -> Lane { Lane(self, client: client) }

    package subscript(user name: String) -> Lane { self["user " + name] }

    /// For all clients together. None counts for more than its maximum, so that it cannot take the others' room.
    package var heldBytes: Int { state.withLock(\.heldBytes) }

    private func change(_ name: String, _ change: (inout Client) -> Void) {
        let newThreads = state.withLock { state in
            var count = Self.change(name, in: &state, change)
            while count > 0, let sleeper = state.idle.popLast() {
                sleeper.wakeUp.signal()
                count -= 1
            }
            count = min(count, Self.maximumThreads - state.threads)
            state.threads += count
            return count
        }
        for _ in 0..<newThreads { Thread.detachNewThread { self.work() } }
    }

    /// - Returns: How many jobs became ready.
    private static func change(_ name: String, in state: inout State, _ change: (inout Client) -> Void) -> Int {
        var client = state.clients.removeValue(forKey: name) ?? Client()
        let (heldBefore, readyBefore) = (client.heldBytes, state.ready.count)
        change(&client)
        state.heldBytes += min(client.heldBytes, maximumHeldBytes) - min(heldBefore, maximumHeldBytes)
        while client.admitted < width, client.heldBytes < maximumHeldBytes, let job = client.backlog.popFirst() {
            state.ready.append(job)
            client.admitted += 1
        }
        if client.admitted > 0 || client.heldBytes > 0 { state.clients[name] = client }
        return state.ready.count - readyBefore
    }

    private func work() {
        Thread.current.name = "zonelog-lane"
        let (birth, wakeUp) = (ContinuousClock.now, DispatchSemaphore(value: 0))
        var finished: String?
        while true {
            let next: Job? = state.withLock { state in
                // This frees at most one job, which this thread is here to take.
                if let finished { _ = Self.change(finished, in: &state) { $0.admitted -= 1 } }
                guard state.ready.isEmpty else { return state.ready.popFirst() }
                state.ready = []
                state.idle.insert((birth, wakeUp), at: state.idle.firstIndex { $0.birth < birth } ?? state.idle.count)
                return nil
            }
            finished = next?.client
            if let next {
                next.work.runSynchronously(on: next.lane.asUnownedTaskExecutor())
            } else if !sleep(on: wakeUp) {
                return
            }
        }
    }

    /// - Returns: False if the thread has not been needed for a while, and is to end.
    private func sleep(on wakeUp: DispatchSemaphore) -> Bool {
        if wakeUp.wait(timeout: .now() + 5) == .success { return true }
        return state.withLock { state in
            // It may have been called just now.
            if wakeUp.wait(timeout: .now()) == .success { return true }
            state.idle.removeAll { $0.wakeUp === wakeUp }
            state.threads -= 1
            return false
        }
    }
}
