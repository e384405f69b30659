@_exported import ZoneLogCommit
import ZoneLogStorage

/// A store's tables and asset files. Other modules get `Tables` to read them and an `Applier` to write them, and
/// never a transaction.
package final class StoreState: Sendable {
    package static var format: Int { Layout.store().version }

    package let blobs: BlobDirectory
    let environment: Environment
    private let schemaCache: Locked<StoredSchema> = Locked(.empty)

    /// Migrates a store that has an older format. No node's copy has format 1, so one that does is refused unchanged.
    package init(
        path: String, mapSize: Int, createsIfMissing: Bool, bufferLimit: Int = Layout.defaultBufferLimit,
        remoteBlobs: (any RemoteBlobs)? = nil,
        migrationProgress: (Double) -> Void = { _ in }
    ) throws {
        do {
            environment = try Environment(
                path: path, layout: .store(bufferLimit: bufferLimit), mapSize: mapSize,
                createsIfMissing: createsIfMissing, migrations: remoteBlobs == nil ? [.fromFormat1] : [],
                progress: migrationProgress)
        } catch let error as StorageError where error.format == 1 && remoteBlobs != nil {
            throw ZoneLogError(
                .incompatibleStore,
                "\(path) has format 1, so it is no node's copy. The database belongs to another store.")
        } catch {
            throw ZoneLogError.translating(error)
        }
        blobs = BlobDirectory(inStore: path, remote: remoteBlobs)
    }

    /// Lent bytes are not `Sendable`, so none can get out of `body` and outlive the transaction.
    package func read<Output: Sendable>(_ body: @Sendable (Tables) throws -> Output) throws -> Output {
        try snapshot(body)
    }

    /// The same, for a read that takes up from where an earlier one stopped.
    package func read<Place: Sendable, Output: Sendable>(
        advancing place: inout Place, _ body: @Sendable (inout Place, Tables) throws -> Output
    ) throws -> Output {
        try snapshot { try body(&place, $0) }
    }

    /// As `Environment.write`.
    package func write(
        onLockTimeout giveUp: @escaping @Sendable (StorageError) -> Void, _ body: (Applier) throws -> Void
    ) throws -> Int? {
        try environment.write(onLockTimeout: giveUp) { try body(Applier($0, schemaCache: schemaCache)) }
    }

    /// - Parameter ifFull: Whether to return nil for a buffer that still has room.
    package func beginMerge(ifFull: Bool) throws -> BufferMerge? {
        try snapshot { tables in
            try !ifFull || tables.transaction.loadsFullBuffer() ? BufferMerge(in: tables.transaction) : nil
        }
    }

    /// Merges the write buffer if it is full, and clears all debris, with nothing in between.
    package func tidy(onLockTimeout giveUp: @escaping @Sendable (StorageError) -> Void) throws {
        if try environment.read({ try $0.loadsFullBuffer() }) {
            try environment.drainWriteBuffer(onLockTimeout: giveUp)
        }
        while try !environment.read({ try Tables($0).debris.isEmpty() }) {
            _ = try write(onLockTimeout: giveUp) { _ = try $0.debris.clearSome() }
        }
    }

    package var wasCreated: Bool { environment.wasCreated }
    package var hasFailedSync: Bool { environment.hasFailedSync }
    package func fileSize() throws -> Int { try environment.fileSize() }
    package func requireWriteLockNotStuck() throws { try environment.requireWriteLockNotStuck() }
    package func releaseDeadReaders() { environment.releaseDeadReaders() }
    package func close() { environment.close() }

    /// Opens an asset that a snapshot names. Nil if it has been collected since, which is no damage.
    package func openIfKept(_ asset: Asset) throws -> BlobDirectory.Reader? {
        do {
            return try blobs.read(asset.id, size: asset.size, checksum: asset.checksum) { [self] in
                if try !snapshot({ try $0.needsFile(of: asset.id) }) { throw Self.assetWentMeanwhile }
            }
        } catch {
            guard try snapshot({ try $0.needsFile(of: asset.id) }) else { return nil }
            guard try snapshot(lacksAssets) else { throw error }
            throw ZoneLogError(
                .serviceUnavailable,
                "This is a node's copy, whose assets are in object storage. Open it with its cluster's options, or if the cluster is lost, copy them into its assets/."
            )
        }
    }

    /// Whether it is a node's copy that was opened without its cluster.
    func lacksAssets(_ tables: Tables) throws -> Bool { try blobs.remote == nil && tables.mark() != nil }

    private static var assetWentMeanwhile: ZoneLogError {
        ZoneLogError(.serviceUnavailable, "An asset was erased, compacted or purged meanwhile. Start again.")
    }

    /// For a copy, which cannot go on without it.
    package func openForCopying(_ asset: Asset) throws -> BlobDirectory.Reader {
        if let reader = try openIfKept(asset) { return reader }
        throw Self.assetWentMeanwhile
    }

    func snapshot<Output>(_ body: (Tables) throws -> Output) throws -> Output {
        if Task.isCancelled { throw CancellationError() }
        do {
            return try environment.read { transaction in
                try transaction.withBudget(of: .max) { try body(Tables(transaction, schemaCache: schemaCache)) }
            }
        } catch {
            throw ZoneLogError.translating(error)
        }
    }
}
