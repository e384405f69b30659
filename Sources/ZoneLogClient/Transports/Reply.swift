import Foundation
import ZoneLogModel
import ZoneLogWire

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// What came back for a request. It may be from the server, or from anything on the way there.
struct Reply {
    let status: Int
    /// Nil unless the body is a JSON object.
    let object: JSONObject?
    let isPacked: Bool
    private let response: HTTPURLResponse?
    /// Whether the URL authorised itself, so that a 401 means only that it has expired.
    private let isTicketed: Bool

    private static let urlAdvice: String =
        "Check the URL. WebTransport takes the one that zonelog serve prints, such as http://127.0.0.1:8787, "
        + "or the one where the handler is mounted, without /database/1/ or anything after it."

    init(_ response: URLResponse, body: Data, isTicketed: Bool) {
        self.response = response as? HTTPURLResponse
        isPacked = PackedBody.isNamed(in: self.response?.value(forHTTPHeaderField: "Content-Type"))
        (status, self.isTicketed) = (self.response?.statusCode ?? 0, isTicketed)
        // A proxy may have changed the type, and JSON has no zero byte to mistake.
        object = try? JSONObject(parsing: body, isPacked: true)
    }

    var callID: String? { object?["callID"]?.asString }

    /// Nil unless it is an error in ZoneLog's own form.
    var serversError: ZoneLogError? {
        guard status != 200, var error = try? object?.asError(in: nil), !error.isRefusedByProxy else { return nil }
        error.retryAfter = retryAfter
        // These are about how the request arrived, and not about what it asked.
        if [405, 415, 431].contains(status) || (isTicketed && status == 401) {
            return ZoneLogError(.networkFailure, "The server did not take the request as it arrived. \(error.message)")
        }
        guard error.code == .unknownItem, error.message.contains("no such route") else { return error }
        return ZoneLogError(.unknownItem, "The server has no such route. \(Self.urlAdvice)")
    }

    /// For a reply that is not ZoneLog's. Whatever it says, this is no verdict on an edit, a zone or a token.
    var strangersError: ZoneLogError {
        let (code, finding) = diagnosis
        let reason = (object?["reason"]?.asString).map { " It says: \(Names.quoted($0))." } ?? ""
        var error = ZoneLogError(code, finding + reason, retryAfter: retryAfter)
        error.isRefusedByProxy = (300..<500).contains(status) && ![401, 407, 408, 421, 429].contains(status)
        return error
    }

    private var diagnosis: (ZoneLogError.Code, String) {
        let proxy = "A proxy, or something else before ZoneLog,"
        if (300..<400).contains(status), let newAddress {
            return (
                .networkFailure,
                "The request was redirected to \(Names.quoted(newAddress, maximumLength: 400)), and a replica follows no redirect. "
                    + (isTicketed
                        ? "Give the server its new address as --public-url."
                        : "If the server has moved, give WebTransport its new URL.")
            )
        }
        switch status {
        case 401 where !isTicketed: return (.authenticationFailed, "The server refused the token.")
        case 403: return (.permissionFailure, "\(proxy) forbade the request, with status 403.")
        case 413: return (.limitExceeded, "\(proxy) refused the request as too large, with status 413.")
        case 429: return (.requestRateLimited, "\(proxy) has had too many requests, and answered 429.")
        default:
            let advice = status >= 500 || isTicketed ? "Try again." : Self.urlAdvice
            return (.networkFailure, "The answer, with status \(status), is not one of ZoneLog's. \(advice)")
        }
    }

    /// Without its query, or the secret in an asset's URL.
    private var newAddress: String? {
        response?.value(forHTTPHeaderField: "Location").map { location in
            (URL(string: location, relativeTo: response?.url)?.absoluteString ?? location)
                .replacing(/\?.*|\/(upload|download)\/.*/, with: "")
        }
    }

    /// In seconds, and at most an hour, so that one wrong reply cannot stop a device for good.
    private var retryAfter: TimeInterval? {
        let header = response?.value(forHTTPHeaderField: "Retry-After")
        let seconds = header.flatMap { Double($0) ?? secondsUntil($0) } ?? (try? object?["retryAfter"]?.double())
        return seconds.flatMap { $0 >= 0 ? min($0, 3_600) : nil }
    }

    /// By the sender's clock, if it gives the time, since the device's may be wrong.
    private func secondsUntil(_ text: String) -> TimeInterval? {
        let format = DateFormatter()
        (format.locale, format.dateFormat) = (Locale(identifier: "en_US_POSIX"), "EEE, dd MMM yyyy HH:mm:ss zzz")
        let now = response?.value(forHTTPHeaderField: "Date").flatMap(format.date(from:))
        return format.date(from: text)?.timeIntervalSince(now ?? Date())
    }
}
