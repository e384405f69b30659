import Foundation
import ZoneLog
import ZoneLogWire

extension WebHandler {
    /// Makes a user's token that outlives the session which they came with, or throws if that session may not have one.
    package typealias Trade =
        @Sendable (_ user: String, _ roles: Set<String>, _ session: String) async throws -> (
            token: String, expiry: Instant
        )

    func signIn(_ caller: Caller, by trade: @escaping Trade) -> Endpoint {
        // It reads no body, but some clients cannot post without one.
        Endpoint("sign-in", bodyBytes: 16 << 10) { [self] _ in
            try await requireSession(of: caller)
            let (token, expiry) = try await trade(caller.user ?? "", caller.roles, caller.session ?? "")
            return WebResponse.json { json in
                json.member("ckWebAuthToken", token)
                json.member("userRecordName", caller.user)
                json.member("expires", expiry.date.wireMilliseconds)
            }
        }
    }
}
