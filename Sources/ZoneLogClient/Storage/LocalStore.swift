import Dispatch
import Foundation
import ZoneLogBytes
import ZoneLogModel

/// A replica's database: one queue that writes, and a connection for each read that is under way.
final class LocalStore: Sendable {
    let directory: ReplicaDirectory
    let cache: AssetCache
    let observers: Observers = Observers()
    let catalog: Catalog = Catalog()
    let user: String
    private let queue: DispatchQueue = DispatchQueue(label: "ZoneLog replica")
    /// Nil once it is closed.
    private let writer: Locked<Writer?> = Locked(nil)
    private let readers: Locked<(idle: [Connection], busy: Int, isClosed: Bool)> = Locked(([], 0, false))
    private let beforeWrite: @Sendable () throws -> Void

    init(at url: URL, user: String, options: Replica.Options, migration: FirstFormatImport.Source?) throws {
        try Names.validate(user, as: "user name")
        guard (1 << 20...1 << 46).contains(options.maximumSize) else {
            throw ZoneLogError(.invalidArguments, "maximumSize is \(options.maximumSize). Use 1 MiB to 64 TiB.")
        }
        (directory, self.user, beforeWrite) = (try ReplicaDirectory(url), user, options.beforeWrite)
        cache = AssetCache(folder: directory.cacheFolder, limit: options.assetCacheSize)
        if directory.hasFirstFormat {
            try FirstFormatImport.run(migration, in: self, maximumSize: options.maximumSize, beforeWrite: beforeWrite)
        }
        let opened = Writer(try directory.openForWriting(maximumSize: options.maximumSize))
        try opened.write(in: self) { transaction, _ in
            try transaction.claim(for: user)
            try catalog.load(in: transaction)
        }
        try directory.removeFirstFormat()
        writer.withLock { $0 = opened }
    }

    deinit {
        close()
    }

    var isClosed: Bool { readers.withLock(\.isClosed) }

    /// Waits for the reads and the write that are under way.
    func close() {
        readers.withLock { $0.isClosed = true }
        readers.wait(until: { $0.busy == 0 }) { $0.idle = [] }
        writer.withLock { $0 = nil }
        directory.close()
        observers.end()
    }

    func read<Output>(_ body: (Transaction) throws -> Output) throws -> Output {
        var connection = try readers.withLock { readers in
            guard !readers.isClosed else { throw ZoneLogError.replicaClosed }
            readers.busy += 1
            return readers.idle.popLast()
        }
        defer {
            let isAwaited = readers.withLock { readers in
                if let connection = connection.take(), readers.idle.count < 4 { readers.idle.append(connection) }
                readers.busy -= 1
                return readers.isClosed
            }
            if isAwaited { readers.wakeWaiters() }
        }
        let reader = try connection ?? openReader()
        connection = reader
        return try reader.transaction(writing: false) { try body(Transaction(reader)) }
    }

    /// Returns once observers have been told of what `body` notes.
    /// - Parameter isDurable: False for what can be fetched again. A power cut may then undo it, with all the writes after it
    ///   that are not durable either.
    @discardableResult
    func write<Output: Sendable>(
        isDurable: Bool = true, _ body: @escaping @Sendable (WriteTransaction, inout Touched) throws -> Output
    ) async throws -> Output {
        try beforeWrite()
        return try await onQueue { try $0.write(in: self, isDurable: isDurable, body) }
    }

    /// Takes what has been deleted out of the write-ahead log too.
    func scrub() async throws {
        try await onQueue { try $0.scrub() }
    }

    private func openReader() throws -> Connection {
        let connection = try Connection(path: directory.dataFile)
        try connection.execute("PRAGMA query_only = ON; PRAGMA cache_size = -8192")
        return connection
    }

    private func onQueue<Output: Sendable>(_ work: @escaping @Sendable (Writer) throws -> Output) async throws -> Output
    {
        // The queue lets go of the store before its caller goes on, who may drop the replica and open it again.
        let job = Locked(Optional(work))
        return try await withCheckedThrowingContinuation { continuation in
            queue.async { [writer] in
                continuation.resume(
                    with: Result {
                        try writer.withLock { writer in
                            guard let work = job.withLock({ $0.take() }), let writer else {
                                throw ZoneLogError.replicaClosed
                            }
                            return try work(writer)
                        }
                    })
            }
        }
    }
}
