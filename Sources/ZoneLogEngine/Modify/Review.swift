import ZoneLogState

/// One modify, as a store's `validator` sees it. It cannot be kept past that call.
///
/// ```swift
/// options.validator = { review in
///     for change in review.changes where change.record?["text"]?.string?.contains("spam") == true {
///         review.refuse(change, because: "No spam, please.")
///     }
/// }
/// ```
public struct Review: ~Copyable {
    /// One item of the modify.
    public struct Change: Sendable {
        /// Give it to `Review.record(for:)` for the version that this replaces.
        public let id: Record.ID
        /// Also for a deletion.
        public let recordType: String
        /// What would happen, whatever the request calls it.
        public let operation: Rule.Operation
        /// The whole record as it would be stored, but for its tag. Nil for a deletion.
        public let record: Record?
        /// Whether it gives a stored record a new owner, by a `deleteSelf` reference. Deleting that owner then takes this
        /// record too, so judge it as you would a deletion.
        public let gainsOwner: Bool
    }

    /// The saves and then the deletions that have passed every other check. A cascade adds none, and removes none.
    public let changes: [Change]
    /// Its `owner` is nil in the public database.
    public let zoneID: ZoneID
    private let author: Author
    private let lookUp: (Record.ID) throws -> StoredEvent?
    private(set) var refusals: [Record.ID: ZoneLogError] = [:]

    /// - Parameter lookUp: Finds a record as it is before the changes.
    init(of changes: [Change], in zone: ZoneID, by author: Author, lookUp: @escaping (Record.ID) throws -> StoredEvent?)
    {
        (self.changes, zoneID, self.author, self.lookUp) = (changes, zone, author, lookUp)
    }

    init(of request: ModifyRequest, leaving state: EndState, in zone: ZoneReader, now: RecordHeader.LentStamp) throws {
        let saves = try state.saves.map {
            Change(saving: $0.record(at: now), isNew: $0.current == nil, gainsOwner: try $0.gainsOwner())
        }
        self.init(
            of: saves + state.requestedRemovals.map { Change(deleting: $0.header) }, in: request.zone.id,
            by: request.author
        ) { try zone.currentRecord($0, among: request.users) }
    }

    /// Who is making the changes.
    public var user: String { author.user }
    /// Nil if the caller named none.
    public var device: String? { author.device }
    /// The schema's roles that they have, in the public database.
    public var roles: Set<String> { author.roles }

    /// Any record of the zone as it is before these changes, or nil if there is none. The user may not be able to see it.
    public func record(for id: Record.ID) throws -> Record? {
        try Names.validate(id.name, as: "record name")
        return try translating { try lookUp(id)?.copiedRecord() }
    }

    /// Fails one of `changes` with `permissionFailure`. The user is shown the first 1,000 bytes of the message, so keep what
    /// is hidden out of it.
    public mutating func refuse(_ change: Change, because message: String) {
        let shown = String(decoding: message.utf8.prefix(Rule.maximumMessageBytes), as: UTF8.self)
        refusals[change.id] = ZoneLogError(.permissionFailure, shown, recordID: change.id)
    }
}

extension Review.Change {
    init(saving saved: LentRecord, isNew: Bool, gainsOwner: Bool) {
        var bytes = ByteString()
        saved.encode(tag: 0, into: &bytes)
        var record = Record(StoredRecord(bytes.finish()))
        record.changeTag = nil
        self.init(
            id: record.id, recordType: record.type, operation: isNew ? .create : .update, record: record,
            gainsOwner: gainsOwner)
    }

    init(deleting last: RecordHeader) {
        self.init(id: last.id, recordType: last.type.string, operation: .delete, record: nil, gainsOwner: false)
    }
}
