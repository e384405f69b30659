import Foundation
@_exported import ZoneLogModel

/// A device's copy of one user's private and shared databases. It reads and saves offline, and syncs when it can.
///
/// ```swift
/// let replica = try Replica(at: directory, transport: WebTransport(url: server, user: "ann", token: token))
/// Task { try await replica.run() }
/// try await replica.defaultZone.save(note)
/// ```
public final class Replica: Sendable {
    /// Settings for one opening of a replica. None is saved in it.
    public struct Options: Sendable {
        /// Whether to fetch a zone's older records. Otherwise it holds the newest page, and what changes from then on.
        public var backfills: Bool
        /// Settles an edit to a record that someone else has changed too. It may be asked again about the same edit.
        public var merge: @Sendable (Conflict) -> Record
        /// The most that its file of records can grow to. Nothing is reserved.
        public var maximumSize: Int = 16 << 30
        /// The bytes of downloaded and uploaded assets to keep. Those that were used longest ago go first.
        public var assetCacheSize: Int = 256 << 20
        /// The events still to come in a feed, past which the device leaps to its end and fetches them afterwards.
        package var leapLength: Int = 1_000
        /// Tests throw from this, to stop it between any two steps.
        package var beforeWrite: @Sendable () throws -> Void = {}

        /// By default it fetches every record, and in a conflict the fields that the app set win.
        public init(backfills: Bool = true, merge: @escaping @Sendable (Conflict) -> Record = { $0.merged }) {
            self.backfills = backfills
            self.merge = merge
        }
    }

    let store: LocalStore
    let assets: StagedAssets
    let transport: any ReplicaTransport
    let options: Options
    let progress: SyncProgress = SyncProgress()
    let user: String

    /// Opens the replica in `directory`, or creates one if that is missing or empty. It makes no request.
    /// - Throws: `incompatibleStore` if the directory holds anything else, another user's replica, or one in format 1.
    @_disfavoredOverload
    public convenience init(at directory: URL, transport: any ReplicaTransport, options: Options = Options()) throws {
        try self.init(at: directory, transport: transport, options: options, migration: nil)
    }

    /// `ZoneLogReplica` has an initializer like the one above, which is chosen over it, and which brings a migration.
    package init(
        at directory: URL, transport: any ReplicaTransport, options: Options, migration: FirstFormatImport.Source?
    ) throws {
        store = try LocalStore(at: directory, user: transport.user, options: options, migration: migration)
        assets = StagedAssets(in: store)
        (self.transport, self.options, user) = (transport, options, transport.user)
    }

    /// The user's zone that needs no creating.
    public var defaultZone: ReplicaZone { zone(named: ZoneID.defaultName) }

    /// The public database's zone, which is not kept on the device.
    public var publicZone: PublicZone { PublicZone(replica: self) }

    /// A handle to one of the user's own zones. It reads as empty until the device has it.
    public func zone(named name: String) -> ReplicaZone {
        zone(ZoneID(name: name, owner: user))
    }

    /// A handle to a zone, which may be one that is shared with the user.
    public func zone(_ id: ZoneID) -> ReplicaZone {
        ReplicaZone(id: id, replica: self)
    }

    /// The zones that the device has, the user's own and shared ones. The default zone is listed once it is used.
    public func zones() throws -> [ReplicaZone] {
        try store.read { try $0.zoneRows() }.filter(\.isVisible).map { zone($0.id) }
    }

    /// Makes a zone here at once, and on the server at the next sync. It is no error if either has it.
    @discardableResult
    public func createZone(named name: String) async throws -> ReplicaZone {
        let id = zone(named: name).id
        try id.validate()
        try await edit { transaction, touched in
            guard try transaction.zoneRow(id)?.isVisible != true else { return }
            _ = try transaction.newZone(id, .toCreate)
            touched.add(id)
        }
        return zone(id)
    }

    /// Removes one of the user's zones here at once, with its unsent edits, and on the server at the next sync.
    ///
    /// If the device has yet to fetch it, whatever zone of this name the server has is left alone, and will appear.
    /// - Throws: `zoneNotFound` if the device does not have it. The default zone cannot be deleted.
    public func deleteZone(named name: String) async throws {
        let id = zone(named: name).id
        try id.validate()
        guard !id.isDefault else { throw ZoneLogError(.invalidArguments, "The default zone cannot be deleted.") }
        try await edit { transaction, touched in
            guard let zone = try transaction.zoneRow(id), zone.isVisible else { throw ZoneLogError.notHeld(id) }
            try transaction.clear(zone, rejectingWith: nil, touched: &touched)
            try transaction.noteDeletion(of: zone)
        }
    }

    /// The edits that could not be applied, oldest first. They are kept until dismissed.
    public func rejectedEdits() throws -> [RejectedEdit] {
        try store.read { try $0.rejections() }.map(RejectedEdit.init)
    }

    /// Forgets a rejected edit, once the app has dealt with it.
    public func dismiss(_ edit: RejectedEdit) async throws {
        try await store.write { transaction, _ in try transaction.dismissRejection(numbered: edit.id) }
    }

    /// Releases the files, and ends `run()` and `updates()`. Later calls throw `storeClosed`.
    public func close() {
        store.close()
        progress.close()
    }

    // An index that is being built holds the store, and with it the directory's lock.
    deinit {
        store.close()
    }

    /// A write by the app, which a live sync then sends.
    func edit<Output: Sendable>(_ body: @escaping @Sendable (WriteTransaction, inout Touched) throws -> Output)
        async throws -> Output
    {
        let output = try await store.write(body)
        progress.wake(.exchange)
        return output
    }
}
