import Foundation
import ZoneLogBytes
import ZoneLogWeb

/// What passes between the socket's thread and the task that answers one request.
///
/// The thread never waits: it suspends the connection instead. Suspending and resuming both happen under one lock, so a
/// connection is resumed exactly once, and never after it has gone.
final class Exchange: Sendable {
    enum Output {
        /// Empty if there are none yet.
        case bytes(Data)
        case end, failure
    }

    private struct State {
        var input: Data = Data()
        var hasInputEnded: Bool = false
        var response: WebResponse?
        var output: Data = Data()
        var outputEnd: Output?
        var isSuspended: Bool = false
        var isOver: Bool = false
        var sleeper: CheckedContinuation<Void, Never>?
        var task: Task<Void, Never>?
        var lane: Lanes.Lane?
        /// For the response, until it has been sent.
        var hold: Lanes.Hold?
    }

    /// Past this, an upload's socket is not read until the task has caught up.
    private static var inputBytes: Int { 512 << 10 }

    /// A socket takes this much at once, so such a reply is not counted.
    static var smallReplyBytes: Int { 16 << 10 }

    private let connection: Connection
    private let noteProgress: @Sendable (_ byteCount: Int) -> Void
    private let state: Locked<State> = Locked(State())

    init(on connection: Connection, noteProgress: @escaping @Sendable (Int) -> Void) {
        self.connection = connection
        self.noteProgress = noteProgress
    }

    // MARK: The socket's side

    /// Suspends the connection, before any of its body is read, until `work` is done.
    func prepare(in lane: Lanes.Lane, _ work: @escaping @Sendable () async -> Void) {
        state.withLock { state in
            suspend(&state)
            state.lane = lane
            state.task = Task(executorPreference: lane) { [self] in
                if !Task.isCancelled { await work() }
                update { _ in }
            }
        }
    }

    /// - Parameter answer: Is given the body that `addInput` feeds.
    func start(in lane: Lanes.Lane, _ answer: @escaping @Sendable (WebBody) async -> WebResponse) {
        let task = Task(executorPreference: lane) { [self] in
            let response = await answer(WebBody(streaming: Input(exchange: self)))
            accept(response, in: lane)
            if response.body.data == nil { await stream(response.body) }
        }
        state.withLock { ($0.task, $0.lane) = (task, lane) }
    }

    func addInput(_ chunk: Data) {
        state.withLock { state in
            guard state.response == nil else { return }
            state.input += chunk
            if state.input.count >= Self.inputBytes { suspend(&state) }
            state.sleeper.take()?.resume()
        }
    }

    /// For when the whole request has come. If there is no response yet, the connection is suspended until there is.
    func response() -> WebResponse? {
        state.withLock { state in
            if !state.hasInputEnded { state.sleeper.take()?.resume() }
            state.hasInputEnded = true
            if state.response == nil { suspend(&state) }
            return state.response
        }
    }

    func takeOutput(upTo size: Int) -> Output {
        let output: Output = state.withLock { state in
            guard !state.isOver else { return .failure }
            if state.output.isEmpty {
                if let end = state.outputEnd { return end }
                suspend(&state)
            }
            let taken = state.output.prefix(size)
            state.output = state.output.dropFirst(taken.count)
            if state.output.isEmpty { state.sleeper.take()?.resume() }
            return .bytes(taken)
        }
        if case .bytes(let data) = output { noteProgress(data.count) }
        return output
    }

    var isOver: Bool { state.withLock(\.isOver) }

    /// Whether it has no response yet, and its client has work running, which may be its own.
    var mayBeWorking: Bool { state.withLock { $0.response == nil ? $0.lane : nil }?.isBusy ?? false }

    /// Lets go of the connection, and cancels whatever is left of the task.
    func end() {
        var task: Task<Void, Never>?
        update { state in
            (state.isOver, task, state.hold) = (true, state.task.take(), nil)
            state.sleeper.take()?.resume()
        }
        task?.cancel()
    }

    private func suspend(_ state: inout State) {
        guard !state.isSuspended && !state.isOver else { return }
        state.isSuspended = true
        connection.suspend()
    }

    // MARK: The task's side

    private struct Input: AsyncSequence, AsyncIteratorProtocol, Sendable {
        let exchange: Exchange

        func makeAsyncIterator() -> Input { self }

        func next() async throws -> Data? {
            try await exchange.sleep { !$0.input.isEmpty || $0.hasInputEnded }
            var chunk = Data()
            exchange.update { swap(&chunk, &$0.input) }
            return chunk.isEmpty ? nil : chunk
        }
    }

    /// Not inlined, or each waiting request would have room for its locals.
    @inline(never) private func accept(_ response: WebResponse, in lane: Lanes.Lane) {
        let hold = response.body.data.flatMap { $0.count > Self.smallReplyBytes ? lane.hold($0.count) : nil }
        update { state in
            (state.response, state.input, state.hold) = (response, Data(), state.isOver ? nil : hold)
            if let data = response.body.data { (state.output, state.outputEnd) = (data, .end) }
        }
    }

    private func stream(_ body: WebBody) async {
        do {
            for try await chunk in body {
                try await sleep(until: \.output.isEmpty)
                update { $0.output = chunk }
            }
            update { $0.outputEnd = .end }
        } catch {
            update { $0.outputEnd = .failure }
        }
    }

    private func update(_ change: (inout State) -> Void) {
        state.withLock { state in
            change(&state)
            if state.isSuspended { connection.resume() }
            state.isSuspended = false
        }
    }

    /// - Throws: Once the exchange is over, so that an upload that was cut short is never taken for whole.
    private func sleep(until isReady: (State) -> Bool) async throws {
        while !state.withLock({ isReady($0) || $0.isOver }) {
            await withCheckedContinuation { continuation in
                state.withLock {
                    if isReady($0) || $0.isOver { continuation.resume() } else { $0.sleeper = continuation }
                }
            }
        }
        if isOver { throw CancellationError() }
    }
}
