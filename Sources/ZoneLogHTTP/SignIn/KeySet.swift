import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogWire

/// The keys of a JSON Web Key Set that can check a token. Each has one algorithm, which its type settles.
struct KeySet: Sendable {
    struct Key: Sendable {
        let id: String?
        let algorithm: JWT.Algorithm
        let der: Data
        /// Tells it from another key that is later given its ID.
        let fingerprint: String

        func hasSigned(_ token: JWT) -> Bool {
            switch algorithm {
            case .rs256: Cryptography.isValid(rsaSignature: token.signature, of: token.signedBytes, by: der)
            case .es256: Cryptography.isValid(rawECDSASignature: token.signature, of: token.signedBytes, by: der)
            }
        }
    }

    static var maximumBytes: Int { 1 << 20 }
    private static var maximumKeys: Int { 100 }

    private(set) var keys: [Key] = []

    /// Keys for other uses and algorithms are passed over, since providers publish those too.
    init(parsing data: Data) throws {
        var transcoder = UTF8Transcoder()
        let json = Data(transcoder.convert(Array(data)) + transcoder.convert([]))
        guard !json.starts(with: "-----".utf8) else { throw Self.mistake("It is PEM, and not a JSON Web Key Set.") }
        let set = try JSONObject(parsing: json, origin: TextPosition())
        guard set.has("keys") else {
            throw Self.mistake(
                set.has("jwks_uri")
                    ? "It is the provider's configuration. Give the URL in its \"jwks_uri\"."
                    : "It has no \"keys\", as a JSON Web Key Set does.")
        }
        let listed = try set.objects("keys")
        guard listed.count <= Self.maximumKeys else { throw Self.mistake("It has more than \(Self.maximumKeys) keys.") }
        for object in listed {
            guard let key = try Self.key(object) else { continue }
            if let twin = keys.first(where: { ($0.id, $0.algorithm) == (key.id, key.algorithm) }) {
                guard twin.der == key.der else {
                    throw object.error(at: "kid", "does not tell it from an earlier key.")
                }
            } else {
                keys.append(key)
            }
        }
        guard !keys.isEmpty else { throw Self.mistake("It has no public key for RS256 or ES256 signatures.") }
    }

    /// A token or a key may go without an ID where that leaves no choice.
    func key(for token: JWT) -> Key? {
        let fitting = keys.filter { $0.algorithm == token.algorithm }
        return fitting.first { $0.id == token.keyID || (fitting.count == 1 && ($0.id == nil || token.keyID == nil)) }
    }

    private static func key(_ object: JSONObject) throws -> Key? {
        guard try object.string("use")?.lowercased() ?? "sig" == "sig" else { return nil }
        let algorithm: JWT.Algorithm
        switch try object.requiredString("kty").uppercased() {
        case "RSA": algorithm = .rs256
        case "EC" where try object.requiredString("crv").uppercased() == "P-256": algorithm = .es256
        default: return nil
        }
        guard try object.string("alg")?.uppercased() ?? algorithm.rawValue == algorithm.rawValue else { return nil }
        guard !object.has("d") else { throw object.value.error("is a private key. Give only its public part.") }
        guard try object.strings("key_ops")?.contains("verify") ?? true else { return nil }
        let der =
            try algorithm == .rs256
            ? rsaKey(object) : Cryptography.p256Key(x: number("x", of: object), y: number("y", of: object))
        guard let der else { throw object.value.error("is not a sound key for \(algorithm.rawValue).") }
        return try Key(
            id: object.string("kid"), algorithm: algorithm, der: der,
            fingerprint: Cryptography.sha256(der).prefix(12).hexadecimal)
    }

    private static func rsaKey(_ object: JSONObject) throws -> Data? {
        let (modulus, exponent) = try (number("n", of: object), number("e", of: object))
        let bits = 8 * modulus.count - (modulus.first?.leadingZeroBitCount ?? 0)
        guard (2_048...8_192).contains(bits) else {
            throw object.error(at: "n", "has \(bits) bits, and an RSA key needs 2048 to 8192.")
        }
        // With an exponent of 1 anyone could sign, and a long one would make each check slow.
        guard exponent.count <= 4, exponent != Data([1]), [modulus, exponent].allSatisfy({ ($0.last ?? 0) & 1 == 1 })
        else { return nil }
        return Cryptography.rsaKey(modulus: modulus, exponent: exponent)
    }

    /// Big-endian, without leading zeros. Some providers pad their base64url.
    private static func number(_ key: String, of object: JSONObject) throws -> Data {
        let text = try object.requiredString(key).trimmingCharacters(in: ["="])
        guard let bytes = Data(base64URL: text.utf8) else { throw object.error(at: key, "is not base64url.") }
        return Data(bytes.drop { $0 == 0 })
    }

    private static func mistake(_ message: String) -> ZoneLogError { ZoneLogError(.invalidArguments, message) }
}
