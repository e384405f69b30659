import Foundation
import ZoneLog
import ZoneLogBindings

/// The keys that sign a webhook's messages, as Standard Webhooks has it. There are several while one replaces another.
package struct WebhookSecrets: Sendable {
    private let keys: [Data]

    private static var maximumCount: Int { 4 }

    /// - Parameter text: A secret on each line. No error quotes it.
    package init(parsing text: String) throws {
        func mistake(_ problem: String) -> ZoneLogError {
            ZoneLogError(
                .invalidArguments,
                "The webhook's secret file \(problem). Make one with: echo \"whsec_$(openssl rand -base64 32)\"")
        }
        let lines = text.split(omittingEmptySubsequences: false, whereSeparator: \.isNewline)
        keys = try lines.enumerated().compactMap { index, line in
            // Joining files leaves their byte order marks in the middle.
            let secret = line.trimmingCharacters(in: .whitespaces.union(["\u{FEFF}"]))
            guard !secret.isEmpty else { return nil }
            let digits = String(secret.trimmingPrefix("whsec_"))
            guard let key = Data(base64Encoded: digits + String(repeating: "=", count: -digits.utf8.count & 3)) else {
                throw mistake("has something other than whsec_ and base64 on line \(index + 1)")
            }
            guard (24...64).contains(key.count) else {
                throw mistake("has a secret of \(key.count) bytes on line \(index + 1), and needs 24 to 64")
            }
            return key
        }
        guard !keys.isEmpty else { throw mistake("is empty") }
        guard keys.count <= Self.maximumCount else { throw mistake("has more than \(Self.maximumCount) secrets") }
    }

    func headers(signing message: WebhookMessage, at time: Date) throws -> [String: String] {
        let timestamp = String(Int64(time.timeIntervalSince1970))
        let signed = Data("\(message.id).\(timestamp).".utf8) + message.body
        let signatures = try keys.map { "v1," + (try Cryptography.hmacSHA256(signed, key: $0)).base64EncodedString() }
        return [
            "webhook-id": message.id, "webhook-timestamp": timestamp,
            "webhook-signature": signatures.joined(separator: " "),
        ]
    }
}
