import CLMDB
import Foundation
import ZoneLogBytes

/// An open store of ordered bytes. Any number of threads may read it while one at a time writes.
package final class Environment: Sendable {
    private struct State {
        var file: MappedFile?
        var transactionCount: Int = 0
        var isClosing: Bool = false
    }

    /// Closing a second LMDB environment on one file would drop the locks of the first, so they share one.
    private static let openFiles: Locked<[StoreDirectory.FileIdentity: (file: MappedFile, users: Int)]> = Locked([:])

    private let directory: StoreDirectory
    private let identity: StoreDirectory.FileIdentity
    private let state: Locked<State>

    /// Whether opening made the store.
    package let wasCreated: Bool

    package init(path: String, layout: Layout, mapSize: Int, createsIfMissing: Bool) throws {
        let directory = StoreDirectory(path: path)
        if createsIfMissing, try directory.dataFileIdentity() == nil {
            wasCreated = try directory.createDataFile { try MappedFile.create(file: $0, layout: layout) }
        } else {
            wasCreated = false
        }
        guard let identity = try directory.dataFileIdentity() else {
            throw StorageError(.missing, "There is no store at \(path).")
        }
        let file = try Self.openFiles.withLock { files in
            let file = try files[identity]?.file ?? MappedFile.open(directory, layout: layout, mapSize: mapSize)
            files[identity, default: (file, 0)].users += 1
            return file
        }
        self.directory = directory
        self.identity = identity
        state = Locked(State(file: file))
    }

    deinit {
        close()
    }

    /// Waits for running transactions, then lets go of the file. Later calls throw.
    package func close() {
        state.withLock { $0.isClosing = true }
        state.wait(until: { $0.transactionCount == 0 }) { state in
            guard state.file != nil else { return }
            state.file = nil
            // The last reference goes under the lock, so nobody reopens the file while it closes.
            Self.openFiles.withLock { files in
                files[identity]?.users -= 1
                if files[identity]?.users == 0 { files[identity] = nil }
            }
        }
    }

    package func read<Output>(_ body: (Transaction) throws -> Output) throws -> Output {
        try withFile { file in
            let transaction = try Transaction(of: file, flags: MDB_RDONLY)
            defer { mdb_txn_abort(transaction.handle) }
            return try body(transaction)
        }
    }

    /// Runs `body` and returns once its writes are on disk. If it throws, nothing is written.
    ///
    /// This blocks on the disk and on other writers, and `body` must not begin another write.
    /// - Returns: The transaction's number, if it wrote anything.
    @discardableResult
    package func write(_ body: (WriteTransaction) throws -> Void) throws -> Int? {
        try withFile { file in
            if file.hasFailedSync.withLock({ $0 }) {
                throw StorageError(
                    .failed, "An earlier write did not reach the disk. Check the disk, then close and reopen the store."
                )
            }
            let transaction = try WriteTransaction(of: file, flags: 0)
            let number = transaction.number
            defer { transaction.hasFreedCursors = true }
            do {
                try body(transaction)
                try transaction.storeWriteBuffer()
            } catch {
                mdb_txn_abort(transaction.handle)
                throw error
            }
            try checkCommit(mdb_txn_commit(transaction.handle), of: file)
            return transaction.writeCount > 0 ? number : nil
        }
    }

    /// The number of the last write, by any process, that readers can see. It is local to this file, so it must not be stored.
    package func lastTransactionNumber() throws -> Int {
        try read(\.number)
    }

    package func hasFailedSync() throws -> Bool {
        try withFile { $0.hasFailedSync.withLock { $0 } }
    }

    package func fileSize() throws -> Int {
        try withFile { try $0.size() }
    }

    /// Makes a store that appears only once it is whole. `build` makes it in a directory of its own, and closes it.
    package static func create(at path: String, build: (_ directory: String) throws -> Void) throws {
        let destination = StoreDirectory(path: path)
        let wasCreated = try destination.createDataFile { unfinished in
            try destination.withStagingDirectory { staging in
                try build(staging.path)
                let blobs = "/" + StoreDirectory.blobsName
                if access(staging.path + blobs, F_OK) == 0 {
                    try checkSystem(rename(staging.path + blobs, path + blobs), "create \(path + blobs)")
                    try StoreDirectory.sync(path)
                }
                try checkSystem(rename(staging.dataFile, unfinished), "create \(destination.dataFile)")
            }
        }
        guard wasCreated else {
            throw StorageError(.incompatible, "\(path) already holds a store. Choose an empty directory.")
        }
    }

    /// Adds another store's rows to a table that has none after them.
    ///
    /// LMDB's own copy takes whole pages, whose unused parts and inner keys can hold bytes of rows long deleted.
    package func copyRows(of table: Table, prefix: ByteString = [], from source: Transaction) throws {
        var (rows, byteCount): ([Cursor.Row], Int) = ([], 0)
        func flush() throws {
            try write { for row in rows { try $0.store(row.value, for: row.key, in: table, flags: MDB_APPEND) } }
            (rows, byteCount) = ([], 0)
        }
        try source.scan(table, prefix: prefix) { row in
            rows.append(row)
            byteCount += row.key.count + row.value.count
            if byteCount >= 16 << 20 { try flush() }
            return true
        }
        try flush()
    }

    package func releaseDeadReaders() {
        try? withFile { $0.releaseDeadReaders() }
    }

    private func checkCommit(_ code: Int32, of file: MappedFile) throws {
        guard code != MDB_SUCCESS else { return }
        // LMDB reports a write that ran out of room as EIO.
        let cause = code != EIO ? code : directory.isDiskFull ? ENOSPC : directory.hasReachedSizeLimit ? EFBIG : EIO
        let error = StorageError(code: cause, while: "commit")
        guard error.kind == .failed else { throw error }
        file.hasFailedSync.withLock { $0 = true }
        throw StorageError(
            .failed,
            "\(error.message) The change may or may not be stored. Check the disk, then close and reopen the store.")
    }

    private func withFile<Output>(_ body: (MappedFile) throws -> Output) throws -> Output {
        // Unretained, so that `close` holds the last reference; the count keeps the file open meanwhile.
        let file: Unmanaged<MappedFile> = try state.withLock { state in
            guard let file = state.file, !state.isClosing else { throw StorageError(.closed, "The store is closed.") }
            state.transactionCount += 1
            return .passUnretained(file)
        }
        defer {
            let isAwaited = state.withLock { state in
                state.transactionCount -= 1
                return state.isClosing
            }
            if isAwaited { state.wakeWaiters() }
        }
        return try body(file.takeUnretainedValue())
    }
}
