import ZoneLogBindings

/// A connection that is made again once it has failed. It is for one thread at a time.
final class Session {
    static var patience: Duration { .seconds(2) }
    static var lockPatience: Duration { .seconds(5) }
    /// PostgreSQL ends a transaction that is silent for this long, which frees a frozen node's lock.
    static var idleLimit: Duration { .seconds(3) }

    /// When the last commit that was replicated began, on this connection. Its server was the primary then.
    private(set) var lastProof: ContinuousClock.Instant?
    private(set) var isInTransaction: Bool = false

    private let primary: Primary
    /// Run on each new connection.
    private let greeting: String?
    private var connection: Connection?

    init(_ primary: Primary, greeting: String? = nil) {
        (self.primary, self.greeting) = (primary, greeting)
    }

    /// Outside a transaction it tries again once if its connection had ended, so running `sql` twice must do no harm.
    @discardableResult
    func run(_ sql: String, _ values: Connection.Value..., patience: Duration = patience) throws -> Connection.Rows {
        let mayRepeat = connection != nil && !isInTransaction
        do { return try using { try $0.run(sql, values, patience: patience) } } catch let outage as Outage
            where outage.kind == .lost && mayRepeat
        {
            return try using { try $0.run(sql, values, patience: patience) }
        }
    }

    /// Each setting is the transaction's own, so that a pooler or the server's defaults cannot undo it. Without `warning`,
    /// a commit that was not replicated would pass for one that was.
    /// - Parameter sql: Its first statements, whose last result it returns.
    @discardableResult
    func begin(_ sql: String, idleLimit: Duration = idleLimit, patience: Duration = lockPatience + patience) throws
        -> Connection.Rows
    {
        let start = """
            BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL client_min_messages = warning; SET LOCAL synchronous_commit = on;
            SET LOCAL lock_timeout = '\(Self.lockPatience.components.seconds)s'; SET LOCAL statement_timeout = 0;
            SET LOCAL idle_in_transaction_session_timeout = '\(idleLimit.components.seconds)s';
            """
        do {
            let rows = try run(start + sql, patience: patience)
            isInTransaction = true
            return rows
        } catch {
            rollBack()
            throw error
        }
    }

    /// - Throws: Unless what it wrote is as safe as the server makes anything. It may have been kept all the same.
    func commit(patience: Duration = patience) throws {
        defer { isInTransaction = false }
        let start = ContinuousClock.now
        guard try run("COMMIT", patience: patience).tag == "COMMIT", connection?.hasWarned == false else {
            throw Outage(
                kind: .refused("01000"), description: "PostgreSQL did not confirm that a commit was replicated.")
        }
        lastProof = start
    }

    /// Commits a write of nothing, which has to wait for the standby. So no failover can take back what was read before it.
    func commitFence() throws {
        try run(Self.fence)
        try commit()
    }

    /// Reads, and then fences.
    func fenced<Output>(_ read: () throws -> Output) throws -> Output {
        try begin(Self.fence)
        defer { if isInTransaction { rollBack() } }
        let output = try read()
        try commit()
        return output
    }

    func rollBack() {
        isInTransaction = false
        if connection?.isInTransaction == true { send("ROLLBACK") }
    }

    /// For a statement whose outcome does not matter.
    func send(_ sql: String) {
        if (try? connection?.send(sql, patience: Self.patience)) == nil { disconnect() }
    }

    func notifications(waiting patience: Duration, orFor pipe: WakeUpPipe) throws -> [String] {
        try using { try $0.notifications(waiting: patience, orFor: pipe) }
    }

    func disconnect() {
        (connection, lastProof) = (nil, nil)
    }

    private static var fence: String { "SELECT pg_logical_emit_message(true, 'zonelog', '')" }

    private func using<Output>(_ body: (Connection) throws -> Output) throws -> Output {
        do {
            if let connection, isInTransaction || !primary.hasMoved(from: connection) { return try body(connection) }
            disconnect()
            // The rest of a transaction must not run outside it.
            if isInTransaction { throw Outage(kind: .lost, description: "The connection to PostgreSQL was lost.") }
            let new = try primary.connect()
            if let greeting { _ = try new.run(greeting, [], patience: Self.patience) }
            connection = new
            return try body(new)
        } catch let outage as Outage {
            if outage.kind == .silent { primary.forget() }
            // A primary that has been demoted refuses writes, and would go on doing so.
            if [.lost, .silent, .refused("25006"), .refused("55000")].contains(outage.kind) { disconnect() }
            throw outage
        }
    }
}
