/// A user's standing request to hear of changes in one of their databases.
public struct Subscription: Hashable, Sendable {
    /// What happened to a record.
    public struct Reason: OptionSet, Hashable, Sendable {
        public let rawValue: UInt8

        public init(rawValue: UInt8) {
            self.rawValue = rawValue
        }

        /// Its first save, or in a shared database its coming into view.
        public static let created: Reason = Reason(rawValue: 1)
        /// Any later save. It need only match afterwards, whether or not it did before.
        public static let updated: Reason = Reason(rawValue: 2)
        /// Its deletion, or in a shared database its leaving view. The query is tested on the version before.
        public static let deleted: Reason = Reason(rawValue: 4)
    }

    /// 1 to 255 bytes. Saving another with the same ID replaces it.
    public let id: String
    /// Nil for every zone of the database.
    public let zoneID: ZoneID?
    /// Nil to hear that a zone changed, and not of each record.
    public let query: Query?
    /// Which changes fire a query subscription. The other kinds have all three.
    public let firesOn: Reason
    /// Whether it ends with its first notification.
    public let firesOnce: Bool
    /// A web client's `notificationInfo`, as JSON. The engine only keeps it.
    package var notificationInfo: String?

    package init(
        id: String, zoneID: ZoneID?, query: Query?, firesOn: Reason = [.created, .updated, .deleted],
        firesOnce: Bool = false, notificationInfo: String? = nil
    ) {
        self.notificationInfo = notificationInfo
        self.id = id
        self.zoneID = zoneID
        self.query = query
        self.firesOn = firesOn
        self.firesOnce = firesOnce
    }

    /// Any change to any zone, its creation and deletion included.
    public static func database(id: String) -> Subscription {
        Subscription(id: id, zoneID: nil, query: nil)
    }

    /// Any change to one zone.
    public static func zone(id: String, _ zoneID: ZoneID) -> Subscription {
        Subscription(id: id, zoneID: zoneID, query: nil)
    }

    /// A record that matches once it is created or updated, or that matched when it was deleted.
    public static func query(
        id: String, _ query: Query, in zoneID: ZoneID? = nil, firesOn: Reason = [.created, .updated, .deleted],
        firesOnce: Bool = false
    ) -> Subscription {
        Subscription(
            id: id, zoneID: zoneID, query: Query(query.recordType, where: query.filter), firesOn: firesOn,
            firesOnce: firesOnce)
    }
}
