import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes
import ZoneLogWeb

/// A request that may go ahead, judged by its headers.
struct Admission: Sendable {
    let head: WebRequest
    let endpoint: Endpoint
    /// Whose share of the server it uses.
    var client: String = ""
    /// It has yet to be checked against the body.
    var signature: Signature?
}

/// The routes that the server answers itself, with no credential and no rate limit.
package enum MonitoringRoute: String, CaseIterable {
    case health = "/health"
    case metrics = "/metrics"
}

/// Decides who a request is from, and whether they may make it now.
final class Gate: Sendable {
    /// Thrown for a JWT that has to be checked first, which is too slow for the socket's thread.
    struct UncheckedJWT: Error {
        let proof: @Sendable () async -> SignIn.Proof?
    }

    /// Thrown by a node for a credential that it does not know. Another may have only just made it.
    struct UnknownCredential: Error {}

    private struct Identity {
        var caller: Caller?
        /// Who pays for the request. Apps and keys, whose IDs are no secret, pay by address.
        var client: String?
        var signature: Signature?
    }

    let handler: WebHandler
    let metrics: Metrics = Metrics()
    private let credentials: Credentials
    private let signIn: SignIn?
    private let rateLimit: RateLimit
    private let replyBytes: Int
    private let adminDigest: Data?

    /// - Parameter adminToken: One that is not in the store.
    init(store: Store, web: WebHandler.Options, signIn: SignIn?, rate: Int, replyBytes: Int, adminToken: String?) throws
    {
        let credentials = Credentials(of: store)
        var web = web
        web.isSessionValid = { await Session(text: $0).isValid(by: credentials, and: signIn) }
        web.secondsLeftInSession = { Session(text: $0).secondsLeft(at: store.now) }
        if let signIn {
            web.trade = { user, roles, session in
                guard Session(text: session).keyFingerprint != nil else {
                    throw ZoneLogError(.permissionFailure, "Only a JWT can be traded for a token. Sign in again.")
                }
                return try await credentials.makeToken(for: user, roles: roles, lasting: signIn.credentialLifetime)
            }
        }
        handler = WebHandler(store: store, options: web)
        (self.credentials, self.signIn, self.replyBytes) = (credentials, signIn, replyBytes)
        rateLimit = RateLimit(perSecond: rate)
        adminDigest = try adminToken.map { try Cryptography.sha256(Data($0.utf8)) }
    }

    /// - Parameters:
    ///   - proof: Of its JWT, if that has just been checked.
    ///   - mayBeBehind: Whether it is a node that has not caught up since the request came.
    func admit(
        _ head: WebRequest, from address: String, proof: SignIn.Proof?, mayBeBehind: Bool,
        gauges: @escaping @Sendable () -> Metrics.Gauges
    ) throws -> Admission {
        if head.method == "GET" || head.method == "HEAD" {
            switch MonitoringRoute(rawValue: head.path) {
            case .health: return Admission(head: head, endpoint: health)
            case .metrics:
                return Admission(
                    head: head, endpoint: Endpoint("metrics") { [metrics] _ in metrics.response(gauges()) })
            case nil: break
            }
        }
        let identity = Result { try identify(head, from: address, proof: proof, mayBeBehind: mayBeBehind) }
        let endpoint = Result { try handler.endpoint(for: head, from: identity.get().caller) }
        let user = (try? endpoint.get().user).map { "user " + $0 }
        let client = user ?? (try? identity.get().client) ?? address
        try rateLimit.spend(for: client)
        return try Admission(head: head, endpoint: endpoint.get(), client: client, signature: identity.get().signature)
    }

    func answer(_ admission: Admission, body: WebBody) async -> WebResponse {
        guard admission.signature?.covers(body.data ?? Data()) != false else {
            return handler.response(to: admission.head, failure: ZoneLogError.wrongCredential)
        }
        return fitting(await handler.respond(to: admission.head, at: admission.endpoint, body: body), to: admission)
    }

    /// What has been written has to be answered, but a read can be made again. It is not inlined, or each waiting request
    /// would have room for its locals.
    @inline(never) private func fitting(_ response: WebResponse, to admission: Admission) -> WebResponse {
        guard response.body.data?.count ?? 0 > 1 << 20, admission.endpoint.onlyReads,
            handler.store.lanes.heldBytes >= replyBytes
        else { return response }
        let refusal = ZoneLogError(
            .serviceUnavailable, "The server is sending too many large replies. Try again, or ask for a smaller page.")
        return handler.response(to: admission.head, failure: refusal.naming(limit: "repliesInFlight"))
    }

    func lane(of admission: Admission) -> Lanes.Lane { handler.store.lanes[admission.client] }

    private var health: Endpoint {
        Endpoint("health") { [credentials] _ in
            try credentials.store.checkHealth()
            return WebResponse(status: 200, text: "ok\n")
        }
    }

    /// Whatever credential is sent has to be good, even where none is needed.
    private func identify(_ head: WebRequest, from address: String, proof: SignIn.Proof?, mayBeBehind: Bool) throws
        -> Identity
    {
        func require(_ secret: String, _ kinds: Credential.Kind...) throws -> Credential {
            guard let found = try credentials.find(secret), kinds.contains(found.kind) else {
                throw mayBeBehind ? UnknownCredential() : ZoneLogError.wrongCredential
            }
            return found
        }
        if let keyID = head.headers["x-apple-cloudkit-request-keyid"] {
            let key = try require(keyID, .key)
            return Identity(
                caller: .server(actingAs: key.user ?? "", roles: key.roles, session: key.id), client: "key " + address,
                signature: try Signature(of: head, by: key))
        }
        let app = try head.query("ckAPIToken").map { try require($0, .api) }
        let bearer = head.headers["authorization"].flatMap {
            $0.lowercased().hasPrefix("bearer ") ? String($0.dropFirst(7)) : nil
        }
        guard let token = head.query("ckWebAuthToken").flatMap({ $0.isEmpty ? nil : $0 }) ?? bearer else {
            return app.map { Identity(caller: .anonymous(session: $0.id), client: "app " + address) } ?? Identity()
        }
        if let adminDigest, try Cryptography.sha256(Data(token.utf8)) == adminDigest {
            return Identity(caller: .admin(), client: "admin")
        }
        let appIDs = app.map { [$0.id] } ?? []
        // Our own tokens have no dot.
        if let signIn, token.utf8.contains(UInt8(ascii: ".")) {
            let store = credentials.store
            guard let proof = try proof ?? signIn.rememberedProof(of: token, at: store.now) else {
                throw UncheckedJWT { await signIn.proof(of: token, at: store.now) }
            }
            let subject = proof.subject
            let session = Session(credentialIDs: appIDs, keyFingerprint: proof.keyFingerprint, end: subject.end).text
            return Identity(
                caller: .user(subject.user, roles: subject.roles, session: session), client: "user " + subject.user)
        }
        let credential = try require(token, .user, .admin, .api)
        let session = Session(credentialIDs: appIDs + [credential.id], end: credential.expiry).text
        switch (credential.kind, credential.user) {
        case (.user, let user?):
            return Identity(caller: .user(user, roles: credential.roles, session: session), client: "user " + user)
        case (.admin, _): return Identity(caller: .admin(session: session), client: "admin")
        default: return Identity(caller: .anonymous(session: session), client: "app " + address)
        }
    }
}

extension ZoneLogError {
    static var wrongCredential: ZoneLogError {
        ZoneLogError(.authenticationFailed, "The credential is wrong, has expired, or has been revoked.")
    }
}
