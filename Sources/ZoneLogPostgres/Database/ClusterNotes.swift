import Foundation
import ZoneLog
import ZoneLogBindings
import ZoneLogBytes

/// `SharedNotes` in `zonelog_notes`, sealed with the cluster's secret.
final class ClusterNotes: SharedNotes {
    private let secret: Data
    private let standing: Standing
    private let session: Locked<Session>

    private static var expiry: String { "now() + interval '1 hour'" }
    /// Notes are many and can be lost, so their commits wait for no disk or standby.
    private static var withoutWaiting: String { "set_config('synchronous_commit', 'off', true)" }

    init(secret: Data, at primary: Primary, standing: Standing) {
        (self.secret, self.standing, session) = (secret, standing, Locked(Session(primary)))
    }

    func seal(_ bytes: ByteString) -> String { encrypt(bytes).base64URL }

    func unseal(_ text: String) -> Data? {
        Data(base64URL: text.utf8).flatMap { Cryptography.decrypt($0, key: secret) }
    }

    func add(_ value: ByteString, as key: UInt64, of owner: String, keeping limit: Int) throws {
        let name = try Cryptography.hmacSHA256(Data(owner.utf8), key: secret).withView {
            try $0.integer(at: 0, as: UInt64.self)
        }
        try asking { session in
            _ = try session.run(
                """
                WITH oldest AS (DELETE FROM zonelog_notes WHERE key IN
                    (SELECT key FROM zonelog_notes WHERE owner = $2 ORDER BY made DESC OFFSET $4))
                INSERT INTO zonelog_notes VALUES ($1, $2, 0, now(), \(Self.expiry), $3) ON CONFLICT DO NOTHING RETURNING \(Self.withoutWaiting)
                """, .bits(key), .bits(name), sealed(value), .number(limit - 1))
        }
    }

    func has(_ key: UInt64) throws -> Bool {
        try asking { try $0.run("SELECT FROM zonelog_notes WHERE key = $1 AND until > now()", .bits(key)).count == 1 }
    }

    func take(_ key: UInt64) throws -> (value: Data, hold: Int)? {
        try asking { session in
            let row = try session.run(
                """
                UPDATE zonelog_notes SET hold = hold + 1, until = \(Self.expiry) WHERE key = $1 AND until > now()
                RETURNING value, hold, \(Self.withoutWaiting)
                """, .bits(key))
            return try row.count == 0
                ? nil : Cryptography.decrypt(row.bytes(0).data, key: secret).map { ($0, try row.number(1)) }
        }
    }

    func put(_ value: ByteString, as key: UInt64, hold: Int) throws -> Bool {
        try asking { session in
            try session.run(
                "UPDATE zonelog_notes SET value = $3 WHERE key = $1 AND hold = $2 RETURNING \(Self.withoutWaiting)",
                .bits(key),
                .number(hold), sealed(value)
            ).count == 1
        }
    }

    static func removeExpired(in session: Session) throws {
        try session.run("DELETE FROM zonelog_notes WHERE until < now()", patience: .seconds(60))
    }

    private func encrypt(_ bytes: ByteString) -> Data {
        Cryptography.encrypt(bytes.withView(\.data), key: secret) ?? Data()
    }
    private func sealed(_ bytes: ByteString) -> Connection.Value { .bytes(encrypt(bytes).withView(ByteString.init)) }

    /// It blocks the caller's own lane, so that each user has only a few threads in the queue for the connection.
    private func asking<Output>(_ work: (Session) throws -> Output) throws -> Output {
        try session.withLock { session in
            try standing.requireSound()
            do { return try work(session) } catch { throw standing.fail(error) }
        }
    }
}
