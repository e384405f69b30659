import Dispatch
import Foundation
import ZoneLogModel

/// Runs work that blocks on the disk where it holds up none of the host's tasks.
func offThePool<Output: Sendable>(_ work: @escaping @Sendable () throws -> Output) async throws -> Output {
    try await withCheckedThrowingContinuation { continuation in
        DispatchQueue.global().async {
            continuation.resume(with: Result(catching: work).mapError(ZoneLogError.translating))
        }
    }
}

/// A file of the caller's, whose failures are the caller's to mend.
struct FileAccess: Sendable {
    private let handle: FileHandle
    private let path: String
    let size: Int

    init(reading file: URL) throws {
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

    init(creating path: String) throws {
        let descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
        guard descriptor >= 0 else { throw Self.failure("create", path, String(cString: strerror(errno))) }
        (self.path, handle, size) = (path, FileHandle(fileDescriptor: descriptor, closeOnDealloc: true), 0)
    }

    func read(upTo count: Int) throws -> Data? {
        do { return try handle.read(upToCount: count).flatMap { $0.isEmpty ? nil : $0 } } catch {
            throw Self.failure("read", path, error.localizedDescription)
        }
    }

    func write(_ bytes: Data) throws {
        do { try handle.write(contentsOf: bytes) } catch {
            throw Self.failure("write", path, error.localizedDescription)
        }
    }

    func move(to destination: String) throws {
        guard rename(path, destination) == 0 else {
            throw Self.failure("create", destination, String(cString: strerror(errno)))
        }
    }

    private static func failure(_ verb: String, _ path: String, _ cause: String) -> ZoneLogError {
        ZoneLogError(.storageFailure, "Could not \(verb) \(Names.quoted(path)) (\(cause)).")
    }
}
