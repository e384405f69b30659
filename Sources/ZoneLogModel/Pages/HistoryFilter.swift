/// Narrows a zone's history to the events that pass every test that is set.
public struct HistoryFilter: Sendable {
    /// Who made the commit.
    public var user: String?
    /// The device that it came from.
    public var device: String?
    /// The event's record has one of these types.
    public var recordTypes: [String]?
    /// The event gave one of these fields another value, set it or removed it. A deletion removes them all.
    public var changedKeys: [String]?
    /// The event is this record's. History then costs only that record's versions.
    public var recordID: Record.ID?

    /// By default every event passes.
    public init(
        user: String? = nil, device: String? = nil, recordTypes: [String]? = nil, changedKeys: [String]? = nil,
        recordID: Record.ID? = nil
    ) {
        (self.user, self.device, self.recordTypes) = (user, device, recordTypes)
        (self.changedKeys, self.recordID) = (changedKeys, recordID)
    }

    package func admitsAuthor(of record: RecordHeader) -> Bool {
        let stamp = record.stamps.modified
        return user?.withView(stamp.user.equals) != false && device?.withView(stamp.device.equals) != false
    }

    package func validate() throws {
        try user.map { try Names.validate($0, as: "user name") }
        try device.map { try Names.validate($0, as: "device name") }
        guard changedKeys?.count ?? 0 <= 1_000 else {
            throw ZoneLogError(.limitExceeded, "A filter can name 1,000 keys. Name fewer.")
        }
    }
}
