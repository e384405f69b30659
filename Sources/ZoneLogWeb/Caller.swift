import ZoneLog
import ZoneLogBytes

/// Who sent a request. The host decides, and the handler takes its word.
public struct Caller: Hashable, Sendable {
    enum Kind: UInt8, Sendable {
        case anonymous, user, server, admin
    }

    let kind: Kind
    /// Not strings, which can be equal when their bytes are not.
    private var userID: UserName?
    private var deviceID: UserName?
    private(set) var roles: Set<String> = []
    let session: String?

    var user: String? { userID?.text }
    var device: String? { deviceID?.text }

    /// An app whose user has not signed in. It can read what the public database grants to `_world`.
    public static let anonymous: Caller = anonymous(session: nil)

    package static func anonymous(session: String?) -> Caller {
        Caller(kind: .anonymous, session: session)
    }

    /// - Parameters:
    ///   - device: If nil, the request's `deviceID` query key.
    ///   - roles: The schema's roles that they have in the public database.
    ///   - session: What `WebHandler.Options.isSessionValid` is asked about.
    public static func user(_ name: String, device: String? = nil, roles: Set<String> = [], session: String? = nil)
        -> Caller
    {
        Caller(
            kind: .user, userID: UserName(name), deviceID: device.map(UserName.init), roles: roles, session: session
        )
    }

    /// Another server, which acts as this user in the public database and has no other.
    public static func server(actingAs name: String, roles: Set<String> = [], session: String? = nil) -> Caller {
        Caller(kind: .server, userID: UserName(name), roles: roles, session: session)
    }

    /// Can use the console, act as any user with the `asUser` query key, and is the public database's operator.
    public static func admin(session: String? = nil) -> Caller {
        Caller(kind: .admin, session: session)
    }

    /// With the user and device that the request names, where this caller may name them.
    func acting(in request: WebRequest) throws -> Caller {
        var caller = self
        if let name = request.query("asUser") {
            guard kind == .admin else { throw ZoneLogError(.permissionFailure, "Only an admin can use asUser.") }
            caller.userID = UserName(name)
        }
        if kind == .user, let expected = request.query("expectedUser"), user?.hasSameBytes(as: expected) == false {
            throw ZoneLogError(.authenticationFailed, "The credential is not that of \(Names.quoted(expected)).")
        }
        caller.deviceID = deviceID ?? request.query("deviceID").map(UserName.init)
        try caller.user.map { try Names.validate($0, as: "user name") }
        try caller.device.map { try Names.validate($0, as: "device name") }
        return caller
    }

    /// A client may name any number of devices.
    var withoutDevice: Caller {
        var caller = self
        caller.deviceID = nil
        return caller
    }

    /// For what concerns a user's own data.
    func requireUser() throws -> String {
        if let user, kind != .server { return user }
        switch kind {
        case .server: throw ZoneLogError(.permissionFailure, "A server's key reaches only the public database.")
        case .admin: throw ZoneLogError(.invalidArguments, "This is for one user. Name them with the asUser query key.")
        default: throw ZoneLogError(.notAuthenticated, "This needs a user. Sign in, and send their token.")
        }
    }

    func requireAdmin() throws {
        guard kind == .admin else { throw ZoneLogError(.permissionFailure, "This needs an admin credential.") }
    }

    func database(_ scope: Database.Scope, in store: Store) throws -> Database {
        switch scope {
        case .private: store.privateDatabase(for: try requireUser(), device: device)
        case .shared: store.sharedDatabase(for: try requireUser(), device: device)
        case _ where kind == .server: store.publicDatabase(forServer: user ?? "", device: device, roles: roles)
        default:
            kind == .admin && user == nil
                ? store.publicDatabaseAsOperator(device: device)
                : store.publicDatabase(for: user, device: device, roles: roles)
        }
    }
}

extension Caller {
    func encode(into writer: inout ByteString) {
        writer.byte(kind.rawValue)
        // Each is a list, as an empty text is not the same as none.
        for texts in [user, device, session].map({ $0.map { [$0] } ?? [] }) + [roles.sorted()] {
            writer.varint(texts.count)
            for text in texts { writer.string(text) }
        }
    }

    init(from reader: inout ByteReader) throws {
        guard let kind = Kind(rawValue: try reader.byte()) else { throw MalformedBytes() }
        let lists = try (0..<4).map { _ in try (0..<reader.varint()).map { _ in try reader.string() } }
        self.init(
            kind: kind, userID: lists[0].first.map(UserName.init), deviceID: lists[1].first.map(UserName.init),
            roles: Set(lists[3]), session: lists[2].first)
    }
}
