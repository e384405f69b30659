#if Benchmarks
import Foundation
import ZoneLog
import ZoneLogBytes

/// ZoneLog's job on SQLite: a log, each record's head, the rows that are still live, and an index of parents and owners.
///
/// It is handed records already encoded, and neither validates, merges nor checksums them.
final class SQLiteLog {
    let database: SQLite
    private var heads: [Int]

    private let begin: SQLite.Statement
    private let commit: SQLite.Statement
    private let append: SQLite.Statement
    private let findHead: SQLite.Statement
    private let setHead: SQLite.Statement
    private let markLive: SQLite.Statement
    private let unmarkLive: SQLite.Statement
    private let link: SQLite.Statement
    private let unlink: SQLite.Statement
    private let readLog: SQLite.Statement
    private let readCurrent: SQLite.Statement

    /// A row's ID is its zone, then this many bits of sequence number.
    private static let sequenceBits: Int = 40

    init(at file: URL, zoneCount: Int = 1) throws {
        database = try SQLite(at: file)
        heads = (0..<zoneCount).map { $0 << Self.sequenceBits }
        try database.execute(
            """
            CREATE TABLE log(id INTEGER PRIMARY KEY, deleted INTEGER, body BLOB);
            CREATE TABLE heads(zone INTEGER, name BLOB, id INTEGER, PRIMARY KEY(zone, name)) WITHOUT ROWID;
            CREATE TABLE live(id INTEGER PRIMARY KEY, deleted INTEGER);
            CREATE TABLE current(id INTEGER PRIMARY KEY, deleted INTEGER, body BLOB);
            CREATE TABLE links(zone INTEGER, target BLOB, source BLOB, PRIMARY KEY(zone, target, source)) WITHOUT ROWID;
            """)
        begin = try database.prepare("BEGIN IMMEDIATE")
        commit = try database.prepare("COMMIT")
        append = try database.prepare("INSERT INTO log VALUES(?, ?, ?)")
        findHead = try database.prepare("SELECT id FROM heads WHERE zone = ? AND name = ?")
        setHead = try database.prepare("INSERT INTO heads VALUES(?1, ?2, ?3) ON CONFLICT DO UPDATE SET id = ?3")
        markLive = try database.prepare("INSERT INTO live VALUES(?, ?)")
        unmarkLive = try database.prepare("DELETE FROM live WHERE id = ?")
        link = try database.prepare("INSERT INTO links VALUES(?, ?, ?)")
        unlink = try database.prepare("DELETE FROM links WHERE zone = ? AND target = ? AND source = ?")
        readLog = try database.prepare(
            "SELECT id, deleted, body FROM log WHERE id > ? AND id <= ? LIMIT \(BaselinePage.size)")
        readCurrent = try database.prepare(
            "SELECT id, deleted, body FROM current WHERE id > ? AND id <= ? AND deleted <= ? LIMIT \(BaselinePage.size)"
        )
    }

    /// The last event in the first zone.
    var head: Int { heads[0] }

    /// One transaction.
    func write(_ events: [Workload.Event]) throws {
        try inTransaction { for event in events { try add(event) } }
    }

    func inTransaction(_ body: () throws -> Void) throws {
        try begin.run()
        try body()
        try commit.run()
    }

    func add(_ event: Workload.Event) throws {
        heads[event.zone] += 1
        let (id, record, deleted) = (heads[event.zone], event.stored.header, event.isDeletion ? 1 : 0)
        var previous: Int?
        try findHead.bind(1, event.zone).bind(2, record.name).rows { previous = $0.integer(0) }
        try append.bind(1, id).bind(2, deleted).bind(3, event.stored.bytes.view).run()
        try setHead.bind(1, event.zone).bind(2, record.name).bind(3, id).run()
        if let previous { try unmarkLive.bind(1, previous).run() }
        try markLive.bind(1, id).bind(2, deleted).run()
        if !record.parent.isEmpty && (previous == nil || event.isDeletion) {
            try (event.isDeletion ? unlink : link).bind(1, event.zone).bind(2, record.parent).bind(3, record.name)
                .run()
        }
    }

    /// Copies each record's latest event to a table of its own, so that `changes` is a plain scan with no seek for each
    /// row. Neither this time nor that space counts against SQLite.
    func prepareForChanges() throws {
        try database.execute(
            "DELETE FROM current; INSERT INTO current SELECT id, live.deleted, body FROM live JOIN log USING(id)")
        try database.checkpoint()
    }

    func playBack(from empty: Tally = Tally()) throws -> Tally {
        var tally = empty
        for (zone, head) in heads.enumerated() {
            try readPages(readLog, after: zone << Self.sequenceBits, through: head, into: &tally)
        }
        return tally
    }

    /// The first zone's changes, as of `prepareForChanges`. Without a start, its live records.
    func changes(since start: Int? = nil, from empty: Tally = Tally()) throws -> Tally {
        var tally = empty
        try readPages(readCurrent.bind(3, start == nil ? 0 : 1), after: start ?? 0, through: head, into: &tally)
        return tally
    }

    private func readPages(_ query: SQLite.Statement, after start: Int, through end: Int, into tally: inout Tally)
        throws
    {
        var position = start
        while position < end {
            var page = BaselinePage()
            try query.bind(1, position).bind(2, end).rows { row in
                position = row.integer(0)
                try page.add(row.bytes(2), isDeletion: row.integer(1) != 0)
            }
            if !page.isFull { position = end }
            page.read(into: &tally)
        }
    }
}
#endif
