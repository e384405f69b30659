import Foundation
@_exported import ZoneLogModel
import ZoneLogStorage

/// A directory of zones and their logs. Open one when your process starts, and share it between tasks.
///
/// ```swift
/// let store = try Store(at: directory)
/// let zone = try await store.privateDatabase(for: "ann").createZone(named: "Chats")
/// ```
///
/// Reads are synchronous and never wait for a write. Writes are `async`, and return once they are on disk.
public struct Store: Sendable {
    /// Settings for one opening of a store. None is saved in it.
    public struct Options: Sendable {
        /// They bind only calls through this opening. Another process may have others.
        public var limits: Limits
        /// The bytes of data past which saves are refused. Deleting and purging still work, so the file can grow a
        /// quarter and 256 MiB beyond this. That much address space is reserved, but no memory or disk.
        public var maximumSize: Int
        /// Whether to make a store where the directory is missing or empty.
        public var createsIfMissing: Bool
        /// Whether a query starts building the indexes that it lacks. Otherwise it writes nothing, and scans.
        public var buildsIndexes: Bool
        /// Whether the writes that it refuses are noted for `refusals(by:)`. Each then costs its caller a small write to a file.
        public var keepsRefusals: Bool = false

        /// Called while opening migrates a store from an older format, with the share that is done, from 0 to 1.
        public var migrationProgress: (@Sendable (Double) -> Void)?

        /// Judges each modify through this opening, after the store's rules, and can refuse its items. If it throws, the
        /// modify throws that error.
        ///
        /// It runs on the writer's time, so every write waits for it. It may be called several times for one modify, which may
        /// still fail afterwards, so it should only compute. A call from it to the store throws.
        public var validator: (@Sendable (inout Review) throws -> Void)?

        package var log: any CommitLog = EmbeddedLog()
        package var node: (any ClusterNode)?
        /// Tests replace these two, to make a run repeatable.
        package var clock: @Sendable () -> Date = { Date() }
        package var randomID: @Sendable () -> UInt64 = { .random(in: 1...UInt64.max) }
        /// Tests make these small, to reach every case with little data.
        package var bufferLimit: Int = Layout.defaultBufferLimit
        /// The blocks that compaction takes in one transaction.
        package var compactionStep: Int = 32
        /// The records that building an index takes in one transaction.
        package var indexingStep: Int = 2_000
        /// Sets how much of a modify is decided on the writer thread: this many steps for each item, and for 500 more.
        package var decidingSteps: Int = 32
        /// A validator that lasts this long may have the writes behind it turned away, and one that lasts twice as long does.
        package var validatorPatience: DispatchTimeInterval = .seconds(2)

        /// Checks nothing: a bad limit or size is reported when the store is opened.
        public init(
            limits: Limits = Limits(), maximumSize: Int = 256 << 30, createsIfMissing: Bool = true,
            buildsIndexes: Bool = true
        ) {
            self.buildsIndexes = buildsIndexes
            self.limits = limits
            self.maximumSize = maximumSize
            self.createsIfMissing = createsIfMissing
        }

        var deletionCeiling: Int { maximumSize + maximumSize / 8 + 16 << 20 }
        /// In a full map even a purge fails, and pages that were copied on write count towards it.
        var mapSize: Int { maximumSize + maximumSize / 4 + 256 << 20 }
    }

    let engine: Engine

    /// Opens the store in `directory`, or creates one if the directory is missing or empty.
    ///
    /// A store in an older format is migrated first, which blocks, and needs room on the disk for a second data file.
    /// Older versions of ZoneLog cannot open it afterwards.
    /// - Throws: `incompatibleStore` if it holds anything else, a store in a newer format, or one that the other major
    ///   version of LMDB wrote.
    public init(at directory: URL, options: Options = Options()) throws {
        engine = try Engine(directory: directory, options: options)
    }

    /// Whether opening this store made it.
    package var wasCreated: Bool { engine.state.wasCreated }

    /// One user's own zones. The host decides who the user is: ZoneLog takes its word.
    /// - Parameter device: Recorded with each change, to tell the user's devices apart.
    public func privateDatabase(for user: String, device: String? = nil) -> Database {
        Database(engine: engine, scope: .private, author: Author(user: user, device: device))
    }

    /// What other users have shared with this one.
    public func sharedDatabase(for user: String, device: String? = nil) -> Database {
        Database(engine: engine, scope: .shared, author: Author(user: user, device: device))
    }

    /// The database that all users have in common, acting as `user`. It has only its default zone.
    /// - Parameters:
    ///   - user: Nil for someone who is not signed in.
    ///   - roles: The schema's roles that the user has.
    public func publicDatabase(for user: String?, device: String? = nil, roles: Set<String> = []) -> Database {
        Database(
            engine: engine, scope: .public,
            author: Author(user: user ?? "_anonymous", device: device, roles: roles, isAnonymous: user == nil))
    }

    /// The public database as the host itself, which no grant binds. Only it can import, compact, erase or purge there.
    /// - Parameter name: Recorded as the user with each change.
    public func publicDatabaseAsOperator(named name: String = "_operator", device: String? = nil) -> Database {
        Database(engine: engine, scope: .public, author: Author(user: name, device: device, isOperator: true))
    }

    /// Every zone that has been created and not deleted, in every database, each as its owner sees it.
    public func zones() throws -> [Zone] {
        try engine.read { try $0.zones.all() }.filter { $0.state.status == .live && !$0.id.isHidden }.map {
            ownersZone($0.id)
        }
    }

    package func ownersZone(_ id: ZoneID) -> Zone {
        (id.owner.map { privateDatabase(for: $0) } ?? publicDatabaseAsOperator()).zone(id)
    }

    /// Finishes the writes already asked for, ends watchers and releases the files. Later calls throw `storeClosed`.
    ///
    /// A store also closes once nothing refers to it, its databases or its zones.
    public func close() {
        // It waits for the writer, which waits for the validator.
        if engine.validator?.isCaller == true {
            DispatchQueue.global().async { engine.close() }
        } else {
            engine.close()
        }
    }
}
