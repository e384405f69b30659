import Foundation
@_exported import ZoneLog

/// Answers CloudKit Web Services requests from a store, and serves the console. It has no sockets.
///
/// ```swift
/// let handler = WebHandler(store: store)
/// let response = await handler.respond(to: request, from: .user("ann"))
/// ```
///
/// Make one and share it, since it remembers the upload, download and notification URLs that it has given out.
public final class WebHandler: Sendable {
    /// Settings for a handler.
    public struct Options: Sendable {
        /// Where clients reach the handler. It starts the URLs that are given out, and its path is taken off each
        /// request's. If nil, it is `http://` and the request's `Host`.
        public var baseURL: URL?
        /// The origins whose pages may call, such as `https://app.example.org`.
        public var allowedOrigins: Set<String> = []
        /// The most bytes of JSON in a request.
        public var bodyBytes: Int = 32 << 20
        /// Sent as `redirectURL` to a client that needs a user and has none.
        public var signInURL: URL?
        /// Finds the user with an e-mail address or phone number, to invite them to a share.
        public var findUser: @Sendable (_ address: String) async throws -> String? = { _ in nil }
        /// Whether a caller's `session` still stands. It is asked once a body has come, after a wait, and when a URL
        /// that they were given is used.
        public var isSessionValid: @Sendable (_ session: String) async -> Bool = { _ in true }
        /// Whether a zone's changes include its shares, for a client that does not send `includeShares`.
        public var includesSharesInFeed: Bool = false
        /// Gets the failures that are not the client's, of which the client is told no details.
        public var reportError: @Sendable (any Error) -> Void = { _ in }

        /// For URLs that are made from the request's `Host`.
        package var scheme: String = "http"
        /// Nil for a session without an end. No wait goes on past it.
        package var secondsLeftInSession: @Sendable (_ session: String) -> Double? = { _ in nil }
        /// If set, it answers `/sign-in`.
        package var trade: Trade?

        /// Set the other options afterwards. By default no other origin's pages may call, and every session is valid.
        public init(baseURL: URL? = nil) {
            self.baseURL = baseURL
        }
    }

    package let store: Store
    let options: Options
    let tickets: any TicketOffice
    let sharedPages: SharedPages = SharedPages()
    let pushTokens: any PushQueues
    package let waits: Waits = Waits()

    /// Copies the options, so set them all first.
    public init(store: Store, options: Options = Options()) {
        self.store = store
        self.options = options
        if let notes = store.node?.notes {
            tickets = SealedTickets(notes: notes, clock: { store.now })
            pushTokens = SharedPushTokens(store: store, notes: notes, reportError: options.reportError)
        } else {
            (tickets, pushTokens) = (Tickets(), PushTokens(store: store, reportError: options.reportError))
        }
    }

    deinit {
        pushTokens.stop()
    }

    /// Every failure becomes a response. The work is done on the store's own threads, where users take turns.
    /// Cancelling the task ends a request that is waiting or reading.
    /// - Parameter caller: Nil for a request without a credential, which gets only the console's files, the OpenAPI
    ///   document and the URLs that authorise themselves.
    public func respond(to request: WebRequest, from caller: Caller?) async -> WebResponse {
        do {
            let endpoint = try endpoint(for: request, from: caller)
            return await withTaskExecutorPreference(store.lanes[user: endpoint.user ?? caller?.user ?? ""]) {
                await respond(to: request, at: endpoint, body: request.body)
            }
        } catch {
            return response(to: request, failure: error)
        }
    }

    package func respond(to request: WebRequest, at endpoint: Endpoint, body: WebBody) async -> WebResponse {
        do {
            guard store.isNode else { return finishing(try await endpoint.run(body), for: request) }
            return finishing(
                try await NodeRequest.current.withValue(NodeRequest()) { try await endpoint.run(body) }, for: request)
        } catch {
            return response(to: request, failure: error)
        }
    }

    func requireSession(of caller: Caller) async throws {
        guard let session = caller.session else { return }
        // Another node may have revoked it, or only just made it. One that is cut off has nothing newer to give away.
        try? store.reach(.acknowledged)
        if await options.isSessionValid(session) { return }
        if store.isNode {
            try store.reach(.shown)
            if await options.isSessionValid(session) { return }
        }
        throw ZoneLogError(.authenticationFailed, "The credential has expired, or has been revoked. Sign in again.")
    }

    /// Not inlined, or each waiting request would have room for its locals.
    @inline(never) func deadline(after seconds: Double, for caller: Caller) -> ContinuousClock.Instant {
        let left = caller.session.flatMap(options.secondsLeftInSession) ?? .infinity
        // A little past the session's end, so that the wait ends in a refusal and not in an empty answer.
        return .now + .seconds(min(seconds, max(0, left) + 0.01, Waits.maximumSeconds))
    }

    /// Adds what every response has.
    func finishing(_ plain: WebResponse, for request: WebRequest) -> WebResponse {
        var response = request.callID.map(plain.givingBack) ?? plain
        response.headers["Cache-Control"] = "no-store"
        response.headers["X-Content-Type-Options"] = "nosniff"
        guard let origin = request.headers["origin"], options.allowedOrigins.contains(origin) else { return response }
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Allow-Credentials"] = "true"
        response.headers["Access-Control-Expose-Headers"] =
            "X-Apple-Request-UUID, Retry-After, Accept-Ranges, Content-Range, ETag"
        response.headers["Vary"] = "Origin"
        guard request.method == "OPTIONS" else { return response }
        response.headers["Access-Control-Allow-Methods"] = "GET, POST, PUT"
        response.headers["Access-Control-Allow-Headers"] = "Authorization, Content-Type, Range, If-Range"
        response.headers["Access-Control-Max-Age"] = "600"
        return response
    }
}
