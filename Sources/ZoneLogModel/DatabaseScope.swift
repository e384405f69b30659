import ZoneLogBytes

/// Which of a user's three databases.
public struct DatabaseScope: Hashable, Sendable, CustomStringConvertible {
    package let kind: DatabaseKind

    /// The zones that the user owns.
    public static let `private`: DatabaseScope = DatabaseScope(kind: .private)
    /// The one zone that all users have in common.
    public static let `public`: DatabaseScope = DatabaseScope(kind: .public)
    /// What others have shared with the user.
    public static let shared: DatabaseScope = DatabaseScope(kind: .shared)

    package static func named(_ name: String) -> DatabaseScope? {
        [.private, .public, .shared].first { $0.description == name }
    }

    package init(from reader: inout ByteReader) throws {
        guard let scope = Self.named(try reader.string()) else { throw MalformedBytes() }
        self = scope
    }

    package init(kind: DatabaseKind) {
        self.kind = kind
    }

    public var description: String { kind == .private ? "private" : kind == .public ? "public" : "shared" }
}
