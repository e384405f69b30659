import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWeb

/// Takes a request through its stages, on the socket's thread. Each step returns false to close the connection.
extension Server {
    /// Of a body that is refused. A longer one has its connection closed.
    private var discardedBytes: Int { max(64 << 20, 2 * settings.web.bodyBytes) }
    /// A body up to this size is not counted against the room for bodies, so large ones cannot shut it out.
    private static var smallBodyBytes: Int { 16 << 10 }

    /// It is called with the headers, with each chunk of the body, at the body's end, and again after being resumed.
    func advance(_ peer: Peer, method: String, chunk: Data?) -> Bool {
        guard var request = peer.request.take() else { return false }
        defer { peer.request = request }
        guard !request.exchange.isOver else { return false }
        peer.noteArrival()
        switch request.stage {
        case .new: return admit(&request, method: method, from: peer)
        case .signingIn:
            peer.startClock()
            peer.noteArrival()
            return admit(&request, method: method, from: peer)
        case .buffering, .running, .refused: break
        }
        guard let chunk else { return answer(&request, to: peer) }
        peer.noteProgress(chunk.count)
        return receive(chunk, of: &request)
    }

    /// When cookies or query keys fill a connection's memory, the library drops its own 431, and the request with it.
    /// Any other request has been finished by the time that its connection closes.
    func answerIfDropped(_ peer: Peer) {
        guard let request = peer.request, case .new = request.stage else { return }
        refuseHeaders(of: WebRequest(method: "GET", target: request.target), from: peer)
    }

    private func refuseHeaders(of head: WebRequest, from peer: Peer) {
        let response = gate.handler.response(to: head, failure: Refusal.tooManyHeaders)
        note(ServedRequest(route: "other", client: "", address: peer.address, response: response, duration: .zero))
        peer.connection.sendDirectly(
            response, reason: "Request Header Fields Too Large", withBody: head.method != "HEAD")
    }

    private func admit(_ request: inout Peer.Request, method: String, from peer: Peer) -> Bool {
        let headers = peer.connection.headers
        let head = WebRequest(
            method: method, target: request.target, headers: Dictionary(headers) { first, _ in first })
        guard peer.connection.headBytes <= Daemon.headBytes else {
            refuseHeaders(of: head, from: peer)
            return false
        }
        // The library would pick one, and a proxy in front might pick the other.
        let framing = headers.filter { $0.name == "content-length" || $0.name == "transfer-encoding" }
        let isFramed = framing.count <= 1 && head.headers["transfer-encoding"]?.lowercased() ?? "chunked" == "chunked"
        do {
            guard isFramed else {
                throw ZoneLogError(
                    .invalidArguments, "Send one Content-Length, or Transfer-Encoding: chunked, and not both.")
            }
            let address = settings.trustedProxies.client(behind: peer.address, headers: headers)
            request.address = address
            if let failure = request.failureToCatchUp?.withLock({ $0 }) { throw failure }
            let mayBeBehind = gate.handler.store.isNode && request.failureToCatchUp == nil
            let admission = try gate.admit(head, from: address, proof: request.checkedProof(), mayBeBehind: mayBeBehind)
            { [self] in gauges }
            (request.route, request.client) = (admission.endpoint.name, admission.client)
            request.stage = admission.endpoint.isUpload ? .running(admission) : .buffering(admission)
            if admission.endpoint.isUpload {
                request.exchange.start(in: gate.lane(of: admission)) { [gate] in await gate.answer(admission, body: $0)
                }
            }
            return true
        } catch let unchecked as Gate.UncheckedJWT {
            let outcome = Locked<SignIn.Proof?>(nil)
            request.proof = outcome
            return suspend(&request, from: peer) {
                let proof = await unchecked.proof()
                outcome.withLock { $0 = proof }
            }
        } catch is Gate.UnknownCredential {
            let outcome = Locked<(any Error)?>(nil)
            request.failureToCatchUp = outcome
            return suspend(&request, from: peer) { [store = gate.handler.store] in
                do { try store.reach(.shown) } catch { outcome.withLock { $0 = error } }
            }
        } catch {
            let response = gate.handler.response(to: head, failure: error)
            request.stage = .refused(response)
            let length = head.headers["content-length"].map { Int($0) ?? .max } ?? 0
            let mustHearNow = !isFramed || head.headers["expect"] != nil || length > discardedBytes
            return mustHearNow ? send(response, for: request, to: peer, closing: true) : true
        }
    }

    /// It is admitted again once `work` is done.
    private func suspend(_ request: inout Peer.Request, from peer: Peer, for work: @escaping @Sendable () async -> Void)
        -> Bool
    {
        request.stage = .signingIn
        peer.stopClock()
        request.exchange.prepare(in: gate.handler.store.lanes["sign-in " + (request.address ?? "")], work)
        return true
    }

    private func receive(_ chunk: Data, of request: inout Peer.Request) -> Bool {
        request.receivedBytes += chunk.count
        switch request.stage {
        case .running(let admission):
            request.exchange.addInput(chunk)
            return request.receivedBytes - admission.endpoint.bodyBytes <= discardedBytes
        case .buffering(let admission):
            let counted = request.receivedBytes > Self.smallBodyBytes ? chunk.count : 0
            let isTooLarge = request.receivedBytes > admission.endpoint.bodyBytes
            if !isTooLarge && hold(counted, for: request.client) {
                request.heldBytes += counted
                request.body += chunk
                return true
            }
            let failure: any Error =
                isTooLarge
                ? Refusal.tooLarge(limit: admission.endpoint.bodyBytes)
                : ZoneLogError(.serviceUnavailable, "The server is taking in too many large requests. Try again.")
                    .naming(limit: "bodiesInFlight")
            request.stage = .refused(gate.handler.response(to: admission.head, failure: failure))
            request.body = Data()
            return true
        case .new, .signingIn, .refused:
            return request.receivedBytes <= discardedBytes
        }
    }

    private func answer(_ request: inout Peer.Request, to peer: Peer) -> Bool {
        if case .refused(let response) = request.stage { return send(response, for: request, to: peer) }
        if case .buffering(let admission) = request.stage {
            let body = WebBody(request.body)
            request.exchange.start(in: gate.lane(of: admission)) { [gate] _ in await gate.answer(admission, body: body)
            }
            (request.stage, request.body) = (.running(admission), Data())
        }
        peer.stopClock()
        return request.exchange.response().map { send($0, for: request, to: peer) } ?? true
    }

    private func note(_ request: ServedRequest) {
        gate.metrics.count(request)
        settings.logRequest?(request)
    }

    private func send(_ response: WebResponse, for request: Peer.Request, to peer: Peer, closing: Bool = false) -> Bool
    {
        var response = response
        if closing || isStopping { response.headers["Connection"] = "close" }
        note(
            ServedRequest(
                route: request.route, client: request.client, address: request.address ?? peer.address,
                response: response, duration: .now - request.start))
        peer.startClock(for: response.body.data?.count ?? 0)
        return peer.connection.send(response, of: request.exchange)
    }
}

extension Peer.Request {
    /// Nil unless it has had a JWT checked. It throws if that was refused.
    fileprivate func checkedProof() throws -> SignIn.Proof? {
        guard let outcome = proof else { return nil }
        guard let proof = outcome.withLock({ $0 }) else { throw ZoneLogError.wrongCredential }
        return proof
    }
}
