import Foundation
import ZoneLog

/// A bound TCP socket. Binding it here, and not in libmicrohttpd, gives a failure its reason.
struct ListeningSocket {
    let descriptor: Int32
    let address: SocketAddress

    init(host: String, port: Int) throws {
        func failure(_ reason: UnsafePointer<CChar>?) -> ZoneLogError {
            ZoneLogError(
                .invalidArguments,
                "Could not listen on \(Names.quoted(host)), port \(port) (\(reason.map(String.init(cString:)) ?? "")). Choose another --host or --port."
            )
        }
        var (hints, found): (addrinfo, UnsafeMutablePointer<addrinfo>?) = (addrinfo(), nil)
        hints.ai_protocol = Int32(IPPROTO_TCP)
        let code = getaddrinfo(host, String(port), &hints, &found)
        defer { found.map { freeaddrinfo($0) } }
        guard code == 0, let place = found?.pointee else { throw failure(gai_strerror(code)) }

        let socket = socket(place.ai_family, place.ai_socktype, place.ai_protocol)
        var (on, size): (Int32, socklen_t) = (1, place.ai_addrlen)
        guard socket >= 0, setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, 4) == 0,
            setsockopt(socket, Int32(IPPROTO_TCP), TCP_NODELAY, &on, 4) == 0,
            bind(socket, place.ai_addr, size) == 0, listen(socket, 65_535) == 0,
            getsockname(socket, place.ai_addr, &size) == 0
        else {
            defer { close(socket) }
            throw failure(strerror(errno))
        }
        descriptor = socket
        address = SocketAddress(place.ai_addr)
    }

    /// Raises the limit on open files as far as it goes.
    /// - Returns: How many connections it leaves room for, each of which may have an asset open too.
    static func roomForConnections() -> Int {
        var limit = rlimit()
        #if os(Linux)
        let resource = Int32(RLIMIT_NOFILE.rawValue)
        #else
        let resource = RLIMIT_NOFILE
        #endif
        getrlimit(resource, &limit)
        var raised = rlimit(rlim_cur: min(limit.rlim_max, 1 << 20), rlim_max: limit.rlim_max)
        if raised.rlim_cur > limit.rlim_cur && setrlimit(resource, &raised) == 0 { limit = raised }
        return max(1, Int(clamping: limit.rlim_cur) / 2 - 32)
    }
}
