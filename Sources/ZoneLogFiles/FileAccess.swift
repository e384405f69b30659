import CSync
import Foundation
import ZoneLogBytes
import ZoneLogModel

/// A file of the caller's, whose failures are the caller's to mend.
package struct FileAccess: Sendable {
    private let handle: FileHandle
    private let path: String
    package let size: Int

    package init(reading file: URL) throws {
        path = try file.filePath()
        var status = stat()
        guard stat(path, &status) == 0, status.st_mode & S_IFMT == S_IFREG,
            let handle = FileHandle(forReadingAtPath: path)
        else {
            throw ZoneLogError(
                .assetFileNotFound,
                "\(Names.quoted(path)) is not a file that can be read. Check its path and permissions.")
        }
        self.handle = handle
        size = Int(status.st_size)
    }

    /// Makes the file if it is missing.
    package init(appendingTo path: String, flags: Int32 = 0) throws {
        let descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0o600)
        guard descriptor >= 0 else { throw Self.failure("create", path, String(cString: strerror(errno))) }
        (self.path, handle, size) = (
            path, FileHandle(fileDescriptor: descriptor, closeOnDealloc: true), Int(lseek(descriptor, 0, SEEK_END))
        )
    }

    package func read(upTo count: Int) throws -> Data? {
        do { return try handle.read(upToCount: count).flatMap { $0.isEmpty ? nil : $0 } } catch {
            throw Self.failure("read", path, error.localizedDescription)
        }
    }

    package func write(_ bytes: Data) throws {
        do { try handle.write(contentsOf: bytes) } catch {
            throw Self.failure("write", path, error.localizedDescription)
        }
    }

    /// Puts a file's contents, or a folder's names, on the disk.
    package static func sync(_ path: String) throws {
        let descriptor = open(path, O_RDONLY | O_CLOEXEC)
        defer { close(descriptor) }
        guard descriptor >= 0, zonelog_sync(descriptor) == 0 else {
            throw failure("sync", path, String(cString: strerror(errno)))
        }
    }

    private func move(to destination: String) throws {
        guard rename(path, destination) == 0 else {
            throw Self.failure("create", destination, String(cString: strerror(errno)))
        }
    }

    private static func failure(_ verb: String, _ path: String, _ cause: String) -> ZoneLogError {
        ZoneLogError(.storageFailure, "Could not \(verb) \(Names.quoted(path)) (\(cause)).")
    }
}

extension FileAccess {
    /// The file appears only once it is whole, and replaces any that is there.
    package static func write<Chunks: AsyncSequence>(
        _ chunks: Chunks, size: Int, to file: URL, progress: (Double) -> Void = { _ in }
    )
        async throws where Chunks.Element == Data
    {
        let unfinished = try file.filePath() + ".\(UUID().uuidString).part"
        defer { unlink(unfinished) }
        let output = try FileAccess(appendingTo: unfinished, flags: O_EXCL)
        var done = 0
        for try await chunk in chunks {
            try await Lanes.blocking { try output.write(chunk) }
            done += chunk.count
            if done < size { progress(Double(done) / Double(size)) }
        }
        try output.move(to: file.filePath())
        progress(1)
    }

    /// As `write`.
    package static func copy(_ source: URL, to file: URL) async throws {
        let input = try FileAccess(reading: source)
        try await write(input.chunks, size: input.size, to: file)
    }

    /// The file's bytes, a chunk at a time.
    package var chunks: AsyncThrowingStream<Data, any Error> {
        AsyncThrowingStream { try await Lanes.blocking { try read(upTo: Asset.chunkSize) } }
    }

    /// Of the rest of the file, as `Asset.checksum`.
    package func checksum() async throws -> UInt64 {
        try await chunks.reduce(0) { chain, chunk in chunk.withView { XXH64.hash($0, seed: chain) } }
    }
}

extension URL {
    package func filePath() throws -> String {
        guard isFileURL, !path.isEmpty, !path.utf8.contains(0) else {
            throw ZoneLogError(.invalidArguments, "\(Names.quoted(absoluteString)) is not a file URL.")
        }
        return path
    }
}
