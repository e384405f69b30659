import ZoneLogModel

/// One page of a zone's changes or backfill, as a transport brings it.
public struct RecordPage: Sendable {
    /// The saved records, with all their fields.
    public let records: [Record]
    /// Always empty in a backfill.
    public package(set) var deletedIDs: [Record.ID]
    /// Resumes after this page.
    public let token: ChangeToken
    /// Whether the page filled before the feed or the backfill ended.
    public package(set) var moreComing: Bool
    /// The zone's, on the last page of changes.
    public package(set) var digest: ZoneDigest?
    /// For the first page of a backfill, the token to follow.
    public let start: ChangeToken?
    /// The shares that are new or changed.
    public let shares: [Share]
    /// The `recordID` of each share that has ended.
    public let endedShares: [Record.ID]

    /// For a transport to return.
    public init(
        records: [Record], deletedIDs: [Record.ID] = [], token: ChangeToken, moreComing: Bool,
        digest: ZoneDigest? = nil, start: ChangeToken? = nil,
        shares: [Share] = [], endedShares: [Record.ID] = []
    ) {
        (self.records, self.deletedIDs, self.token, self.moreComing) = (records, deletedIDs, token, moreComing)
        (self.digest, self.start, self.shares, self.endedShares) = (digest, start, shares, endedShares)
    }
}

/// Edits that go to the server together.
public struct EditBatch: Sendable {
    /// A batch never spans zones.
    public let zoneID: ZoneID
    /// Their assets have been uploaded already.
    public let modifications: [Modification]
    /// The same each time that this batch is sent.
    public let requestID: String
    /// The zone's, from before the first time. Once it has expired, the server refuses a batch that it does not remember.
    public let token: ChangeToken?
    /// Whether they stand or fall together. Otherwise each succeeds or fails on its own.
    public let isAtomic: Bool
    /// It may differ each time.
    public let creationOrder: CreationOrder

    /// For the far end of a transport, to give to `StoreTransport`.
    public init(
        zoneID: ZoneID, modifications: [Modification], requestID: String, token: ChangeToken?, isAtomic: Bool = false,
        creationOrder: CreationOrder = CreationOrder()
    ) {
        (self.zoneID, self.modifications, self.requestID) = (zoneID, modifications, requestID)
        (self.token, self.isAtomic, self.creationOrder) = (token, isAtomic, creationOrder)
    }
}

/// Something to do to a share. Each is safe to do twice. Later versions may add cases.
@nonexhaustive public enum ShareRequest: Sendable {
    /// Without a root, it shares the whole zone. If that is shared already, its share is the answer.
    case create(in: ZoneID, root: Record.ID?)
    /// It also changes what a participant may do.
    case invite(String, to: Share, Share.Permission)
    /// For the owner.
    case remove(String, from: Share)
    /// Nil closes the link.
    case setLinkPermission(Share.Permission?, of: Share)
    /// For the owner.
    case stop(Share)
    /// For anyone whom the link lets in.
    case accept(link: String)
    /// For a participant.
    case leave(Share)
}
