import Foundation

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

/// What a request's headers say of its body, and of the reply that it wants.
extension WebRequest {
    /// Other words in `Content-Encoding` are ignored, since some clients put a character set there.
    var compression: String? {
        headers["content-encoding"]?.lowercased().split { $0 == "," || $0.isWhitespace }.map(String.init)
            .first(where: ["gzip", "x-gzip", "deflate", "br", "zstd", "compress", "x-compress"].contains)
    }

    /// The part that `Range` asks for, which is empty if none of it exists.
    ///
    /// Nil means the whole. HTTP allows that answer to several ranges, and to a header that makes no sense.
    func byteRange(within size: Int, taggedAs tag: String) -> Range<Int>? {
        guard method == "GET", headers["if-range"] ?? tag == tag,
            let (_, from, to) = headers["range"]?.wholeMatch(of: /(?i)bytes=\s*([0-9]*)-([0-9]*)\s*/)?.output,
            !(from.isEmpty && to.isEmpty)
        else { return nil }
        // A number that is absent, or too large to read, is past the end.
        let (first, last) = (Int(from) ?? .max, Int(to) ?? .max)
        if from.isEmpty { return size - min(size, last)..<size }
        return first <= last ? min(size, first)..<min(size - 1, last) + 1 : nil
    }
}

extension String {
    /// Foundation takes microseconds to find that there are none.
    var withoutPercentEscapes: String? { utf8.contains(UInt8(ascii: "%")) ? removingPercentEncoding : self }
}
