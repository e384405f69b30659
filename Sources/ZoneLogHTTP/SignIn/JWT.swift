import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogWire

/// A JSON Web Token, taken apart. Nothing in it has been checked against a key.
struct JWT: Sendable {
    enum Algorithm: String, Sendable {
        case rs256 = "RS256"
        case es256 = "ES256"
    }

    /// Why one is refused, for the operator. None has any of the token's own text.
    enum Fault: String, Error {
        case form = "it is not three parts of base64url, with JSON objects of at most 100 keys"
        case algorithm = "its alg is neither RS256 nor ES256"
        case kind = "its typ or crit is that of another kind of token"
        case issuer = "its iss is not exactly --issuer"
        case audience = "its aud has no --audience"
        case expired = "its exp has passed, or is missing"
        case early = "its nbf has not come"
        case user = "its --user-claim is not a string of 1 to 255 bytes, or is a reserved name"
        case roles = "its --roles-claim is not a list of at most 100 names"
        case unknownKey = "the key set has no key with its kid and alg"
        case signature = "its signature is wrong"
    }

    let algorithm: Algorithm
    let keyID: String?
    let claims: JSONObject
    let signedBytes: Data
    let signature: Data

    /// Of the header, only these four members are read, so a token cannot bring a key or name a place to fetch one.
    init(_ text: String) throws(Fault) {
        let parts = text.utf8.split(separator: UInt8(ascii: "."), maxSplits: 3, omittingEmptySubsequences: false)
        let decoded = parts.compactMap { Data(base64URL: $0) }
        guard parts.count == 3, decoded.count == 3, let header = try? JSONObject(parsing: decoded[0]),
            let claims = try? JSONObject(parsing: decoded[1])
        else { throw .form }
        guard let algorithm = header["alg"]?.asString.flatMap(Algorithm.init) else { throw .algorithm }
        let type = header["typ"].map { ($0.asString ?? "").lowercased().trimmingPrefix("application/") } ?? "jwt"
        guard type == "jwt" || type == "at+jwt", !header.has("crit") else { throw .kind }
        do { keyID = try header.string("kid") } catch { throw .form }
        (self.algorithm, self.claims) = (algorithm, claims)
        (signedBytes, signature) = (Data(text.utf8[..<parts[1].endIndex]), decoded[2])
    }
}
