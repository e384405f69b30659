import CCurl
import Foundation
import ZoneLogBytes

/// Makes our own requests to URLs that the operator named, by libcurl. It follows no redirect, and bounds a reply's time
/// and size.
///
/// URLSession on Linux traps on some replies, such as one that ends among its headers.
package final class HTTPClient: Sendable {
    package struct Request: Sendable {
        package let method: String
        package let url: URL
        package var headers: [String: String]
        package var body: Data?
        package let replyBytes: Int
        package let seconds: Int
        /// For how long nothing may arrive or leave, if that is less.
        package var idleSeconds: Int?
        /// For AWS Signature Version 4.
        package var signer: (scope: String, keyID: String, secret: String)?

        package init(
            _ method: String, _ url: URL, headers: [String: String], body: Data? = nil, replyBytes: Int, seconds: Int
        ) {
            (self.method, self.url, self.headers, self.body) = (method, url, headers, body)
            (self.replyBytes, self.seconds) = (replyBytes, seconds)
        }
    }

    package struct Reply: Sendable {
        package let status: Int
        /// Zero if it gave none.
        package let retryAfter: Duration
        package let entityTag: String?
        /// Nil if it is longer than was allowed.
        package let body: Data?
    }

    /// Its reason has no part of the URL, which may be secret.
    package struct Failure: Error, CustomStringConvertible {
        package let description: String
    }

    /// It keeps a connection open between transfers, and makes one at a time.
    private final class Handle: @unchecked Sendable {
        let pointer: UnsafeMutableRawPointer? = startUp == CURLE_OK ? curl_easy_init() : nil

        deinit {
            curl_easy_cleanup(pointer)
        }
    }

    /// What libcurl's callbacks are given.
    private final class Transfer {
        let replyBytes: Int
        var body: Data = Data()

        init(replyBytes: Int) {
            self.replyBytes = replyBytes
        }
    }

    private static let startUp: CURLcode = curl_global_init(Int(CURL_GLOBAL_DEFAULT))
    private static var maximumIdle: Int { 16 }

    private let idle: Locked<[Handle]> = Locked([])

    package init() {}

    package func send(_ request: Request) async throws -> Reply {
        try await Lanes.blocking { try self.perform(request) }
    }

    /// `curl_easy_perform`. It blocks, and cancelling the task ends it within about a second.
    package func perform(_ request: Request) throws -> Reply {
        let (owner, transfer) = (idle.withLock { $0.popLast() } ?? Handle(), Transfer(replyBytes: request.replyBytes))
        guard let handle = owner.pointer else { throw Failure(description: "libcurl could not start") }
        // libcurl would sign the header that this turns off.
        var lines = request.signer == nil ? curl_slist_append(nil, "Expect:") : nil
        for (name, value) in request.headers { lines = curl_slist_append(lines, "\(name): \(value)") }
        defer {
            // The handle must keep no pointer to the headers or the transfer.
            curl_easy_reset(handle)
            curl_slist_free_all(lines)
            idle.withLock { if $0.count < Self.maximumIdle { $0.append(owner) } }
        }
        configure(handle, for: request)
        setCallbacks(of: handle, for: transfer)
        zonelog_curl_set_pointer(handle, CURLOPT_HTTPHEADER, lines)
        let code = curl_easy_perform(handle)
        let isTooLong = transfer.body.count > request.replyBytes
        guard code == CURLE_OK || isTooLong else {
            try Task.checkCancellation()
            throw Failure(description: String(cString: curl_easy_strerror(code)))
        }
        return Reply(
            status: zonelog_curl_status(handle), retryAfter: .seconds(zonelog_curl_retry_after(handle)),
            entityTag: zonelog_curl_header(handle, "ETag").map { String(cString: $0) },
            body: isTooLong ? nil : transfer.body)
    }

    private func configure(_ handle: UnsafeMutableRawPointer, for request: Request) {
        zonelog_curl_set_text(handle, CURLOPT_URL, request.url.absoluteString)
        zonelog_curl_set_text(handle, CURLOPT_CUSTOMREQUEST, request.method)
        zonelog_curl_set_text(handle, CURLOPT_USERAGENT, "ZoneLog")
        zonelog_curl_set_number(handle, CURLOPT_TIMEOUT, request.seconds)
        zonelog_curl_set_number(handle, CURLOPT_NOSIGNAL, 1)
        if let seconds = request.idleSeconds {
            zonelog_curl_set_number(handle, CURLOPT_CONNECTTIMEOUT, seconds)
            zonelog_curl_set_number(handle, CURLOPT_LOW_SPEED_TIME, seconds)
            zonelog_curl_set_number(handle, CURLOPT_LOW_SPEED_LIMIT, 1)
        }
        if let (scope, keyID, secret) = request.signer {
            zonelog_curl_set_text(handle, CURLOPT_AWS_SIGV4, scope)
            zonelog_curl_set_text(handle, CURLOPT_USERNAME, keyID)
            zonelog_curl_set_text(handle, CURLOPT_PASSWORD, secret)
        }
        request.body?.withView { bytes in
            zonelog_curl_set_number(handle, CURLOPT_POSTFIELDSIZE, bytes.count)
            zonelog_curl_set_pointer(handle, CURLOPT_COPYPOSTFIELDS, bytes.start)
        }
        // To a proxy that the environment names, loopback would be another machine.
        if request.url.isOnLoopback { zonelog_curl_set_text(handle, CURLOPT_PROXY, "") }
        if let authorities = getenv("SSL_CERT_FILE") { zonelog_curl_set_text(handle, CURLOPT_CAINFO, authorities) }
    }

    private func setCallbacks(of handle: UnsafeMutableRawPointer, for transfer: Transfer) {
        zonelog_curl_set_callbacks(
            handle, Unmanaged.passUnretained(transfer).toOpaque(),
            { bytes, _, count, context in
                guard let transfer: Transfer = borrowed(context), let bytes else { return 0 }
                transfer.body += Data(bytes: bytes, count: count)
                return transfer.body.count > transfer.replyBytes ? 0 : count
            },
            { _, _, _, _, _ in Task.isCancelled ? 1 : 0 })
    }
}

extension URL {
    package var isOnLoopback: Bool { ["localhost", "127.0.0.1", "::1"].contains(host()) }
}
