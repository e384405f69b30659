import Foundation
import ZoneLogBytes

/// What the web layers need of a store beyond its public calls.
extension Store {
    package var limits: Limits { engine.limits }
    package var now: Date { engine.options.clock() }
    package var lanes: Lanes { engine.lanes }
    package var writerLoad: WriterLoad { engine.writer.load }

    /// `publicDatabase(for:)` without a quota.
    package func publicDatabase(forServer name: String, device: String?, roles: Set<String>) -> Database {
        Database(
            engine: engine, scope: .public, author: Author(user: name, device: device, roles: roles, isServer: true))
    }

    /// Those who have a zone, or a share in one, in order of their names' bytes.
    package func userNames(startingWith prefix: String) throws -> [String] {
        let owners = try engine.read { try $0.zones.all() }.filter { $0.state.status == .live }.compactMap(\.id.owner)
        return Set(owners.filter { $0.utf8.starts(with: prefix.utf8) }.map(UserName.init)).sorted().map(\.text)
    }

    /// Throws if the store cannot be read, or takes no more writes.
    package func checkHealth() throws {
        if try engine.read({ _ in engine.state.hasFailedSync }) {
            throw ZoneLogError(.serviceUnavailable, "A write did not reach the disk. Check it, and restart the server.")
        }
        if try isCopyWithoutCluster { throw ZoneLogError.copyWithoutCluster }
        try translating(engine.writer.checkLock)
    }

    /// The schema's types and fields, at less cost than `schema()`.
    package func declaredSchema() throws -> Schema {
        try engine.read { try $0.schema().schema }
    }

    package func stamps(of share: Share) throws -> (created: Stamp, modified: Stamp)? {
        try engine.read(ifBehind: { _ in true }) {
            try $0.shares.stored(linked: share.link).map { ($0.created, $0.modified) }
        }
    }

    package func credentials() throws -> [Credential] {
        try engine.read { try $0.credentials.all() }
    }

    /// It never waits, so on a node it goes by what has been applied.
    package func credential(withID id: String) throws -> Credential? {
        try engine.state.read { try $0.credentials.credential(withID: id) }
    }

    package func add(_ credential: Credential) async throws {
        try await engine.write { _ in Decision(upkeep: [.credential(credential)], output: ()) }
    }

    /// Adds a credential that a user asked for, in their turn, and drops their oldest that expire to leave at most `limit`.
    /// It also removes a few of anyone's that have expired, so those need no sweep.
    package func add(_ credential: Credential, of user: String, keeping limit: Int) async throws {
        try await engine.write(for: .user(user)) { context in
            try context.tables.refuseIfBeingErased(user)
            try context.requireRoom(for: 0)
            let (table, now) = (context.tables.credentials, try context.now())
            let own = try table.all(of: user).filter { $0.expiry != nil }.sorted { $0.created < $1.created }
            let expired = try table.firstToExpire(limit: 16).filter { $0.expiry.map { $0 <= now } ?? false }
            let ended = Set((own.dropLast(limit - 1) + expired).map(\.id)).sorted()
            return Decision(upkeep: ended.map { .revocation(credentialID: $0) } + [.credential(credential)], output: ())
        }
    }

    package func revokeCredentials(withIDs ids: [String]) async throws {
        try await engine.write { _ in Decision(upkeep: ids.map { .revocation(credentialID: $0) }, output: ()) }
    }

    /// Returns once the work that earlier writes put off has been done.
    package func settle() async {
        await engine.writer.settle()
    }

    /// Applies the groups that other writers have added to `Options.log`.
    package func catchUp() async throws {
        try await engine.write { _ in Decision(output: ()) }
    }
}
