import CMicroHTTPD
import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes
import ZoneLogWeb

/// libmicrohttpd, whose one thread calls the server and must never be blocked.
struct Daemon: @unchecked Sendable {
    private enum Phase {
        case listening, draining, stopping, stopped
    }

    private let handle: OpaquePointer
    private let socket: ListeningSocket
    private let wakeUpPipe: WakeUpPipe
    private let phase: Locked<Phase> = Locked(.listening)

    /// Of a connection's memory, what a request's headers may take.
    static var headBytes: Int { 12 << 10 }
    /// The rest is for the reply's headers. A kept-alive connection touches all of it, so a waiting client costs as much.
    private static var connectionBytes: Int { headBytes + 1_536 }

    /// - Parameter server: Must outlive the call to `stop`.
    init(for server: Server, on socket: ListeningSocket, connections: Int) throws {
        let settings = server.settings
        var options = zonelog_daemon_settings()
        options.context = Unmanaged.passUnretained(server).toOpaque()
        options.listening_socket = socket.descriptor
        options.connections = UInt32(clamping: connections)
        // Behind a proxy, everyone's connections come from one address.
        let mayHaveProxy = socket.address.isLoopback || !settings.trustedProxies.isEmpty
        options.connections_per_address = mayHaveProxy ? 0 : UInt32(clamping: max(1, connections / 4))
        options.idle_seconds = UInt32(clamping: settings.timeout)
        options.connection_bytes = Self.connectionBytes
        // They are read only while it starts.
        let (certificate, key) = (
            settings.tls.flatMap { strdup($0.certificate) }, settings.tls.flatMap { strdup($0.key) }
        )
        defer { for text in [certificate, key] { free(text) } }
        (options.certificate, options.key) = (UnsafePointer(certificate), UnsafePointer(key))

        options.on_connection = { context, handle, slot, event in
            guard let server: Server = borrowed(context), let handle else { return }
            if event == MHD_CONNECTION_NOTIFY_STARTED {
                slot?.pointee = Unmanaged.passUnretained(
                    server.connect(Connection(handle: handle, wakeUpPipe: server.wakeUpPipe))
                )
                .toOpaque()
            } else if let peer: Peer = borrowed(slot?.pointee) {
                server.disconnect(peer)
            }
        }
        options.on_target = { context, target, handle in
            let slot = zonelog_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)?.pointee.socket_context
            guard let server: Server = borrowed(context), let peer: Peer = borrowed(slot), let target else {
                return nil
            }
            server.begin(String(cString: target), on: peer)
            return slot
        }
        options.on_request = { context, _, _, method, _, bytes, count, slot in
            guard let server: Server = borrowed(context), let peer: Peer = borrowed(slot?.pointee), let method,
                let count
            else { return MHD_NO }
            let chunk = bytes.flatMap { count.pointee > 0 ? Data(bytes: $0, count: count.pointee) : nil }
            count.pointee = 0
            return server.advance(peer, method: String(cString: method), chunk: chunk) ? MHD_YES : MHD_NO
        }
        options.on_completion = { context, _, slot, _ in
            guard let server: Server = borrowed(context), let peer: Peer = borrowed(slot?.pointee) else { return }
            server.finish(peer)
        }
        zonelog_limit_kept_memory()
        guard let handle = zonelog_start_daemon(options) else {
            throw ZoneLogError(
                .invalidArguments,
                "Could not start the server.\(settings.tls == nil ? "" : " Check that the certificate and key are PEM, and match.")"
            )
        }
        self.handle = handle
        self.socket = socket
        wakeUpPipe = server.wakeUpPipe
        Thread.detachNewThread { [self] in
            Thread.current.name = "zonelog-sockets"
            run()
        }
    }

    func stopListening() {
        phase.withLock { $0 = .draining }
    }

    /// The process aborts if any connection is still suspended.
    func stop() {
        phase.withLock { $0 = .stopping }
        phase.wait(until: { $0 == .stopped }) { _ in }
    }

    private func takeTurn() {
        zonelog_await_sockets(handle, wakeUpPipe.descriptor)
        wakeUpPipe.reset()
        zonelog_serve_sockets(handle)
    }

    private func run() {
        while phase.withLock({ $0 == .listening }) { takeTurn() }
        MHD_quiesce_daemon(handle)
        zonelog_shut_down(socket.descriptor)
        while phase.withLock({ $0 == .draining }) { takeTurn() }
        MHD_stop_daemon(handle)
        close(socket.descriptor)
        phase.withLock { $0 = .stopped }
        phase.wakeWaiters()
    }
}
