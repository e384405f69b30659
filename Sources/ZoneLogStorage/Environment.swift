import CLMDB
import Foundation
import ZoneLogBytes

/// An open store of ordered bytes. Any number of threads may read it while one at a time writes.
package final class Environment: Sendable {
    private let directory: StoreDirectory
    private let shared: SharedFile
    private let use: SharedFile.Use = SharedFile.Use()
    private let lockTimeout: Duration
    /// Whether opening made the store.
    package let wasCreated: Bool

    /// - Parameter migrations: Those from older formats. It blocks while one runs, here or in another process.
    package init(
        path: String, layout: Layout, mapSize: Int, createsIfMissing: Bool, migrations: [Migration] = [],
        progress: (Double) -> Void = { _ in }
    ) throws {
        let (directory, timeout) = (StoreDirectory(path: path), WriteLock.timeout.get())
        if createsIfMissing, try directory.dataFileIdentity() == nil {
            wasCreated = try directory.createDataFile { try MappedFile.create(file: $0, layout: layout) }
        } else {
            wasCreated = false
        }
        func join() throws -> SharedFile {
            guard let identity = try directory.dataFileIdentity() else {
                throw StorageError(.missing, "There is no store at \(path).")
            }
            do {
                let joined: SharedFile? = try StoreDirectory.withLock(LOCK_SH, on: directory.dataFile) {
                    guard try directory.dataFileIdentity() == identity else { return nil }
                    return try SharedFile.join(identity) {
                        try MappedFile.open(
                            directory, identity: identity, layout: layout, mapSize: mapSize, lockTimeout: timeout)
                    }
                }
                if let joined { return joined }
            } catch let error as StorageError {
                guard let migration = migrations.first(where: { $0.old.version == error.format }) else { throw error }
                try StoreDirectory.withLock(LOCK_EX, on: directory.dataFile) {
                    if try directory.dataFileIdentity() == identity {
                        try migration.run(in: directory, progress: progress)
                    }
                }
            }
            // A migration has replaced the file.
            return try join()
        }
        (self.directory, lockTimeout, shared) = (directory, timeout, try join())
    }

    /// For a file that no other thread or process uses, and so needs no lock file.
    init(unshared path: String, in directory: StoreDirectory, layout: Layout, mapSize: Int, flags: Int32 = 0) throws {
        guard let identity = try directory.identity(of: path) else {
            throw StorageError(code: ENOENT, while: "open \(path)")
        }
        (self.directory, lockTimeout, wasCreated) = (directory, WriteLock.timeout.get(), false)
        shared = try SharedFile.join(identity) {
            let file = try MappedFile(
                path: path, identity: nil, flags: flags | MDB_NOSUBDIR | MDB_NOLOCK, mapSize: mapSize, layout: layout)
            try file.openTables(at: path)
            return file
        }
    }

    deinit {
        close()
    }

    /// Waits for running transactions, then lets go of the file. Later calls throw.
    package func close() {
        shared.leave(use)
    }

    package func read<Output>(_ body: (Transaction) throws -> Output) throws -> Output {
        try withFile { file in
            let transaction = Transaction(try file.begin(flags: MDB_RDONLY), of: file)
            defer { mdb_txn_abort(transaction.handle) }
            return try body(transaction)
        }
    }

    /// Runs `body` and returns once its writes are on disk. If it throws, nothing is written.
    ///
    /// This blocks on the disk and on other writers, and `body` must not begin another write.
    /// - Parameter giveUp: Called on another thread if another process holds the write lock for too long. `body` will
    ///   then never run, and this call throws once the lock is free. Nil is for files that no other process knows.
    /// - Returns: The transaction's number, if it wrote anything.
    @discardableResult
    package func write(
        onLockTimeout giveUp: (@Sendable (StorageError) -> Void)? = nil, _ body: (WriteTransaction) throws -> Void
    ) throws -> Int? {
        let patience = giveUp.map { giveUp in
            WriteLock.Patience(timeout: lockTimeout) { [shared, use] failure in
                shared.setHasAbandonedWrite(true, for: use)
                giveUp(failure)
            }
        }
        return try withFile { file in
            if hasFailedSync {
                throw StorageError(
                    .failed, "An earlier write did not reach the disk. Check the disk, then close and reopen the store."
                )
            }
            do {
                return try file.writeLock.hold(in: file, patience: patience) {
                    try commit(WriteTransaction($0, of: file), of: file, after: body)
                }
            } catch {
                shared.setHasAbandonedWrite(false, for: use)
                throw error
            }
        }
    }

    /// Throws while a write that has given up is still waiting for the lock.
    package func requireWriteLockNotStuck() throws {
        if let failure = try withFile(\.writeLock.failure) { throw failure }
    }

    package var hasFailedSync: Bool { shared.hasFailedSync.withLock { $0 } }

    package func requireConsistentMetaPages() throws {
        guard try !withFile(\.hasConsistentMetaPages) else { return }
        throw StorageError(
            .damaged, "LMDB's two meta pages disagree, so the last commit may be missing. Restore from a backup.")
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
    /// - Parameter unwanted: The prefixes of rows to leave out.
    package func copyRows(
        of table: Table, prefix: ByteString = [], except unwanted: [ByteString] = [], from source: Transaction
    ) throws {
        var (rows, byteCount): ([Cursor.Row], Int) = ([], 0)
        func flush() throws {
            try write { for row in rows { try $0.store(row.value, for: row.key, in: table, flags: MDB_APPEND) } }
            (rows, byteCount) = ([], 0)
        }
        try source.scan(table, prefix: prefix) { row in
            if unwanted.contains(where: row.key.starts(with:)) { return true }
            rows.append(row)
            byteCount += row.key.count + row.value.count
            if byteCount >= 16 << 20 { try flush() }
            return true
        }
        try flush()
    }

    /// Lends an empty directory inside the store's, to one caller at a time. It removes whatever an earlier one left.
    package func withScratchDirectory<Output>(_ body: (_ path: String, _ dataFile: String) throws -> Output) throws
        -> Output
    {
        try StoreDirectory.withLock(LOCK_EX, on: directory.path) {
            try directory.withStagingDirectory { try body($0.path, $0.dataFile) }
        }
    }

    package func releaseDeadReaders() {
        try? withFile { $0.releaseDeadReaders() }
    }

    private func commit(
        _ transaction: WriteTransaction, of file: MappedFile, after body: (WriteTransaction) throws -> Void
    ) throws -> Int? {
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

    private func checkCommit(_ code: Int32, of file: MappedFile) throws {
        guard code != MDB_SUCCESS else { return }
        // LMDB 0.9 reports a write that ran out of room as EIO.
        let cause = code != EIO ? code : directory.isDiskFull ? ENOSPC : directory.hasReachedSizeLimit ? EFBIG : EIO
        let error = StorageError(code: cause, while: "commit")
        // Whatever the cause, a failure to write the page that completes a commit leaves its outcome unknown.
        let hasGivenUp = file.hasGivenUp
        guard error.kind == .failed || hasGivenUp else { throw error }
        shared.hasFailedSync.withLock { $0 = true }
        if hasGivenUp { shared.reopen() }
        throw StorageError(
            .failed,
            "Could not commit (\(String(cString: mdb_strerror(cause)))). The change may or may not be stored. Check the disk, then close and reopen the store."
        )
    }

    private func withFile<Output>(_ body: (MappedFile) throws -> Output) throws -> Output {
        try shared.withFile(for: use, body)
    }
}
