import Foundation
import ZoneLog

/// The contents of the first part of a `multipart/form-data` body, which is how some clients upload an asset.
struct FormPart: AsyncSequence, Sendable {
    static var maximumHeadBytes: Int { 8 << 10 }

    let body: WebBody
    let boundary: String

    /// Nil for any other content type.
    static func boundary(inType type: String) -> String? {
        let parts = type.split(separator: ";").map { $0.trimmingCharacters(in: .whitespaces) }
        guard parts.first?.lowercased() == "multipart/form-data" else { return nil }
        return parts.first { $0.lowercased().hasPrefix("boundary=") }?.dropFirst("boundary=".count).filter {
            $0 != "\""
        }
    }

    func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(chunks: body.makeAsyncIterator(), delimiter: Data("\r\n--\(boundary)".utf8))
    }

    struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var chunks: WebBody.AsyncIterator
        fileprivate let delimiter: Data
        fileprivate var held: Data = Data()
        fileprivate var hasBegun: Bool = false
        fileprivate var hasEnded: Bool = false

        mutating func next() async throws -> Data? {
            while !hasEnded {
                guard let chunk = try await chunks.next(), hasBegun || held.count <= FormPart.maximumHeadBytes else {
                    throw ZoneLogError(
                        .invalidArguments, "The form has no whole part. Send the asset's raw bytes instead.")
                }
                held += chunk
                if !hasBegun {
                    guard let blankLine = held.range(of: Data("\r\n\r\n".utf8)) else { continue }
                    (held, hasBegun) = (Data(held[blankLine.upperBound...]), true)
                }
                // The end of what has come may be the start of the delimiter.
                let found = held.range(of: delimiter)
                let ready = found.map { held[..<$0.lowerBound] } ?? held.dropLast(delimiter.count)
                (held, hasEnded) = (Data(held.dropFirst(ready.count)), found != nil)
                if !ready.isEmpty { return Data(ready) }
            }
            return nil
        }
    }
}
