import ZoneLogModel
import ZoneLogStorage

/// A set of zones, as one user sees it. This is a cheap handle, which holds no transaction.
public struct Database: Sendable {
    let engine: Engine
    /// Nil for the public database.
    let owner: String?
    let author: Author

    /// The zone that exists without being created.
    public var defaultZone: Zone { zone(named: ZoneID.defaultName) }

    /// A handle to a zone. Nothing is read yet: if there is no such zone, using the handle throws `zoneNotFound`.
    public func zone(named name: String) -> Zone {
        Zone(engine: engine, id: ZoneID(name: name, owner: owner), author: author)
    }

    /// Every zone that exists: the default zone, then the others in order of their names' bytes.
    public func zones() throws -> [Zone] {
        let address = try address()
        let names = try engine.read { try $0.liveZoneNames(in: address) }
        return [defaultZone] + names.map(zone(named:)).filter { !$0.id.isDefault }
    }

    func address() throws -> DatabaseAddress {
        try author.validate()
        return DatabaseAddress(owner: owner)
    }
}

/// Who is calling.
struct Author: Sendable {
    let user: String
    let device: String?

    func validate() throws(ZoneLogError) {
        try Names.validate(user, as: "user name")
        if let device { try Names.validate(device, as: "device name") }
    }

    func stamp(at instant: Instant) -> Stamp {
        Stamp(at: instant, user: user, device: device)
    }
}
