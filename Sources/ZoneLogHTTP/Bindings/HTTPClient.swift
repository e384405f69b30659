import CCurl
import Foundation
import ZoneLogBytes

/// Makes the server's own requests to one URL that the operator named, one at a time, by libcurl. It follows no redirect,
/// and bounds a reply's time and size.
///
/// URLSession on Linux traps on some replies, such as one that ends among its headers.
final class HTTPClient: @unchecked Sendable {
    struct Reply: Sendable {
        let status: Int
        /// Zero if it gave none.
        let retryAfter: Duration
        /// Nil if it is longer than was allowed.
        let body: Data?
    }

    /// Its reason has no part of the URL, which may be secret.
    struct Failure: Error, CustomStringConvertible {
        let description: String
    }

    /// What libcurl's callbacks are given.
    private final class Transfer: Sendable {
        let replyBytes: Int
        let body: Locked<Data> = Locked(Data())
        let isCancelled: Locked<Bool> = Locked(false)

        init(replyBytes: Int) {
            self.replyBytes = replyBytes
        }
    }

    private static let startUp: CURLcode = curl_global_init(Int(CURL_GLOBAL_DEFAULT))

    private let url: URL
    private let replyBytes: Int
    private let seconds: Int
    /// A transfer blocks this queue, and only the queue uses the handle, which keeps a connection open between transfers.
    private let queue: DispatchQueue = DispatchQueue(label: "ZoneLog HTTP client")
    private let handle: UnsafeMutableRawPointer?

    init(of url: URL, replyBytes: Int, seconds: Int) {
        (self.url, self.replyBytes, self.seconds) = (url, replyBytes, seconds)
        handle = Self.startUp == CURLE_OK ? curl_easy_init() : nil
    }

    deinit {
        curl_easy_cleanup(handle)
    }

    /// A GET, or with a body a POST. Cancelling ends it within about a second.
    func send(headers: [String: String], body: Data? = nil) async throws -> Reply {
        let transfer = Transfer(replyBytes: replyBytes)
        return try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { continuation in
                queue.async { continuation.resume(with: Result { try self.perform(transfer, headers, body) }) }
            }
        } onCancel: {
            transfer.isCancelled.withLock { $0 = true }
        }
    }

    /// `curl_easy_perform`
    private func perform(_ transfer: Transfer, _ headers: [String: String], _ body: Data?) throws -> Reply {
        guard let handle else { throw Failure(description: "libcurl could not start") }
        var lines = curl_slist_append(nil, "Expect:")
        for (name, value) in headers { lines = curl_slist_append(lines, "\(name): \(value)") }
        defer {
            // The handle must keep no pointer to the headers or the transfer.
            curl_easy_reset(handle)
            curl_slist_free_all(lines)
        }
        configure(handle, for: transfer)
        zonelog_curl_set_pointer(handle, CURLOPT_HTTPHEADER, lines)
        body?.withView { bytes in
            zonelog_curl_set_number(handle, CURLOPT_POSTFIELDSIZE, bytes.count)
            zonelog_curl_set_pointer(handle, CURLOPT_COPYPOSTFIELDS, bytes.start)
        }
        let code = curl_easy_perform(handle)
        let received = transfer.body.withLock { $0 }
        let isTooLong = received.count > replyBytes
        guard code == CURLE_OK || isTooLong else {
            if transfer.isCancelled.withLock({ $0 }) { throw CancellationError() }
            throw Failure(description: String(cString: curl_easy_strerror(code)))
        }
        return Reply(
            status: zonelog_curl_status(handle), retryAfter: .seconds(zonelog_curl_retry_after(handle)),
            body: isTooLong ? nil : received)
    }

    private func configure(_ handle: UnsafeMutableRawPointer, for transfer: Transfer) {
        zonelog_curl_set_text(handle, CURLOPT_URL, url.absoluteString)
        zonelog_curl_set_text(handle, CURLOPT_USERAGENT, "ZoneLog")
        zonelog_curl_set_number(handle, CURLOPT_TIMEOUT, seconds)
        zonelog_curl_set_number(handle, CURLOPT_NOSIGNAL, 1)
        // To a proxy that the environment names, loopback would be another machine.
        if url.isOnLoopback { zonelog_curl_set_text(handle, CURLOPT_PROXY, "") }
        if let authorities = getenv("SSL_CERT_FILE") { zonelog_curl_set_text(handle, CURLOPT_CAINFO, authorities) }
        zonelog_curl_set_callbacks(
            handle, Unmanaged.passUnretained(transfer).toOpaque(),
            { bytes, _, count, context in
                guard let transfer: Transfer = borrowed(context), let bytes else { return 0 }
                return transfer.body.withLock { body in
                    body += Data(bytes: bytes, count: count)
                    return body.count > transfer.replyBytes ? 0 : count
                }
            },
            { context, _, _, _, _ in (borrowed(context) as Transfer?)?.isCancelled.withLock { $0 } == false ? 0 : 1 })
    }
}

extension URL {
    package var isOnLoopback: Bool { ["localhost", "127.0.0.1", "::1"].contains(host()) }
}
