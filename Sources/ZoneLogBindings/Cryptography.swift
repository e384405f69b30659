import CGnuTLS
import Foundation
import ZoneLogBytes
import ZoneLogModel

/// Hashes, signatures and a cipher, all by GnuTLS.
package enum Cryptography {
    package static func sha256(_ data: Data) throws -> Data { try hash(data, by: GNUTLS_DIG_SHA256) }

    /// Only where a protocol wants it as a checksum.
    package static func md5(_ data: Data) throws -> Data { try hash(data, by: GNUTLS_DIG_MD5) }

    /// `gnutls_hash_fast`
    private static func hash(_ data: Data, by algorithm: gnutls_digest_algorithm_t) throws -> Data {
        var digest = [UInt8](repeating: 0, count: Int(gnutls_hash_get_len(algorithm)))
        let code = data.withView { gnutls_hash_fast(algorithm, $0.start, $0.count, &digest) }
        guard code == 0 else { throw ZoneLogError(.serviceUnavailable, "GnuTLS could not hash (\(code)).") }
        return Data(digest)
    }

    /// By AES-SIV, with a key of 32 bytes. The same bytes always give the same result, and that cipher stays safe then.
    package static func encrypt(_ data: Data, key: Data) -> Data? {
        transform(data, key: key, by: gnutls_aead_cipher_encrypt)
    }

    /// Nil if it was changed, or has another key.
    package static func decrypt(_ data: Data, key: Data) -> Data? {
        data.count > 16 ? transform(data, key: key, by: gnutls_aead_cipher_decrypt) : nil
    }

    private typealias Cipher = (
        gnutls_aead_cipher_hd_t?, UnsafeRawPointer?, Int, UnsafeRawPointer?, Int, Int, UnsafeRawPointer?, Int,
        UnsafeMutableRawPointer?, UnsafeMutablePointer<Int>?
    ) -> Int32

    private static func transform(_ data: Data, key: Data, by run: Cipher) -> Data? {
        var cipher: gnutls_aead_cipher_hd_t?
        guard withDatum(key, { gnutls_aead_cipher_init(&cipher, GNUTLS_CIPHER_AES_128_SIV, $0) }) == 0 else {
            return nil
        }
        defer { gnutls_aead_cipher_deinit(cipher) }
        let nonce = [UInt8](repeating: 0, count: 16)
        var (output, size) = ([UInt8](repeating: 0, count: data.count + 16), data.count + 16)
        let code = data.withView { run(cipher, nonce, nonce.count, nil, 0, 16, $0.start, $0.count, &output, &size) }
        return code == 0 ? Data(output.prefix(size)) : nil
    }

    /// `gnutls_hmac_fast`
    package static func hmacSHA256(_ data: Data, key: Data) throws -> Data {
        var digest = [UInt8](repeating: 0, count: 32)
        let code = key.withView { key in
            data.withView { gnutls_hmac_fast(GNUTLS_MAC_SHA256, key.start, key.count, $0.start, $0.count, &digest) }
        }
        guard code == 0 else { throw ZoneLogError(.serviceUnavailable, "GnuTLS could not sign (\(code)).") }
        return Data(digest)
    }

    /// `gnutls_rnd`
    package static func randomBytes(_ count: Int) throws -> Data {
        var bytes = [UInt8](repeating: 0, count: count)
        let code = gnutls_rnd(GNUTLS_RND_KEY, &bytes, count)
        guard code == 0 else { throw ZoneLogError(.serviceUnavailable, "GnuTLS has no random bytes (\(code)).") }
        return Data(bytes)
    }

    /// The DER form of an ECDSA P-256 public key, or nil if the PEM is anything else.
    package static func publicKey(fromPEM pem: Data) -> Data? {
        withKey(pem, format: GNUTLS_X509_FMT_PEM) { key in
            var (curve, der, size) = (GNUTLS_ECC_CURVE_INVALID, [UInt8](repeating: 0, count: 512), 512)
            guard gnutls_pubkey_export_ecc_raw(key, &curve, nil, nil) == 0, curve == GNUTLS_ECC_CURVE_SECP256R1,
                gnutls_pubkey_export(key, GNUTLS_X509_FMT_DER, &der, &size) == 0
            else { return nil }
            return Data(der.prefix(size))
        }
    }

    /// The DER form of the key with these big-endian numbers, or nil if they make none.
    package static func rsaKey(modulus: Data, exponent: Data) -> Data? {
        exportedKey(modulus, exponent) { gnutls_pubkey_import_rsa_raw($0, $1, $2) }
    }

    /// The same, for a point that has to be on the curve.
    package static func p256Key(x: Data, y: Data) -> Data? {
        guard (1...32).contains(x.count), (1...32).contains(y.count) else { return nil }
        return exportedKey(x, y) { gnutls_pubkey_import_ecc_raw($0, GNUTLS_ECC_CURVE_SECP256R1, $1, $2) }
    }

    /// For an ECDSA signature in DER.
    package static func isValid(signature: Data, of message: Data, by publicKey: Data) -> Bool {
        isValid(signature, GNUTLS_SIGN_ECDSA_SHA256, of: message, by: publicKey)
    }

    /// For one that is its two numbers side by side, as in a JWT.
    package static func isValid(rawECDSASignature raw: Data, of message: Data, by publicKey: Data) -> Bool {
        guard raw.count == 64 else { return false }
        let integers = [raw.prefix(32), raw.suffix(32)].flatMap { number -> [UInt8] in
            let digits = Array(number.drop { $0 == 0 })
            let unsigned = digits.first.map { $0 < 0x80 } == true ? digits : [0] + digits
            return [0x02, UInt8(unsigned.count)] + unsigned
        }
        return isValid(signature: Data([0x30, UInt8(integers.count)] + integers), of: message, by: publicKey)
    }

    package static func isValid(rsaSignature: Data, of message: Data, by publicKey: Data) -> Bool {
        isValid(rsaSignature, GNUTLS_SIGN_RSA_SHA256, of: message, by: publicKey)
    }

    /// `gnutls_pubkey_verify_data2`
    private static func isValid(
        _ signature: Data, _ algorithm: gnutls_sign_algorithm_t, of message: Data, by publicKey: Data
    ) -> Bool {
        withKey(publicKey, format: GNUTLS_X509_FMT_DER) { key in
            withDatum(message) { message in
                withDatum(signature) { gnutls_pubkey_verify_data2(key, algorithm, 0, message, $0) >= 0 }
            }
        } ?? false
    }

    private static func exportedKey(
        _ first: Data, _ second: Data,
        importing: (gnutls_pubkey_t?, UnsafePointer<gnutls_datum_t>, UnsafePointer<gnutls_datum_t>) -> Int32
    ) -> Data? {
        var key: gnutls_pubkey_t?
        guard gnutls_pubkey_init(&key) == 0 else { return nil }
        defer { gnutls_pubkey_deinit(key) }
        var (der, size) = ([UInt8](repeating: 0, count: 2_048), 2_048)
        guard withDatum(first, { first in withDatum(second) { importing(key, first, $0) } }) == 0,
            gnutls_pubkey_verify_params(key) == 0, gnutls_pubkey_export(key, GNUTLS_X509_FMT_DER, &der, &size) == 0
        else { return nil }
        return Data(der.prefix(size))
    }

    private static func withKey<Output>(
        _ encoded: Data, format: gnutls_x509_crt_fmt_t, _ body: (gnutls_pubkey_t?) -> Output?
    )
        -> Output?
    {
        var key: gnutls_pubkey_t?
        guard gnutls_pubkey_init(&key) == 0 else { return nil }
        defer { gnutls_pubkey_deinit(key) }
        return withDatum(encoded) { gnutls_pubkey_import(key, $0, format) } == 0 ? body(key) : nil
    }

    private static func withDatum<Output>(_ data: Data, _ body: (UnsafePointer<gnutls_datum_t>) -> Output) -> Output {
        data.withView { bytes in
            let start = UnsafeMutablePointer(mutating: bytes.start.assumingMemoryBound(to: UInt8.self))
            return withUnsafePointer(to: gnutls_datum_t(data: start, size: UInt32(clamping: bytes.count)), body)
        }
    }
}
