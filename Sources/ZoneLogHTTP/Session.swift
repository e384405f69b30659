import Foundation
import ZoneLog

/// All that has to stay valid for a caller's waits and URLs to go on. The web handler keeps it as text.
struct Session {
    var credentialIDs: [String] = []
    /// Of the key that signed its JWT, if it came with one.
    var keyFingerprint: String?
    var end: Instant?

    var text: String {
        (credentialIDs + [keyFingerprint.map { "key=" + $0 }, end.map { "end=\($0.microseconds)" }].compactMap(\.self))
            .joined(separator: ",")
    }
}

extension Session {
    init(text: String) {
        for part in text.utf8.split(separator: UInt8(ascii: ",")) {
            if part.starts(with: "key=".utf8) {
                keyFingerprint = String(part.dropFirst(4))
            } else if part.starts(with: "end=".utf8) {
                end = Instant(microseconds: Int64(Substring(part.dropFirst(4))) ?? 0)
            } else {
                credentialIDs.append(String(decoding: part, as: UTF8.self))
            }
        }
    }

    func secondsLeft(at now: Date) -> Double? { end?.date.timeIntervalSince(now) }

    func isValid(by credentials: Credentials, and signIn: SignIn?) async -> Bool {
        guard end.map({ credentials.store.now < $0.date }) ?? true, credentialIDs.allSatisfy(credentials.isValid) else {
            return false
        }
        guard let keyFingerprint else { return true }
        guard let keys = signIn?.keys else { return false }
        // The node that gave out a URL may have seen a new key before this one.
        if credentials.store.isNode && !keys.hasKey(withFingerprint: keyFingerprint) {
            await keys.reload(isRationed: true)
        }
        return keys.hasKey(withFingerprint: keyFingerprint)
    }
}
