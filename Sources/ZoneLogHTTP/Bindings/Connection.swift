import CGnuTLS
import CMicroHTTPD
import Foundation
import ZoneLogBindings
import ZoneLogWeb

/// One client's connection. Only `resume` may be called off libmicrohttpd's thread.
struct Connection: @unchecked Sendable {
    let handle: OpaquePointer
    let wakeUpPipe: WakeUpPipe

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

    /// The connection's memory that the request has taken: its text, a copy of its cookies, and an entry for each
    /// header, cookie and query key.
    var headBytes: Int {
        let kinds = [MHD_HEADER_KIND, MHD_COOKIE_KIND, MHD_GET_ARGUMENT_KIND]
        let entries = kinds.reduce(0) { $0 + Int(MHD_get_connection_values(handle, $1, nil, nil)) }
        let text = zonelog_connection_info(handle, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)?.pointee.header_size ?? 0
        let cookies = MHD_lookup_connection_value(handle, MHD_HEADER_KIND, "Cookie").map { strlen($0) } ?? 0
        return text + Int(cookies) + 64 * entries
    }

    /// Writes a short, last response past the library, which drops one that it has no memory left for.
    func sendDirectly(_ response: WebResponse, reason: String, withBody: Bool) {
        let body = response.body.data ?? Data()
        let headers = response.headers.merging(["Connection": "close", "Content-Length": "\(body.count)"]) { $1 }
        let head = "HTTP/1.1 \(response.status) \(reason)\r\n" + headers.map { "\($0): \($1)\r\n" }.joined() + "\r\n"
        let session = zonelog_connection_info(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION)?.pointee.tls_session
        (Data(head.utf8) + (withBody ? body : Data())).withView { bytes in
            _ =
                session.map { gnutls_record_send(OpaquePointer($0), bytes.start, bytes.count) }
                ?? Foundation.send(descriptor, bytes.start, bytes.count, Int32(MSG_NOSIGNAL))
        }
    }

    func suspend() { MHD_suspend_connection(handle) }

    func resume() {
        MHD_resume_connection(handle)
        wakeUpPipe.wake()
    }

    /// `MHD_queue_response`. A streamed body is taken from the exchange, and so is one too large to copy.
    func send(_ response: WebResponse, of exchange: Exchange) -> Bool {
        guard
            let reply = response.body.data.flatMap({ $0.count <= 1 << 20 ? Self.reply(holding: $0) : nil })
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
