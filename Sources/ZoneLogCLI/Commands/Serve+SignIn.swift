import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogHTTP

extension Option {
    fileprivate static let keySet: Option = Option(
        "--jwks", "FILE_OR_URL", help: "Sign users in by JWTs that these keys have signed")
    fileprivate static let issuer: Option = Option("--issuer", "ISS", help: "The iss that a JWT must have")
    fileprivate static let audience: Option = Option(
        "--audience", "AUD", help: "An aud that it may have, such as your app's ID", repeats: true)
    fileprivate static let userClaim: Option = Option(
        "--user-claim", "NAME", help: "The claim that names its user (default: sub)")
    fileprivate static let rolesClaim: Option = Option(
        "--roles-claim", "NAME", help: "The claim that lists their roles")
    fileprivate static let credentialLifetime: Option = Option(
        "--credential-lifetime", "AGE", help: "How long a token from /sign-in lasts (default: 30d)")

    static let signIn: [Option] = [keySet, issuer, audience, userClaim, rolesClaim, credentialLifetime]
}

extension Arguments {
    /// With its keys loaded. Nil if it is not asked for.
    func signIn() async throws -> SignIn? {
        guard Option.signIn.contains(where: has) else { return nil }
        guard let place = self[.keySet], let issuer = self[.issuer], has(.audience) else {
            throw error("Sign-in needs all of --jwks, --issuer and --audience.")
        }
        if let empty = Option.signIn.first(where: { all($0).contains("") }) { throw error("\(empty.name) is empty.") }
        let rules = ClaimRules(
            issuer: issuer, audiences: all(.audience), userClaim: self[.userClaim] ?? "sub",
            rolesClaim: self[.rolesClaim])
        let lifetime = try duration(.credentialLifetime) ?? .seconds(30 * 86_400)
        let address = try place.contains("://") ? url(place, for: .keySet) : nil
        if let address, address.scheme == "http", !address.isOnLoopback {
            StandardError.note("Without https, whoever can alter the key set on its way can sign in as anyone.")
        }
        return try await SignIn(
            keys: address.map(KeySource.url) ?? .file(path: place), rules: rules, credentialLifetime: lifetime
        ) { StandardError.note("zonelog: " + $0) }
    }
}
