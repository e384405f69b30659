import Foundation
import ZoneLogBytes

extension BlobDirectory {
    /// Returns only chunks that have passed their checksum. A local file may be removed meanwhile.
    package final class Reader: @unchecked Sendable {
        private let name: String
        private let (size, checksum): (Int, UInt64)
        private let chunksAtOnce: Int
        private let source: (Range<Int>) throws -> Data
        /// The bytes that it has yet to return.
        private var wanted: Range<Int>
        /// A stretch of the file, and where that starts.
        private var (fetched, fetchedStart): (Data, Int) = (Data(), 0)

        private static var storedChunkSize: Int { chunkSize + 8 }

        /// - Parameter source: Returns a stretch of the file, or less if it ends sooner.
        init(
            named name: String, size: Int, checksum: UInt64, chunksAtOnce: Int,
            source: @escaping (Range<Int>) throws -> Data
        ) {
            (self.name, self.size, self.checksum, self.chunksAtOnce, self.source) = (
                name, size, checksum, chunksAtOnce, source
            )
            wanted = 0..<max(0, size)
        }

        /// It reads only the chunks that the range touches.
        package func keep(only range: Range<Int>) {
            wanted = range.clamped(to: wanted)
        }

        package func next() throws -> Data? {
            guard !wanted.isEmpty else { return nil }
            let (number, offset) = wanted.lowerBound.quotientAndRemainder(dividingBy: chunkSize)
            let (length, lead) = (min(size - number * chunkSize, chunkSize), number == 0 ? 0 : 8)
            // A chunk's checksum starts from the one before.
            let stored = try bytes(from: number * Self.storedChunkSize - lead, count: lead + length + 8)
            let isSound =
                try stored.count == lead + length + 8
                && stored.withView { bytes in
                    let chain = try XXH64.hash(
                        bytes.slice(from: lead, count: length), seed: lead == 0 ? 0 : bytes.integer(at: 0))
                    return try bytes.integer(at: lead + length) == chain
                        && (number * chunkSize + length < size || chain == checksum)
                }
            guard isSound else {
                throw StorageError(.damaged, "The file of asset \(name) fails its checksum. Restore it from a backup.")
            }
            let count = min(length - offset, wanted.count)
            wanted = wanted.dropFirst(count)
            return stored.withView { Data(bytes: $0.start + lead + offset, count: count) }
        }

        private func bytes(from start: Int, count: Int) throws -> Data {
            if start + count > fetchedStart + fetched.count {
                // The first chunk comes alone, as some callers only look whether there is one.
                let more = fetched.isEmpty ? 0 : min(chunksAtOnce - 1, (wanted.count - 1) / chunkSize)
                (fetched, fetchedStart) = (try source(start..<start + count + more * Self.storedChunkSize), start)
            }
            return fetched.dropFirst(start - fetchedStart).prefix(count)
        }
    }
}

extension FileHandle {
    func bytes(in range: Range<Int>) throws -> Data {
        var (bytes, done) = (Data(count: range.count), 0)
        try bytes.withUnsafeMutableBytes { room in
            while done < room.count {
                let count = pread(
                    fileDescriptor, room.baseAddress?.advanced(by: done), room.count - done,
                    off_t(range.lowerBound + done))
                if count == 0 { return }
                if count < 0 && errno != EINTR { throw StorageError(code: errno, while: "read an asset's file") }
                done += max(0, count)
            }
        }
        return bytes.prefix(done)
    }
}
