import Foundation
import ZoneLog
import ZoneLogBytes

/// How a replica reaches its server. Use `WebTransport` or `StoreTransport`, or wrap one to add faults or logging.
///
/// Any call may fail, and its request may have been carried out all the same, or more than once.
/// A call that a later version adds will have a default made from these, so that it still goes through a wrapper.
public protocol ReplicaTransport: Sendable {
    /// Whose databases it reaches.
    var user: String { get }

    /// One page of a database's feed.
    /// - Parameter waits: Whether to hold an empty page back for a while, until there is a change.
    func changes(in scope: Database.Scope, since token: ChangeToken?, waits: Bool) async throws
        -> DatabaseChangePage
    /// One page of a zone's feed.
    func changes(in zone: ZoneID, since token: ChangeToken?) async throws -> RecordPage
    /// One page of a zone's records, newest first, from now if there is no token.
    func backfill(_ zone: ZoneID, before token: ChangeToken?) async throws -> RecordPage
    /// Returns an item for each of the batch's, which stand alone.
    func send(_ batch: EditBatch) async throws -> [ModifyResult.Item]
    /// It is no error if the zone exists.
    func createZone(named name: String) async throws
    /// - Parameter token: One of that zone's, so that another with its name is left alone.
    func deleteZone(named name: String, ifSameAs token: ChangeToken) async throws
    /// Stores a file's bytes for a record of the zone to name.
    func upload(_ file: URL, to zone: ZoneID) async throws -> Asset
    /// Copies an asset to a file, which appears only once it is whole.
    func download(_ asset: Asset, from zone: ZoneID, to file: URL) async throws
}

/// One page of a zone's changes or backfill, as a transport brings it.
public struct RecordPage: Sendable {
    /// The saved records, with all their fields.
    public let records: [Record]
    /// Always empty in a backfill.
    public package(set) var deletedIDs: [Record.ID]
    let token: ChangeToken
    package var moreComing: Bool
    var digest: ZoneDigest?
    /// For the first page of a backfill, the token to follow.
    var start: ChangeToken?
}

/// Edits that go to the server together.
public struct EditBatch: Sendable {
    /// A batch never spans zones.
    public let zoneID: ZoneID
    /// Each succeeds or fails on its own. Their assets have been uploaded already.
    public let modifications: [Modification]
    /// The same each time that this batch is sent.
    public let requestID: String
    /// The zone's, from before the first time.
    let token: ChangeToken
}

extension ReplicaTransport {
    static var waitSeconds: Int { 50 }

    func scope(of zone: ZoneID) -> Database.Scope {
        zone.owner?.hasSameBytes(as: user) == true ? .private : .shared
    }
}
