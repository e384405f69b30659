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
    private let request: ModifyRequest
    private let zone: ZoneReader
    private(set) var refusals: [Record.ID: ZoneLogError] = [:]

    init(of request: ModifyRequest, leaving state: EndState, in zone: ZoneReader, now: RecordHeader.LentStamp) throws {
        var arena = ByteArena()
        let saves = try state.saves.map { save in
            var record = Record(StoredRecord(arena.slice { save.record(at: now).encode(tag: 0, into: &$0) }))
            record.changeTag = nil
            return Change(
                id: record.id, recordType: record.type, operation: save.current == nil ? .create : .update,
                record: record, gainsOwner: try save.gainsOwner())
        }
        changes =
            saves
            + state.requestedRemovals.map {
                Change(
                    id: $0.header.id, recordType: $0.header.type.string, operation: .delete, record: nil,
                    gainsOwner: false)
            }
        self.request = request
        self.zone = zone
    }

    /// Its `owner` is nil in the public database.
    public var zoneID: ZoneID { request.zone.id }
    /// Who is making the changes.
    public var user: String { request.author.user }
    /// Nil if the caller named none.
    public var device: String? { request.author.device }
    /// The schema's roles that they have, in the public database.
    public var roles: Set<String> { request.author.roles }

    /// Any record of the zone as it is before these changes, or nil if there is none. The user may not be able to see it.
    public func record(for id: Record.ID) throws -> Record? {
        try Names.validate(id.name, as: "record name")
        do { return try zone.currentRecord(id, among: request.users)?.copiedRecord() } catch {
            throw ZoneLogError.translating(error)
        }
    }

    /// Fails one of `changes` with `permissionFailure`. The user is shown the first 1,000 bytes of the message, so keep what
    /// is hidden out of it.
    public mutating func refuse(_ change: Change, because message: String) {
        let shown = String(decoding: message.utf8.prefix(Rule.maximumMessageBytes), as: UTF8.self)
        refusals[change.id] = ZoneLogError(.permissionFailure, shown, recordID: change.id)
    }
}
