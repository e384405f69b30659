import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// `zonelog_log` has a row for each transaction of a writer, with its groups. The last row always stays.
struct LogTable {
    /// Some rows, in order.
    struct Stretch {
        fileprivate let rows: Connection.Rows

        /// Nil if there are none.
        var end: LogEnd? { get throws { try rows.count == 0 ? nil : end(of: rows.count - 1) } }

        /// Passes on the groups that come after `start`.
        /// - Returns: Where they end. Nil if the rows do not follow from it: some were trimmed, or the history is another.
        func apply(after start: LogEnd, _ apply: (CommitGroup) throws -> Void) throws -> LogEnd? {
            var reached = start
            for row in try (0..<rows.count).filter({ try end(of: $0).group > start.group }) {
                let (groups, end) = try (rows.bytes(2, of: row), end(of: row))
                guard reached.followed(by: groups, endingAt: end.group) == end else {
                    return reached == start ? nil : reached
                }
                var reader = ByteReader(groups)
                while !reader.isAtEnd { try apply(CommitGroup(from: &reader)) }
                reached = end
            }
            return reached
        }

        private func end(of row: Int) throws -> LogEnd {
            try LogEnd(group: rows.number(0, of: row), hash: rows.bits(1, of: row))
        }
    }

    static var channel: String { "zonelog" }
    private static var lastRow: String { "FROM zonelog_log ORDER BY last DESC LIMIT 1" }
    /// A large row takes the server a while before it says anything.
    private static var bytesPerSecond: Int { 8 << 20 }

    let session: Session

    func head() throws -> LogEnd {
        try Self.end(in: session.run("SELECT last, hash \(Self.lastRow)"))
    }

    /// The bytes that the log has ever had, and the last group that erased anything.
    func growth() throws -> (total: Int, erased: Int) {
        let row = try session.run("SELECT total, erased \(Self.lastRow)")
        return try (row.number(0), row.number(1))
    }

    /// Begins a transaction that keeps other writers out. The head is read in a statement of its own, or it would be the
    /// one from before the wait.
    func lock(for cluster: UInt64) throws -> LogEnd {
        try Self.end(
            in: session.begin("SELECT pg_advisory_xact_lock(\(cluster >> 1)); SELECT last, hash \(Self.lastRow)"))
    }

    /// At least one row, if there is any, and then up to about 16 MiB.
    func stretch(after group: Int, upTo last: Int = .max) throws -> Stretch {
        Stretch(
            rows: try session.run(
                """
                SELECT last, hash, groups FROM (SELECT * FROM zonelog_log WHERE last > $1 AND last <= $2 ORDER BY last LIMIT 2000) rows
                WHERE total <= (SELECT total FROM zonelog_log WHERE last > $1 ORDER BY last LIMIT 1) + \(16 << 20) ORDER BY last
                """, .number(group), .number(last), patience: .seconds(10)))
    }

    static func patience(forBytes count: Int) -> Duration { Session.patience + .seconds(count / bytesPerSecond) }

    /// - Returns: False if the log's head is not the one given.
    func insert(_ groups: ByteString, endingAt end: LogEnd, erases: Bool, after head: LogEnd) throws -> Bool {
        // A row costs more than its groups, and very many small ones must lead to a snapshot too.
        try session.run(
            """
            INSERT INTO zonelog_log SELECT $1, $2, total + 100 + length($3), greatest(erased, $4), $3
            FROM (SELECT last, hash, total, erased \(Self.lastRow)) head WHERE last = $5 AND hash = $6
            """, .number(end.group), .bits(end.hash), .bytes(groups), .number(erases ? end.group : 0),
            .number(head.group),
            .bits(head.hash), patience: Self.patience(forBytes: groups.count)
        ).tag == "INSERT 0 1"
    }

    /// Nil if that part of the log has been trimmed.
    func has(_ end: LogEnd) throws -> Bool? {
        let row = try session.run(
            "SELECT (SELECT count(*) FROM zonelog_log WHERE last = $1 AND hash = $2), min(last) FROM zonelog_log",
            .number(end.group),
            .bits(end.hash))
        return try row.number(0) == 1 ? true : row.number(1) > end.group ? nil : false
    }

    func trim(before group: Int) throws {
        try session.run("DELETE FROM zonelog_log WHERE last < $1", .number(group), patience: .seconds(600))
    }

    /// Leaves no byte of the groups up to this one in the table's files. A vacuum would keep some, and even a full one keeps
    /// what an open transaction might read. Other nodes wait while the later rows are copied. They would also queue behind a wait
    /// for the table, which `pg_dump` holds until it ends, so that wait is short.
    func scrub(upTo group: Int, of cluster: UInt64) throws {
        _ = try lock(for: cluster)
        defer { session.rollBack() }
        do { try session.run("SET LOCAL lock_timeout = '500ms'; LOCK TABLE zonelog_log") } catch let outage as Outage
            where outage.isLockTimeout
        {
            throw Outage(kind: outage.kind, description: "Something else, such as pg_dump, is reading the log's table.")
        }
        try session.run(
            """
            CREATE TEMPORARY TABLE zonelog_kept ON COMMIT DROP AS
                SELECT last, hash, total, erased, CASE WHEN last > \(group) THEN groups ELSE '' END FROM zonelog_log WHERE last >= \(group);
            TRUNCATE zonelog_log;
            INSERT INTO zonelog_log SELECT * FROM zonelog_kept;
            UPDATE zonelog_cluster SET scrubbed = greatest(scrubbed, \(group))
            """, patience: .seconds(60))
        try session.commit(patience: .seconds(60))
    }

    private static func end(in row: Connection.Rows) throws -> LogEnd {
        try LogEnd(group: row.number(0), hash: row.bits(1))
    }
}
