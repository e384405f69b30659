import Foundation
import ZoneLog
import ZoneLogWire

/// An HTTP response, for the host's server to send. Its length is the body's, and is not among the headers.
public struct WebResponse: Sendable {
    /// An HTTP status code, such as 200.
    public let status: Int
    /// By name in its usual case, such as `Content-Type`, unlike a request's.
    public package(set) var headers: [String: String]
    /// It is there for a `HEAD` request too, and the host leaves it out.
    public internal(set) var body: WebBody
    /// The limits that refused the request, or any of its items.
    package var limitsReached: Set<String> = []

    package init(status: Int = 200, type: String, body: WebBody) {
        self.status = status
        headers = ["Content-Type": type]
        self.body = body
    }

    package init(status: Int, text: String) {
        self.init(status: status, type: "text/plain; charset=UTF-8", body: WebBody(Data(text.utf8)))
    }
}

extension WebResponse {
    static let jsonType: String = "application/json; charset=UTF-8"

    init(status: Int = 200, json: consuming JSONWriter, id: UUID = .random()) {
        self.init(
            status: status, type: json.isPacking ? PackedBody.mediaType : Self.jsonType, body: WebBody(json.takeData()))
        limitsReached = json.limitsReached
        headers["X-Apple-Request-UUID"] = id.uuidString
    }

    static func json(_ members: (inout JSONWriter) throws -> Void) rethrows -> WebResponse {
        var json = JSONWriter()
        try json.object(members)
        return WebResponse(json: json)
    }
}

extension UUID {
    /// `UUID()` opens /dev/urandom each time on Linux, which takes longer than most replies do.
    static func random() -> UUID {
        var bytes = unsafeBitCast(
            (UInt64.random(in: 0...UInt64.max), UInt64.random(in: 0...UInt64.max)), to: uuid_t.self)
        (bytes.6, bytes.8) = (bytes.6 & 0x0F | 0x40, bytes.8 & 0x3F | 0x80)
        return UUID(uuid: bytes)
    }
}
