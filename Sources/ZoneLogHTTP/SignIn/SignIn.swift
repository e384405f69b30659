import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

/// Tells who a JWT is from. It remembers the good ones, so that a signature is checked once and not for each request.
package final class SignIn: Sendable {
    struct Proof: Sendable {
        let subject: ClaimRules.Subject
        let keyFingerprint: String
    }

    /// In each of two generations. Dropping a whole one needs no sweep.
    private static var rememberedTokens: Int { 20_000 }

    /// Of a credential that is had in trade for a JWT.
    let credentialLifetime: Duration
    let keys: KeyCache
    private let rules: ClaimRules
    private let report: @Sendable (String) -> Void
    /// By their tokens' SHA-256.
    private let proofs: Locked<(current: [Data: Proof], previous: [Data: Proof])> = Locked(([:], [:]))
    private let lastReports: Locked<[JWT.Fault: ContinuousClock.Instant]> = Locked([:])

    /// Loads the keys, and throws if they cannot be used.
    package init(
        keys source: KeySource, rules: ClaimRules, credentialLifetime: Duration,
        report: @escaping @Sendable (String) -> Void
    ) async throws {
        keys = try await KeyCache(of: source, report: report)
        (self.rules, self.credentialLifetime, self.report) = (rules, credentialLifetime, report)
    }

    /// Runs until the task is cancelled, so that a key which the provider withdraws stops working.
    package func keepKeysFresh() async {
        while (try? await Task.sleep(for: .seconds(300))) != nil { await keys.reload(isRationed: false) }
    }

    /// It is quick enough for the socket's thread.
    func rememberedProof(of token: String, at now: Date) throws -> Proof? {
        let digest = try Cryptography.sha256(Data(token.utf8))
        return proofs.withLock { $0.current[digest] ?? $0.previous[digest] }.flatMap {
            now < $0.subject.end.date && keys.hasKey(withFingerprint: $0.keyFingerprint) ? $0 : nil
        }
    }

    /// It may wait for the provider. The client is never told why a token is refused, but the operator is.
    func proof(of text: String, at now: Date) async -> Proof? {
        do throws(JWT.Fault) {
            let token = try JWT(text)
            // The claims come first, as they cost least, and another app's tokens then cause no load.
            let subject = try rules.subject(of: token.claims, at: now)
            guard var key = await keys.key(for: token) else { throw .unknownKey }
            if !key.hasSigned(token) {
                // A provider may replace a key and keep its name, or give it none.
                await keys.reload(isRationed: true)
                guard let new = await keys.key(for: token), new.fingerprint != key.fingerprint, new.hasSigned(token)
                else { throw .signature }
                key = new
            }
            let proof = Proof(subject: subject, keyFingerprint: key.fingerprint)
            remember(proof, of: text)
            return proof
        } catch {
            note(error)
            return nil
        }
    }

    private func remember(_ proof: Proof, of token: String) {
        guard let digest = try? Cryptography.sha256(Data(token.utf8)) else { return }
        // What is dropped is freed outside the lock, which the socket's thread needs.
        _ = proofs.withLock { proofs in
            proofs.current[digest] = proof
            return proofs.current.count < Self.rememberedTokens ? nil : exchange(&proofs, with: ([:], proofs.current))
        }
    }

    /// Each reason at most once in ten minutes, so that strangers cannot fill the log.
    private func note(_ fault: JWT.Fault) {
        let isDue = lastReports.withLock { last in
            guard last[fault].map({ .now - $0 > .seconds(600) }) ?? true else { return false }
            last[fault] = .now
            return true
        }
        if isDue { report("A JWT was refused, because \(fault.rawValue).") }
    }
}
