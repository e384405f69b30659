import Foundation
import ZoneLogBytes
import ZoneLogModel
import ZoneLogWire

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// Makes a transport's HTTP requests. It follows no redirect, heeds `Retry-After`, and returns only ZoneLog's own answers.
final class WebClient: Sendable {
    private typealias Completion = @Sendable (Data?, URLResponse?, (any Error)?) -> Void

    private struct State {
        var pause: (until: ContinuousClock.Instant, cause: ZoneLogError)?
        /// A first release's server does not. Once this one has, a reply without the ID is not its own.
        var givesCallIDsBack: Bool = false
        /// Whether it has packed a reply, and so can read a packed request. Nil until then, and false for good once one has
        /// failed on the way, as where a proxy knows only JSON.
        var takesPacked: Bool?
    }

    /// A request waits out a pause up to this long, and otherwise fails at once.
    private static var longestWait: Duration { .seconds(10) }

    private let session: URLSession
    private let delegate: RefusingDelegate = RefusingDelegate()
    private let state: Locked<State> = Locked(State())

    init(like model: URLSession) {
        let configuration = model.configuration.copy() as? URLSessionConfiguration ?? .default
        // Each live replica keeps two requests waiting, and several may share a transport.
        configuration.httpMaximumConnectionsPerHost = 1_024
        session = URLSession(configuration: configuration, delegate: model.delegate, delegateQueue: nil)
    }

    deinit {
        session.finishTasksAndInvalidate()
    }

    func post<Output>(
        to url: URL, bearer token: String, canPack: Bool, _ members: (inout JSONWriter) -> Void,
        read: (JSONObject) throws -> Output
    ) async throws -> Output {
        var (request, callID) = Self.call(to: url)
        let takesPacked = state.withLock(\.takesPacked)
        let isPacked = canPack && takesPacked == true
        var json = JSONWriter(writesExactDates: true, isPacking: isPacked)
        json.object { json in
            json.member("callID", callID)
            members(&json)
        }
        if isPacked { request.setValue(PackedBody.mediaType, forHTTPHeaderField: "Content-Type") }
        if takesPacked != false {
            request.setValue(PackedBody.mediaType + ", application/json", forHTTPHeaderField: "Accept")
        }
        request.httpBody = json.takeData()
        request.setValue("Bearer " + token, forHTTPHeaderField: "Authorization")
        let (body, response) = try await perform { session.dataTask(with: request, completionHandler: $0) }
        let reply = Reply(response, body: body, isTicketed: false)
        do {
            return try open(reply, to: callID, read: read)
        } catch let error as ZoneLogError where isPacked && error.mayBeAboutItsForm {
            state.withLock { $0.takesPacked = false }
            guard error.isRefusedByProxy else { throw error }
            // The caller would take that for a refusal of these edits, and hold them back.
            throw ZoneLogError(
                .networkFailure, "\(error.message) The next try will be in JSON.", retryAfter: error.retryAfter)
        }
    }

    func upload<Output>(_ file: URL, to url: URL, read: (JSONObject) throws -> Output) async throws -> Output {
        let (request, callID) = Self.call(to: url)
        let (body, response) = try await perform {
            session.uploadTask(with: request, fromFile: file, completionHandler: $0)
        }
        return try open(Reply(response, body: body, isTicketed: true), to: callID, read: read)
    }

    /// At least one byte from the start of the range. A proxy that knows no ranges gives all the rest.
    func download(_ range: Range<Int>, of url: URL) async throws -> Data {
        var request = URLRequest(url: url, cachePolicy: .reloadIgnoringLocalCacheData)
        request.setValue("bytes=\(range.lowerBound)-\(range.upperBound - 1)", forHTTPHeaderField: "Range")
        let (body, response) = try await perform { session.dataTask(with: request, completionHandler: $0) }
        let reply = Reply(response, body: Data(), isTicketed: true)
        guard reply.status == 200 || reply.status == 206 else { throw heeding(reply.strangersError) }
        let bytes = body.dropFirst(reply.status == 200 ? range.lowerBound : 0)
        guard !bytes.isEmpty else {
            throw ZoneLogError(.networkFailure, "The server did not send the whole asset. Try again.")
        }
        return bytes
    }

    private static func call(to url: URL) -> (request: URLRequest, callID: String) {
        let callID = UUID().uuidString
        var request = URLRequest(url: url.appending(queryItems: [URLQueryItem(name: "callID", value: callID)]))
        request.httpMethod = "POST"
        request.timeoutInterval = TimeInterval(WebTransport.waitSeconds + 30)
        return (request, callID)
    }

    /// URLSession's own async calls are no use on Linux: they ignore the delegate, and can deadlock when cancelled.
    private func perform(_ makeTask: (@escaping Completion) -> URLSessionTask) async throws -> (Data, URLResponse) {
        try await waitOutPause()
        try Task.checkCancellation()
        let (outcomes, sink) = AsyncStream<(Data?, URLResponse?, (any Error)?)>.makeStream()
        let task = makeTask { sink.yield(($0, $1, $2)) }
        task.delegate = delegate
        task.resume()
        guard let (body, response, error) = await outcomes.first(where: { _ in true }) else {
            task.cancel()
            throw CancellationError()
        }
        if let response, error == nil { return (body ?? Data(), response) }
        throw ZoneLogError(
            .networkFailure,
            (error as? URLError)?.code == .cancelled
                ? "The request was called off, as happens when a proxy asks for a password."
                : "Could not reach the server (\(error?.localizedDescription ?? "no answer")).")
    }

    private func waitOutPause() async throws {
        guard case (let end, var cause)? = state.withLock(\.pause), end > .now else { return }
        cause.retryAfter = (end - .now) / .seconds(1)
        guard end - .now <= Self.longestWait else { throw cause }
        try await Task.sleep(until: end)
    }

    private func open<Output>(_ reply: Reply, to callID: String, read: (JSONObject) throws -> Output) throws -> Output {
        guard reply.callID ?? callID == callID else { throw ZoneLogError.answerToAnotherRequest }
        let mayBeOurs = state.withLock { state in
            if reply.isPacked { state.takesPacked = state.takesPacked ?? true }
            state.givesCallIDsBack = state.givesCallIDsBack || reply.callID != nil
            return reply.callID != nil || !state.givesCallIDsBack
        }
        if mayBeOurs, reply.status == 200, let output = try? reply.object.map(read) { return output }
        throw heeding((mayBeOurs ? reply.serversError : nil) ?? reply.strangersError)
    }

    /// A proxy's refusal is about that one request, so it pauses no others.
    private func heeding(_ error: ZoneLogError) -> ZoneLogError {
        if let seconds = error.retryAfter, !error.isRefusedByProxy {
            let end = ContinuousClock.now + .seconds(seconds)
            state.withLock { if end > $0.pause?.until ?? .now { $0.pause = (end, error) } }
        }
        return error
    }
}

extension ZoneLogError {
    /// Whether a request was refused unread, and not for its size.
    fileprivate var mayBeAboutItsForm: Bool { code == .networkFailure || (isRefusedByProxy && code != .limitExceeded) }
}

private final class RefusingDelegate: NSObject, URLSessionTaskDelegate, Sendable {
    /// URLSession would send a POST on without its body, and the server would answer a question that nobody asked.
    func urlSession(
        _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
        newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(nil)
    }

    #if canImport(FoundationNetworking)
    /// Left to itself, a request that is asked for a password never ends here.
    func urlSession(
        _ session: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
        completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?) -> Void
    ) {
        completionHandler(.cancelAuthenticationChallenge, nil)
    }
    #endif
}
