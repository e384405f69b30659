import CLMDB
import CSync
import Foundation
import ZoneLogBytes

/// Large values as files, each a run of chunks with a checksum after every one. Names must be safe as file names.
package struct BlobDirectory: Sendable {
    package static var chunkSize: Int { 256 << 10 }

    /// If set, published files go there, and are read from there.
    package let remote: (any RemoteBlobs)?
    private let path: String

    private static var unfinishedSuffix: String { ".part" }

    package init(inStore directory: String, remote: (any RemoteBlobs)? = nil) {
        (path, self.remote) = (directory + "/" + StoreDirectory.blobsName, remote)
    }

    /// Takes bytes under a temporary name, which it removes unless it is published.
    package final class Writer: @unchecked Sendable {
        package private(set) var size: Int = 0
        private var chain: UInt64 = 0
        private var pending: Data = Data()
        private let descriptor: Int32
        private let directory: BlobDirectory
        private let (name, unfinished): (String, String)

        fileprivate init(named name: String, in directory: BlobDirectory) throws {
            try StoreDirectory.makeDirectory(directory.path)
            (self.directory, self.name) = (directory, name)
            unfinished =
                directory.file(name) + "-" + UInt64.random(in: 0...UInt64.max).hexadecimal
                + BlobDirectory.unfinishedSuffix
            descriptor = try checkSystem(
                open(unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600), "create an asset's file")
        }

        deinit {
            close(descriptor)
            unlink(unfinished)
        }

        package func append(_ bytes: Data) throws {
            size += bytes.count
            var rest = bytes[...]
            while !rest.isEmpty {
                let taken = rest.prefix(BlobDirectory.chunkSize - pending.count)
                pending.append(taken)
                rest = rest.dropFirst(taken.count)
                if pending.count == BlobDirectory.chunkSize { try writeChunk() }
            }
        }

        /// Syncs the bytes.
        /// - Returns: Their checksum.
        package func finish() throws -> UInt64 {
            if !pending.isEmpty { try writeChunk() }
            try checkSystem(zonelog_sync(descriptor), "sync an asset's file")
            return chain
        }

        /// Gives the finished file its name, durably.
        package func publish() throws {
            if let remote = directory.remote { return try remote.store(file: unfinished, as: name) }
            let file = directory.file(name)
            // A write that is tried again has already renamed it.
            if rename(unfinished, file) != 0 && (errno != ENOENT || access(file, F_OK) != 0) {
                throw StorageError(code: errno, while: "store an asset")
            }
            try StoreDirectory.sync(directory.path)
        }

        private func writeChunk() throws {
            chain = pending.withView { XXH64.hash($0, seed: chain) }
            withUnsafeBytes(of: chain.littleEndian) { pending.append(contentsOf: $0) }
            try pending.withView { bytes in
                var done = 0
                while done < bytes.count {
                    let count = write(descriptor, bytes.start + done, bytes.count - done)
                    if count < 0 && errno != EINTR { throw StorageError(code: errno, while: "write an asset's file") }
                    done += max(0, count)
                }
            }
            pending.removeAll(keepingCapacity: true)
        }
    }

    package func create(_ name: String) throws -> Writer {
        try Writer(named: name, in: self)
    }

    /// - Parameter ifGone: Throws if it has a better reason than damage for a remote file to be missing.
    package func read(_ name: String, size: Int, checksum: UInt64, ifGone: @escaping @Sendable () throws -> Void = {})
        throws -> Reader
    {
        let missing = StorageError(.damaged, "The file of asset \(name) is missing. Restore it from a backup.")
        guard let remote else {
            let descriptor = open(file(name), O_RDONLY | O_CLOEXEC)
            guard descriptor >= 0 else {
                throw errno == ENOENT ? missing : StorageError(code: errno, while: "open an asset")
            }
            let handle = FileHandle(fileDescriptor: descriptor, closeOnDealloc: true)
            return Reader(named: name, size: size, checksum: checksum, chunksAtOnce: 1, source: handle.bytes(in:))
        }
        return Reader(named: name, size: size, checksum: checksum, chunksAtOnce: 16) { range in
            if let bytes = try remote.bytes(of: name, in: range) { return bytes }
            try ifGone()
            throw missing
        }
    }

    package func file(_ name: String) -> String { path + "/" + name }

    package func contains(_ name: String) -> Bool {
        access(file(name), F_OK) == 0
    }

    package func remove(_ name: String) {
        unlink(file(name))
    }

    /// The files that were published here. On the way it removes unfinished ones that nothing has written to since `time`.
    package func names(removingUnfinishedBefore time: Date) -> [String] {
        ((try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []).filter { name in
            guard name.hasSuffix(Self.unfinishedSuffix) else { return true }
            let written =
                try? FileManager.default.attributesOfItem(atPath: file(name))[.modificationDate] as? Date
            if written.map({ $0 < time }) == true { remove(name) }
            return false
        }
    }
}

/// Keeps a `BlobDirectory`'s files for several machines. Every call blocks.
package protocol RemoteBlobs: Sendable {
    func store(file: String, as name: String) throws
    /// Nil if there is no such file.
    func bytes(of name: String, in range: Range<Int>) throws -> Data?
    func remove(_ name: String) throws
    func names() throws -> [String]
}
