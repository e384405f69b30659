import Foundation
import ZoneLog
import ZoneLogBytes

/// Leave to call the server. The store has a hash of its token, and never the token.
package struct Credential: Sendable {
    package enum Kind: String, CaseIterable, Sendable {
        case api, user, admin, key
    }

    /// The SHA-256 of its token or key ID, in hexadecimal.
    package let id: String
    package let kind: Kind
    package let user: String?
    package let roles: Set<String>
    package let created: Instant
    /// In DER, for a key.
    let publicKey: Data

    fileprivate var row: ByteString {
        var row = ByteString()
        for text in [kind.rawValue, user] { row.string(text) }
        row.signedVarint(created.microseconds)
        publicKey.withView { row.counted($0) }
        for role in roles.sorted() { row.string(role) }
        return row
    }
}

extension Credential {
    fileprivate init(id: String, row: ByteString) throws {
        self = try row.withView { bytes in
            var reader = ByteReader(bytes)
            guard let kind = Kind(rawValue: try reader.string()) else { throw MalformedBytes() }
            let (user, time, key) = (try reader.optionalString(), try reader.signedVarint(), try reader.counted().data)
            var roles: Set<String> = []
            while !reader.isAtEnd { roles.insert(try reader.string()) }
            return Credential(
                id: id, kind: kind, user: user, roles: roles, created: Instant(microseconds: time), publicKey: key)
        }
    }
}

/// A store's credentials. Each request looks its own up, so a revocation by any process holds at once.
package struct Credentials: Sendable {
    let store: Store

    package init(of store: Store) {
        self.store = store
    }

    /// - Returns: The token, which cannot be had again.
    package func makeToken(_ kind: Credential.Kind, for user: String? = nil, roles: Set<String> = []) async throws
        -> String
    {
        // CloudKit's clients check that an API token has 64 digits, and a user's at least 100.
        let token = try Cryptography.randomBytes(kind == .api ? 32 : 64).hexadecimal
        try await add(token, kind, user: user, roles: roles, publicKey: Data())
        return token
    }

    /// - Returns: The key's ID.
    package func addKey(pem: Data, for user: String, roles: Set<String> = []) async throws -> String {
        let (id, der) = try Self.key(fromPEM: pem)
        try await add(id, .key, user: user, roles: roles, publicKey: der)
        return id
    }

    package static func key(fromPEM pem: Data) throws -> (id: String, der: Data) {
        guard let der = Cryptography.publicKey(fromPEM: pem) else {
            throw ZoneLogError(
                .invalidArguments,
                "That is not an ECDSA P-256 public key in PEM. Get it from the private one: openssl ec -in KEY -pubout")
        }
        return (try Cryptography.sha256(der).hexadecimal, der)
    }

    package static func id(of secret: String) throws -> String {
        try Cryptography.sha256(Data(secret.utf8)).hexadecimal
    }

    package func all() throws -> [Credential] {
        try store.credentialRows().map { try Credential(id: $0.key.withView(\.string), row: $0.row) }.sorted {
            $0.created < $1.created
        }
    }

    package func revoke(_ credentials: [Credential]) async throws {
        try await store.setCredentialRows(for: credentials.map { $0.id.withView(ByteString.init) }, to: nil)
    }

    func find(_ secret: String) throws -> Credential? {
        let id = try Self.id(of: secret)
        return try store.credentialRow(for: id.withView(ByteString.init)).map { try Credential(id: id, row: $0) }
    }

    func isValid(_ id: String) -> Bool {
        (try? store.credentialRow(for: id.withView(ByteString.init))) != nil
    }

    private func add(_ secret: String, _ kind: Credential.Kind, user: String?, roles: Set<String>, publicKey: Data)
        async throws
    {
        try user.map { try Names.validate($0, as: "user name") }
        for role in roles { try Names.validate(role, as: "role") }
        let credential = Credential(
            id: try Self.id(of: secret), kind: kind, user: user, roles: roles,
            created: Instant(Date()) ?? Instant(microseconds: 0), publicKey: publicKey)
        try await store.setCredentialRows(for: [credential.id.withView(ByteString.init)], to: credential.row)
    }
}
