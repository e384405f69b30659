import Foundation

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
    package let publicKey: Data
    /// Nil if it lasts until it is revoked.
    package let expiry: Instant?

    package init(
        id: String, kind: Kind, user: String?, roles: Set<String>, created: Instant, publicKey: Data,
        expiry: Instant? = nil
    ) {
        (self.id, self.kind, self.user, self.expiry) = (id, kind, user, expiry)
        (self.roles, self.created, self.publicKey) = (roles, created, publicKey)
    }
}
