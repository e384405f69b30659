import CMicroHTTPD
import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes
import ZoneLogWeb

/// A `WebHandler` on a socket, with the store's own credentials and limits on its clients.
package final class Server: Sendable {
    package struct Settings: Sendable {
        package var host: String = "127.0.0.1"
        package var port: Int = 8_787
        /// Both PEM.
        package var tls: (certificate: String, key: String)?
        package var web: WebHandler.Options = WebHandler.Options()
        package var connections: Int = 20_000
        /// The seconds that a client may be idle, or take over a request's headers.
        package var timeout: Int = 60
        /// Requests a second, for each user or address.
        package var rate: Int = 2_000
        package var signIn: SignIn?
        package var trustedProxies: TrustedProxies = TrustedProxies()
        /// Whether, on loopback, to make an admin token that lasts for this run.
        package var offersSignIn: Bool = true

        /// Called on the socket's thread, so it must not block.
        package var logRequest: (@Sendable (ServedRequest) -> Void)?
        /// Of replies that have yet to be sent. Past it, a read with a large one is refused.
        package var replyBytes: Int = 1 << 30
        /// For the metrics. Whoever made it runs it.
        package var webhook: Webhook?

        package init() {}
    }

    private struct State {
        var peers: [ObjectIdentifier: Peer] = [:]
        var exchanges: [ObjectIdentifier: Exchange] = [:]
        /// The most requests at once since memory was last released.
        var crowd: Int = 0
        var heldBytes: Int = 0
        var heldByClient: [String: Int] = [:]
        var isStopping: Bool = false
        var hasGivenUp: Bool = false
        var daemon: Daemon?
    }

    /// For requests in flight when it stops.
    private static var grace: Duration { .seconds(30) }

    package let url: String
    package let isLoopback: Bool
    package let signInToken: String?
    /// Fewer than the settings' if the process may not open that many files.
    package let connectionLimit: Int

    let settings: Settings
    let gate: Gate
    let wakeUpPipe: WakeUpPipe = WakeUpPipe()
    private let state: Locked<State> = Locked(State())

    /// Starts serving. It then keeps itself alive until `stop`.
    package init(store: Store, settings: Settings) throws {
        let socket = try ListeningSocket(host: settings.host, port: settings.port)
        var web = settings.web
        web.scheme = settings.tls == nil ? "http" : "https"
        self.settings = settings
        url = "\(web.scheme)://\(socket.address.authority)"
        isLoopback = socket.address.isLoopback
        signInToken = isLoopback && settings.offersSignIn ? try Cryptography.randomBytes(32).hexadecimal : nil
        connectionLimit = min(settings.connections, ListeningSocket.roomForConnections())
        gate = try Gate(
            store: store, web: web, signIn: settings.signIn, rate: settings.rate, replyBytes: settings.replyBytes,
            adminToken: signInToken)
        let daemon = try Daemon(for: self, on: socket, connections: connectionLimit)
        state.withLock { $0.daemon = daemon }
        cutOffSlowClients()
    }

    /// Takes no more connections, ends the waits, and returns once the requests in flight have been answered.
    package func stop() async {
        guard let daemon = state.withLock({ $0.isStopping ? nil : $0.daemon }) else { return }
        state.withLock { $0.isStopping = true }
        daemon.stopListening()
        gate.handler.waits.end()
        let deadline = ContinuousClock.now + Self.grace
        while state.withLock({ !$0.exchanges.isEmpty }), .now < deadline,
            (try? await Task.sleep(for: .milliseconds(10))) != nil
        {}
        let unfinished = state.withLock { state in
            state.hasGivenUp = true
            return Array(state.exchanges.values)
        }
        for exchange in unfinished { exchange.end() }
        daemon.stop()
        state.withLock { $0.daemon = nil }
    }

    /// Runs until the server has stopped: ten times a second for requests that are using a processor, and twice for all.
    private func cutOffSlowClients(round: Int = 0) {
        DispatchQueue.global().asyncAfter(deadline: .now() + .milliseconds(100)) { [self] in
            let abandoned = state.withLock { state in
                let (now, isForAll) = (ContinuousClock.now, round % 5 == 0)
                if isForAll { for peer in state.peers.values { peer.cutOffIfLate(at: now) } }
                if state.daemon != nil { cutOffSlowClients(round: round + 1) }
                return state.exchanges.filter { key, exchange in
                    guard
                        let delay: Duration = exchange.mayBeWorking ? .milliseconds(250) : isForAll ? .seconds(2) : nil
                    else { return false }
                    return state.peers[key]?.cutOffIfGone(at: now, after: delay) == true
                }.values
            }
            for exchange in abandoned { exchange.end() }
            let hasCrowdLeft = state.withLock { state in
                let hasLeft = state.crowd > 1_000 && state.exchanges.count < state.crowd / 4
                state.crowd = hasLeft ? 0 : max(state.crowd, state.exchanges.count)
                return hasLeft
            }
            if hasCrowdLeft { zonelog_release_free_memory() }
        }
    }

    // MARK: Calls from the socket's thread

    func connect(_ connection: Connection) -> Peer {
        let peer = Peer(connection, timeout: .seconds(settings.timeout))
        state.withLock { $0.peers[ObjectIdentifier(peer)] = peer }
        return peer
    }

    func disconnect(_ peer: Peer) {
        answerIfDropped(peer)
        finish(peer)
        state.withLock { $0.peers[ObjectIdentifier(peer)] = nil }
    }

    func begin(_ target: String, on peer: Peer) {
        finish(peer)
        let exchange = Exchange(on: peer.connection) { [weak peer] in peer?.noteProgress($0) }
        state.withLock { state in
            guard !state.hasGivenUp else { return }
            state.exchanges[ObjectIdentifier(peer)] = exchange
            peer.request = Peer.Request(target: target, exchange: exchange)
        }
    }

    func finish(_ peer: Peer) {
        peer.startClock()
        guard let request = peer.request.take() else { return }
        request.exchange.end()
        state.withLock { state in
            state.exchanges[ObjectIdentifier(peer)] = nil
            state.heldBytes -= request.heldBytes
            state.heldByClient[request.client] = state.heldByClient[request.client].flatMap {
                $0 > request.heldBytes ? $0 - request.heldBytes : nil
            }
        }
    }

    /// Counts a request's bytes against what its client, and all together, may hold.
    /// - Returns: False if there is no room.
    func hold(_ byteCount: Int, for client: String) -> Bool {
        let unit = max(settings.web.bodyBytes, 1 << 20)
        return byteCount == 0
            || state.withLock { state in
                let own = state.heldByClient[client, default: 0] + byteCount
                guard own <= 2 * unit, state.heldBytes + byteCount <= 8 * unit else { return false }
                (state.heldBytes, state.heldByClient[client]) = (state.heldBytes + byteCount, own)
                return true
            }
    }

    var isStopping: Bool { state.withLock(\.isStopping) }

    var gauges: Metrics.Gauges {
        let (connections, requests) = state.withLock { ($0.peers.count, $0.exchanges.count) }
        return Metrics.Gauges(
            connections: connections, requests: requests, waiting: gate.handler.waits.count,
            replyBytes: gate.handler.store.lanes.heldBytes, writer: gate.handler.store.writerLoad,
            webhookBacklog: settings.webhook?.backlog, cluster: gate.handler.store.node?.progress)
    }
}
