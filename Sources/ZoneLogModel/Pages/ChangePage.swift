import ZoneLogBytes

/// The changes in a page. Each is made when it is asked for, which costs less than an array of them.
public struct RecordChanges: RandomAccessCollection, Sendable {
    @usableFromInline let page: CopiedEvents

    package init(page: CopiedEvents) {
        self.page = page
    }

    package var bytes: ByteSlice { page.bytes }
    package var byteCount: Int { bytes.view.count }

    @inlinable public var startIndex: Int { 0 }
    @inlinable public var endIndex: Int { page.entries.count }
    @inlinable public subscript(index: Int) -> RecordChange { page.change(page.entries[index]) }
}

/// One page of what changed in a zone.
public struct ChangePage: Sendable {
    /// To be applied in this order. A record never comes before its parent, and for that a parent may come twice.
    public let changes: RecordChanges
    /// Resumes after this page. Store it together with the changes.
    public let token: ChangeToken
    /// When false, whoever has applied every page holds exactly the zone as of `token`.
    public let moreComing: Bool
    /// That zone's digest, on the last page of a fetch that does not filter by type.
    public let digest: ZoneDigest?
    /// How many events were read to make this page.
    package let eventsRead: Int

    package init(changes: RecordChanges, token: ChangeToken, moreComing: Bool, digest: ZoneDigest?, eventsRead: Int) {
        (self.changes, self.token, self.moreComing) = (changes, token, moreComing)
        (self.digest, self.eventsRead) = (digest, eventsRead)
    }

    /// The saved records among `changes`.
    public var records: [Record] { changes.compactMap(\.record) }
    /// The deletions among `changes`.
    public var deletions: [Deletion] { changes.compactMap(\.deletion) }
}

/// One page of what changed in a database.
public struct DatabaseChangePage: Sendable {
    /// To be applied in this order.
    public let changes: [ZoneChange]
    /// Resumes after this page.
    public let token: ChangeToken
    /// Whether the page filled before the feed ended. If so, fetch again from `token` at once.
    public let moreComing: Bool

    /// For a transport to return.
    public init(changes: [ZoneChange], token: ChangeToken, moreComing: Bool) {
        (self.changes, self.token, self.moreComing) = (changes, token, moreComing)
    }
}
