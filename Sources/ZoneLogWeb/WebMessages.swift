import Foundation
import ZoneLog
import ZoneLogWire

/// An HTTP request, as the host's server received it.
public struct WebRequest: Sendable {
    /// In upper case, such as `POST`. It is compared exactly.
    public let method: String
    /// The path and query as they were sent, with their percent escapes.
    public let target: String
    /// By name in lower case.
    public let headers: [String: String]
    /// A `content-length` header, or else its `length`, is held against the route's limit before any of it is read.
    public let body: WebBody
    package let path: String
    private let queryText: [UInt8]

    /// Puts the headers' names in lower case. Of two that differ only in case, either may be kept.
    public init(method: String, target: String, headers: [String: String] = [:], body: WebBody = WebBody()) {
        self.method = method
        self.target = target
        self.headers = Dictionary(headers.map { ($0.key.lowercased(), $0.value) }) { first, _ in first }
        self.body = body
        let mark = target.utf8.firstIndex(of: UInt8(ascii: "?")) ?? target.endIndex
        (path, queryText) = (
            String(decoding: target.utf8[..<mark], as: UTF8.self), Array(target.utf8[mark...].dropFirst())
        )
    }

    /// The decoded value of a key in the query, such as `ckWebAuthToken`.
    public func query(_ key: String) -> String? {
        for pair in queryText.split(separator: UInt8(ascii: "&")) {
            let name = pair.prefix { $0 != UInt8(ascii: "=") }
            guard name.elementsEqual(key.utf8) else { continue }
            let spaced = pair.dropFirst(name.count + 1).map { $0 == UInt8(ascii: "+") ? UInt8(ascii: " ") : $0 }
            // One that cannot be decoded must not pass for absent.
            return String(decoding: spaced, as: UTF8.self).withoutPercentEscapes ?? ""
        }
        return nil
    }
}

extension String {
    /// Foundation takes microseconds to find that there are none.
    var withoutPercentEscapes: String? { utf8.contains(UInt8(ascii: "%")) ? removingPercentEncoding : self }
}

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

/// The bytes of a request or response. An asset's come a chunk at a time, and are never all in memory.
public struct WebBody: AsyncSequence, Sendable {
    /// Nil if it is not known beforehand.
    public let length: Int?
    /// Set unless it is streamed.
    package let data: Data?
    private let start: @Sendable () -> AsyncIterator

    /// Bytes that are already in memory. They come as one chunk, or none if empty, and can be read again.
    public init(_ data: Data = Data()) {
        (length, self.data) = (data.count, data)
        start = {
            var rest = data.isEmpty ? nil : data
            return AsyncIterator { rest.take() }
        }
    }

    /// Reads `chunks` only as it is iterated. The `length` is in bytes, and is taken on trust.
    public init<Chunks: AsyncSequence & Sendable>(streaming chunks: Chunks, length: Int? = nil)
    where Chunks.Element == Data {
        (self.length, data) = (length, nil)
        start = {
            var iterator = chunks.makeAsyncIterator()
            return AsyncIterator { try await iterator.next() }
        }
    }

    public func makeAsyncIterator() -> AsyncIterator { start() }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let read: () async throws -> Data?

        public mutating func next() async throws -> Data? { try await read() }
    }

    /// Nil if there are more bytes than that.
    package func collect(upTo limit: Int) async throws -> Data? {
        if let data { return data.count <= limit ? data : nil }
        var whole = Data()
        for try await chunk in self {
            guard chunk.count <= limit - whole.count else { return nil }
            whole += chunk
        }
        return whole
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
