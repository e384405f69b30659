import CMicroHTTPD
import Foundation
import ZoneLog
import ZoneLogWeb

/// libmicrohttpd, whose one thread calls the server and must never be blocked.
struct Daemon: @unchecked Sendable {
    private let handle: OpaquePointer
    private let socket: ListeningSocket

    /// It bounds a request's headers. A kept-alive connection touches all of it, so it is also what a waiting client costs.
    private static var connectionBytes: Int { 12 << 10 }

    /// - Parameter server: Must outlive the call to `stop`.
    init(for server: Server, on socket: ListeningSocket, connections: Int) throws {
        let settings = server.settings
        var options = zonelog_daemon_settings()
        options.context = Unmanaged.passUnretained(server).toOpaque()
        options.listening_socket = socket.descriptor
        options.connections = UInt32(clamping: connections)
        // Behind a proxy on this machine, everyone has one address.
        options.connections_per_address = socket.address.isLoopback ? 0 : UInt32(clamping: max(1, connections / 4))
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
                slot?.pointee = Unmanaged.passUnretained(server.connect(Connection(handle: handle))).toOpaque()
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
        guard let handle = zonelog_start_daemon(options) else {
            throw ZoneLogError(
                .invalidArguments,
                "Could not start the server.\(settings.tls == nil ? "" : " Check that the certificate and key are PEM, and match.")"
            )
        }
        self.handle = handle
        self.socket = socket
    }

    /// `MHD_quiesce_daemon`
    func stopListening() {
        MHD_quiesce_daemon(handle)
        zonelog_shut_down(socket.descriptor)
    }

    /// `MHD_stop_daemon`, which aborts the process if any connection is suspended.
    func stop() {
        MHD_stop_daemon(handle)
        close(socket.descriptor)
    }
}

private func borrowed<Object: AnyObject>(_ pointer: UnsafeMutableRawPointer?) -> Object? {
    pointer.map { Unmanaged<Object>.fromOpaque($0).takeUnretainedValue() }
}

/// One client's connection. Only `resume` may be called off libmicrohttpd's thread.
struct Connection: @unchecked Sendable {
    fileprivate let handle: OpaquePointer

    var descriptor: Int32 {
        zonelog_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)?.pointee.connect_fd ?? -1
    }

    var address: SocketAddress {
        SocketAddress(zonelog_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)?.pointee.client_addr)
    }

    /// With names in lower case, and any repeats.
    var headers: [(name: String, value: String)] {
        var headers: [(name: String, value: String)] = []
        withUnsafeMutablePointer(to: &headers) { list in
            _ = MHD_get_connection_values(
                handle, MHD_HEADER_KIND,
                { list, _, name, value in
                    guard let name, let value else { return MHD_YES }
                    list?.assumingMemoryBound(to: [(name: String, value: String)].self).pointee.append(
                        (String(cString: name).lowercased(), String(cString: value)))
                    return MHD_YES
                }, list)
        }
        return headers
    }

    func suspend() { MHD_suspend_connection(handle) }
    func resume() { MHD_resume_connection(handle) }

    /// `MHD_queue_response`. A streamed body is taken from the exchange.
    func send(_ response: WebResponse, of exchange: Exchange) -> Bool {
        guard
            let reply = response.body.data.map(Self.reply(holding:))
                ?? Self.reply(from: exchange, length: response.body.length)
        else { return false }
        defer { MHD_destroy_response(reply) }
        for (name, value) in response.headers { MHD_add_response_header(reply, name, value) }
        return MHD_queue_response(handle, UInt32(response.status), reply) == MHD_YES
    }

    private static func reply(holding data: Data) -> OpaquePointer? {
        data.withView {
            MHD_create_response_from_buffer(
                $0.count, UnsafeMutableRawPointer(mutating: $0.start), MHD_RESPMEM_MUST_COPY)
        }
    }

    private static func reply(from exchange: Exchange, length: Int?) -> OpaquePointer? {
        MHD_create_response_from_callback(
            length.map(UInt64.init(clamping:)) ?? .max, 64 << 10,
            { context, _, room, size in
                guard let exchange: Exchange = borrowed(context), let room else { return zonelog_end_with_error }
                switch exchange.takeOutput(upTo: size) {
                case .bytes(let data):
                    data.withView { UnsafeMutableRawPointer(room).copyMemory(from: $0.start, byteCount: $0.count) }
                    return data.count
                case .end: return zonelog_end_of_stream
                case .failure: return zonelog_end_with_error
                }
            }, Unmanaged.passRetained(exchange).toOpaque(), { $0.map { Unmanaged<Exchange>.fromOpaque($0).release() } })
    }
}
