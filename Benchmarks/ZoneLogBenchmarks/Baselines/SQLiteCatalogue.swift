#if Benchmarks
import Foundation
import ZoneLog
import ZoneLogBytes

/// The query workload on SQLite, with an index made for each query: FTS5 for words, and an R*Tree for places.
///
/// Its tables hold only the live records, so it has no log to go through.
final class SQLiteCatalogue {
    let database: SQLite

    init(at file: URL) throws {
        database = try SQLite(at: file)
        try database.execute(
            """
            CREATE TABLE records(id INTEGER PRIMARY KEY, name BLOB, thread INTEGER, rank INTEGER, chat BLOB, created INTEGER, body BLOB);
            CREATE VIRTUAL TABLE words USING fts5(text, content = '', detail = none);
            CREATE VIRTUAL TABLE places USING rtree(id, south, north, west, east, +latitude, +longitude);
            """)
    }

    /// Records as ZoneLog stored them.
    func add(_ records: [Record]) throws {
        let insert = try database.prepare("INSERT INTO records VALUES(NULL, ?, ?, ?, ?, ?, ?)")
        let index = try database.prepare("INSERT INTO words(rowid, text) VALUES(last_insert_rowid(), CAST(? AS TEXT))")
        let place = try database.prepare("INSERT INTO places VALUES(last_insert_rowid(), ?1, ?1, ?2, ?2, ?1, ?2)")
        try database.execute("BEGIN")
        for record in records {
            guard let stored = record.stored, let location = record["place"]?.location else { continue }
            try insert.bind(1, stored.header.name).bind(2, Int(record["thread"]?.int64 ?? 0)).bind(
                3, Int(record["rank"]?.int64 ?? 0)
            )
            .bind(4, stored.header.parent).bind(5, Int(stored.header.time.microseconds)).bind(6, stored.bytes.view)
            .run()
            try (record["text"]?.string ?? "").withView { try index.bind(1, $0).run() }
            try place.bind(1, location.latitude).bind(2, location.longitude).run()
        }
        try database.execute("COMMIT")
    }

    func finishLoading() throws {
        try database.execute(
            """
            CREATE INDEX by_thread ON records(thread, name); CREATE INDEX by_rank ON records(rank, name);
            CREATE INDEX by_chat ON records(chat, created DESC, name); INSERT INTO words(words) VALUES('optimize'); ANALYZE;
            """)
        try database.checkpoint()
    }

    /// Copies out the bodies in the first column, as one page.
    static func page(of query: SQLite.Statement) throws -> [Record] {
        var bytes = ByteSlice.Builder(capacity: 200 * Workload.maximumRecordBytes)
        var places: [Range<Int>] = []
        places.reserveCapacity(200)
        try query.rows { row in
            guard places.count < 200 else { return }
            let start = bytes.count
            try bytes.append(row.bytes(0))
            places.append(start..<bytes.count)
        }
        let page = bytes.finish()
        return places.map { Record(StoredRecord(page.clampedSlice(from: $0.lowerBound, count: $0.count))) }
    }
}
#endif
