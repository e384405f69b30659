import CMicroHTTPD
import Foundation
import ZoneLogBytes
import ZoneLogWeb

/// One connection, and the request that is on it.
final class Peer: @unchecked Sendable {
    /// Only the socket's thread touches this.
    struct Request {
        enum Stage {
            case new
            /// It is suspended while its JWT is checked, or while a node catches up to look for its credential.
            case signingIn
            case buffering(Admission)
            /// The handler has it. Only an upload can still be arriving.
            case running(Admission)
            /// Its body is read and dropped, since closing early would keep the client from hearing why.
            case refused(WebResponse)
        }

        let target: String
        let exchange: Exchange
        let start: ContinuousClock.Instant = .now
        var stage: Stage = .new
        /// Each is set when its work begins, and holds the outcome once that has ended.
        var proof: Locked<SignIn.Proof?>?
        var failureToCatchUp: Locked<(any Error)?>?
        var route: String = "other"
        var client: String = ""
        /// The client's, which may be behind a proxy.
        var address: String?
        var body: Data = Data()
        var receivedBytes: Int = 0
        /// What it has taken of the server's room for bodies.
        var heldBytes: Int = 0
    }

    /// A client slower than this, for longer than the timeout, is cut off.
    private static var minimumBytesPerSecond: Double { 2_048 }

    let connection: Connection
    let address: String
    var request: Request?

    private let descriptor: Int32
    private let timeout: Duration
    /// The library's own timeout starts again with each byte. Nil while the client is waiting for us.
    private let deadline: Locked<ContinuousClock.Instant?> = Locked(nil)
    /// When the client was last heard from. Nil unless it has a request that is yet to be answered.
    private let lastHeard: Locked<ContinuousClock.Instant?> = Locked(nil)

    init(_ connection: Connection, timeout: Duration) {
        self.connection = connection
        self.timeout = timeout
        (address, descriptor) = (connection.address.host, connection.descriptor)
        startClock()
    }

    /// - Parameter byteCount: What is about to be sent without any further word of progress.
    func startClock(for byteCount: Int = 0) {
        lastHeard.withLock { $0 = nil }
        deadline.withLock { $0 = .now + timeout + Self.allowance(for: byteCount) }
    }

    func noteArrival() {
        lastHeard.withLock { $0 = .now }
    }

    func stopClock() {
        deadline.withLock { $0 = nil }
    }

    func noteProgress(_ byteCount: Int) {
        deadline.withLock { $0 = $0.map { min($0 + Self.allowance(for: byteCount), .now + timeout + .seconds(60)) } }
    }

    /// The caller sees to it that the socket has not been closed.
    func cutOffIfLate(at now: ContinuousClock.Instant) {
        if deadline.withLock({ $0.map { $0 < now } }) == true { zonelog_shut_down(descriptor) }
    }

    /// The library does not look at a suspended connection, and can miss an end that comes together with the last bytes.
    /// The delay is for a client that closes its side and still wants a prompt answer.
    /// - Returns: Whether it had gone.
    func cutOffIfGone(at now: ContinuousClock.Instant, after delay: Duration) -> Bool {
        guard lastHeard.withLock({ $0.map { now - $0 > delay } }) == true, zonelog_has_hung_up(descriptor) else {
            return false
        }
        zonelog_shut_down(descriptor)
        return true
    }

    private static func allowance(for byteCount: Int) -> Duration {
        .seconds(Double(byteCount) / minimumBytesPerSecond)
    }
}
