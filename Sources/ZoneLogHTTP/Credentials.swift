import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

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

    /// A user's token that expires. They may have 100 of those.
    package func makeToken(for user: String, roles: Set<String>, lasting lifetime: Duration) async throws
        -> (token: String, expiry: Instant)
    {
        let (token, now) = (
            try Cryptography.randomBytes(64).hexadecimal, Instant(store.now) ?? Instant(microseconds: 0)
        )
        let expiry = Instant(microseconds: now.microseconds + lifetime.components.seconds * 1_000_000)
        let credential = Credential(
            id: try Self.id(of: token), kind: .user, user: user, roles: roles, created: now, publicKey: Data(),
            expiry: expiry)
        try await store.add(credential, of: user, keeping: 100)
        return (token, expiry)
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
        try store.credentials().sorted { $0.created < $1.created }
    }

    package func revoke(_ credentials: [Credential]) async throws {
        try await store.revokeCredentials(withIDs: credentials.map(\.id))
    }

    func find(_ secret: String) throws -> Credential? {
        try unexpired(withID: Self.id(of: secret))
    }

    func isValid(_ id: String) -> Bool {
        (try? unexpired(withID: id)) != nil
    }

    private func unexpired(withID id: String) throws -> Credential? {
        try store.credential(withID: id).flatMap { $0.expiry.map { store.now < $0.date } ?? true ? $0 : nil }
    }

    private func add(_ secret: String, _ kind: Credential.Kind, user: String?, roles: Set<String>, publicKey: Data)
        async throws
    {
        try user.map { try Names.validate($0, as: "user name") }
        for role in roles { try Names.validate(role, as: "role") }
        let credential = Credential(
            id: try Self.id(of: secret), kind: kind, user: user, roles: roles,
            created: Instant(Date()) ?? Instant(microseconds: 0), publicKey: publicKey)
        try await store.add(credential)
    }
}
