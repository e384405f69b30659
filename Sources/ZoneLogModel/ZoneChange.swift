/// What happened to one zone of a database.
public struct ZoneChange: Hashable, Sendable {
    /// Later versions may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// As stored.
        package let code: UInt8

        package init(code: UInt8) {
            self.code = code
        }

        /// It was created, or its records changed. Fetch its changes.
        public static let changed: Kind = Kind(code: 0)
        /// Drop its records and its token. If it has been created again, a `changed` follows.
        public static let deleted: Kind = Kind(code: 1)
        /// As `deleted`, and do not upload a copy again.
        public static let purged: Kind = Kind(code: 2)

        public var description: String { self == .deleted ? "deleted" : self == .purged ? "purged" : "changed" }
    }

    /// In a shared database, its owner is the user who shared it.
    public let zoneID: ZoneID
    /// Tells a device whether to fetch the zone or to drop its copy.
    public let kind: Kind

    /// For a transport to return.
    public init(zoneID: ZoneID, kind: Kind) {
        self.zoneID = zoneID
        self.kind = kind
    }
}
