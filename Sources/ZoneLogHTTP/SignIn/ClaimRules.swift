import Foundation
import ZoneLog
import ZoneLogWire

/// What a JWT has to say to sign someone in, and where it names them.
package struct ClaimRules: Sendable {
    struct Subject: Sendable {
        let user: String
        let roles: Set<String>
        /// The token's expiry, with the leeway.
        let end: Instant
    }

    let issuer: String
    let audiences: [String]
    let userClaim: String
    let rolesClaim: String?

    /// For clocks that differ.
    private static var leeway: TimeInterval { 60 }
    /// The command line's user, and the names that stand for the operator, for nobody and for the public database's owner.
    private static let reservedNames: [String] = [
        "local", "_operator", "_anonymous", "_defaultOwner", "__defaultOwner__",
    ]

    package init(issuer: String, audiences: [String], userClaim: String, rolesClaim: String?) {
        (self.issuer, self.audiences, self.userClaim, self.rolesClaim) = (issuer, audiences, userClaim, rolesClaim)
    }

    func subject(of claims: JSONObject, at now: Date) throws(JWT.Fault) -> Subject {
        guard claims["iss"]?.asString?.hasSameBytes(as: issuer) == true else { throw .issuer }
        guard claims["aud"]?.asStrings?.contains(where: { audiences.contains(where: $0.hasSameBytes) }) == true else {
            throw .audience
        }
        let time = now.timeIntervalSince1970
        guard let expiry = claims["exp"]?.asDouble, time < expiry + Self.leeway,
            let end = Instant(min(Date(timeIntervalSince1970: expiry + Self.leeway), .distantFuture))
        else { throw .expired }
        guard claims["nbf"].map({ $0.asDouble ?? .infinity <= time + Self.leeway }) ?? true else { throw .early }
        guard let user = claims.claim(userClaim)?.asString, Self.isName(user), !Self.reservedNames.contains(user) else {
            throw .user
        }
        guard let roles = rolesClaim.flatMap(claims.claim).map(\.asStrings) ?? [], roles.count <= 100,
            roles.allSatisfy(Self.isName)
        else { throw .roles }
        return Subject(user: user, roles: Set(roles), end: end)
    }

    private static func isName(_ text: String) -> Bool { (1...Names.maximumBytes).contains(text.utf8.count) }
}

extension JSONObject {
    /// The member of that name, which may be a URL, or else the one at that path, such as `app_metadata.roles`.
    fileprivate func claim(_ name: String) -> JSONValue? {
        self[name] ?? name.split(separator: ".").reduce(value as JSONValue?) { try? $0?.object()[String($1)] }
    }
}

extension JSONValue {
    /// A list of strings, or one alone.
    fileprivate var asStrings: [String]? { asString.map { [$0] } ?? (try? array().map { try $0.string() }) }
}
