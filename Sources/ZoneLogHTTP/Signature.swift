import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogWeb

/// A server-to-server request's ECDSA signature over its date, body and target.
struct Signature: Sendable {
    private let bytes: Data
    private let date: String
    private let subpath: String
    private let publicKey: Data

    private static var allowedSkew: TimeInterval { 600 }

    init(of head: WebRequest, by key: Credential) throws {
        guard let date = head.headers["x-apple-cloudkit-request-iso8601date"],
            let time = Instant(iso8601: date), abs(time.date.timeIntervalSinceNow) <= Self.allowedSkew,
            let bytes = head.headers["x-apple-cloudkit-request-signaturev1"].flatMap({ Data(base64Encoded: $0) }),
            let start = head.path.range(of: "/database/")
        else { throw ZoneLogError.wrongCredential }
        self.bytes = bytes
        self.date = date
        subpath = String(decoding: head.target.utf8.dropFirst(head.path[..<start.lowerBound].utf8.count), as: UTF8.self)
        publicKey = key.publicKey
    }

    func covers(_ body: Data) -> Bool {
        guard let hash = try? Cryptography.sha256(body).base64EncodedString() else { return false }
        return Cryptography.isValid(signature: bytes, of: Data("\(date):\(hash):\(subpath)".utf8), by: publicKey)
    }
}
