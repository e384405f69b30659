import Foundation
import ZoneLogBytes
import ZoneLogModel

/// How a replica reaches its server. Use `WebTransport` or `StoreTransport`, wrap one to add faults or logging, or write your own.
///
/// Any call may fail, and its request may have been carried out all the same, or more than once. Throw `networkFailure` for
/// whatever is not the server's own answer.
///
/// The calls from `renewsCredential` on have defaults, as will any that a later version adds. Those of the last three throw
/// `badDatabase`, so a wrapper has to pass them on itself.
public protocol ReplicaTransport: Sendable {
    /// Whose databases it reaches.
    var user: String { get }

    /// One page of a database's feed.
    /// - Parameter waits: Whether to hold an empty page back for a while, until there is a change.
    func changes(in scope: DatabaseScope, since token: ChangeToken?, waits: Bool) async throws
        -> DatabaseChangePage
    /// One page of a zone's feed.
    func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage
    /// One page of a zone's records, newest first, from now if there is no token.
    func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage
    /// Returns an item for each of the batch's. If an atomic one fails, they all have, and the innocent with `batchRequestFailed`.
    func send(_ batch: EditBatch) async throws -> [ModifyResult.Item]
    /// It is no error if the zone exists.
    func createZone(named name: String) async throws
    /// - Parameter token: One of that zone's, so that another with its name is left alone.
    func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws
    /// Stores a file's bytes for a record of the zone to name.
    func upload(_ file: URL, to zone: ZoneID) async throws -> Asset
    /// Copies an asset to a file, which appears only once it is whole.
    func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws

    /// Whether a refused credential may be followed by a good one, so that `run()` should wait and try again.
    var renewsCredential: Bool { get }
    /// Passes on an asset's bytes from an offset to its end, in order. The caller checks them.
    func download(
        _ asset: Asset, from zone: ZoneID, startingAt offset: Int, receive: @Sendable (Data) async throws -> Void)
        async throws
    /// One page of the server's answer. A zone without an owner is the public database's.
    func records(matching query: Query, in zone: ZoneID, limit: Int?, cursor: QueryCursor?) async throws
        -> QueryResults<Record>
    /// Those that exist.
    func records(for ids: [Record.ID], in zone: ZoneID) async throws -> [Record]
    /// - Returns: The share as it now is, or nil if it has ended for this user.
    func perform(_ request: ShareRequest) async throws -> Share?
}

extension ReplicaTransport {
    public var renewsCredential: Bool { false }

    public func records(matching query: Query, in zone: ZoneID, limit: Int?, cursor: QueryCursor?) async throws
        -> QueryResults<Record>
    {
        throw lacking("records(matching:in:limit:cursor:)")
    }

    public func records(for ids: [Record.ID], in zone: ZoneID) async throws -> [Record] {
        throw lacking("records(for:in:)")
    }
    public func perform(_ request: ShareRequest) async throws -> Share? { throw lacking("perform(_:)") }

    static var waitSeconds: Int { 50 }

    package func scope(of zone: ZoneID) -> DatabaseScope {
        zone.owner.map { $0.hasSameBytes(as: user) ? .private : .shared } ?? .public
    }

    func requireCredentialOfUser(toSee zone: ZoneID, in database: DatabaseScope) throws {
        guard scope(of: zone) != database else { return }
        throw ZoneLogError(
            .authenticationFailed, "The credential is not that of \(Names.quoted(user)), whose replica this is.")
    }

    private func lacking(_ call: String) -> ZoneLogError {
        ZoneLogError(.badDatabase, "The transport \(Self.self) does not implement \(call), which this needs.")
    }
}
