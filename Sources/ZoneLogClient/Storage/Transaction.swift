import ZoneLogBytes
import ZoneLogModel

/// One consistent view of the tables. Each table's file extends it.
class Transaction {
    let sql: Connection

    init(_ connection: Connection) {
        sql = connection
    }

    func setting(_ name: String) throws -> String? {
        try sql.first("SELECT value FROM settings WHERE name = ?", name) { $0.bytes(0).string }
    }

    func token(of scope: DatabaseScope) throws -> ChangeToken? {
        try setting(scope.description).map { try ChangeToken($0) }
    }

    func lastNumber() throws -> Int {
        try setting("count").flatMap { Int($0) } ?? 0
    }
}

final class WriteTransaction: Transaction {
    let writer: Writer
    let store: LocalStore
    let indexes: [Catalog.Index]
    var hasLearntField: Bool = false
    var afterCommit: [() -> Void] = []

    init(by writer: Writer, in store: LocalStore) {
        (self.writer, self.store, indexes) = (writer, store, store.catalog.all)
        super.init(writer.connection)
    }

    /// It throws for another user's replica.
    func claim(for user: String) throws {
        try Self.require(setting("user") ?? user, toBe: user)
        try setSetting("user", to: user)
    }

    static func require(_ owner: String, toBe user: String) throws {
        guard !owner.hasSameBytes(as: user) else { return }
        throw ZoneLogError(
            .incompatibleStore,
            "This is the replica of \(Names.quoted(owner)), not \(Names.quoted(user)). Give each user a directory.")
    }

    func setToken(_ token: ChangeToken?, of scope: DatabaseScope) throws {
        try setSetting(scope.description, to: token?.firstSpelling)
    }

    func setSetting(_ name: String, to text: String?) throws {
        guard try setting(name) != text else { return }
        guard let text else { return try sql.run("DELETE FROM settings WHERE name = ?", name) }
        try sql.run("REPLACE INTO settings VALUES (?, ?)", name, text)
    }

    /// Zones and edits are numbered from this one count, so no number is used twice.
    func nextNumber() throws -> Int {
        let number = try lastNumber() + 1
        try setSetting("count", to: String(number))
        return number
    }

    /// Later than every edit's before it, whatever the clock does.
    func nextTime(from now: Instant) throws -> Instant {
        let last = Instant(microseconds: try setting("time").flatMap { Int64($0) } ?? 1)
        let time = max(now, last).moved(bySteps: 1)
        try setSetting("time", to: String(time.microseconds))
        return time
    }
}
