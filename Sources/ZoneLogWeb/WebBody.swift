import Foundation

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
