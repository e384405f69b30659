import ZoneLogState

/// A set of zones, as one user sees it. This is a cheap handle, which holds no transaction.
public struct Database: Sendable {
    /// Which of a user's three databases.
    public typealias Scope = DatabaseScope

    let engine: Engine
    /// A zone of another scope throws `badDatabase` when it is used through this database.
    public let scope: Scope
    let author: Author

    init(engine: Engine, scope: Scope, author: Author) {
        (self.engine, self.scope, self.author) = (engine, scope, author)
        engine.users.note(author)
    }

    /// The zone that exists without being created. A shared database has none.
    public var defaultZone: Zone { zone(named: ZoneID.defaultName) }

    /// A handle to a zone. Nothing is read yet: if there is no such zone, using the handle throws `zoneNotFound`.
    ///
    /// A shared zone is named by its owner too, so take that with `zone(_:)`.
    public func zone(named name: String) -> Zone {
        zone(ZoneID(name: name, owner: scope == .private ? author.user : nil))
    }

    /// A handle to a zone by its whole ID, as a share or a change gives it.
    public func zone(_ id: ZoneID) -> Zone {
        Zone(engine: engine, id: id, scope: scope, author: author)
    }

    /// Every zone that exists: the default zone, then the others in order of their names' bytes.
    public func zones() throws -> [Zone] {
        let address = try address()
        let ids = try engine.read { try DatabaseReader(address, in: $0).zoneIDs() }
        return scope == .shared ? ids.map(zone) : [defaultZone] + ids.filter { !$0.isDefault }.map(zone)
    }

    func address() throws -> DatabaseAddress {
        try author.validate()
        return DatabaseAddress(scope.kind, of: author.user)
    }

    func signedInUser() throws -> String {
        try author.validate()
        guard !author.isAnonymous else { throw ZoneLogError.notSignedIn }
        return author.user
    }
}
