#if Benchmarks
import CSQLite
import Foundation
import ZoneLog
import ZoneLogBytes

/// One connection, set up to be as fast as it can while staying durable.
final class SQLite {
    /// A prepared statement. Bound bytes are not copied, so they must outlive the next `run` or `rows`.
    final class Statement {
        private let handle: OpaquePointer

        fileprivate init(_ handle: OpaquePointer) {
            self.handle = handle
        }

        deinit {
            sqlite3_finalize(handle)
        }

        @discardableResult func bind(_ index: Int32, _ number: Int) -> Statement {
            sqlite3_bind_int64(handle, index, Int64(number))
            return self
        }

        @discardableResult func bind(_ index: Int32, _ bytes: ByteView) -> Statement {
            sqlite3_bind_blob(handle, index, bytes.start, Int32(bytes.count), nil)
            return self
        }

        @discardableResult func bind(_ index: Int32, _ number: Double) -> Statement {
            sqlite3_bind_double(handle, index, number)
            return self
        }

        func run() throws {
            try rows { _ in }
        }

        @inline(__always) func rows(_ body: (Row) throws -> Void) throws {
            defer { sqlite3_reset(handle) }
            while true {
                let code = sqlite3_step(handle)
                if code == SQLITE_DONE { return }
                guard code == SQLITE_ROW else { throw SQLite.error(of: sqlite3_db_handle(handle)) }
                try body(Row(handle: handle))
            }
        }
    }

    struct Row {
        fileprivate let handle: OpaquePointer

        func integer(_ column: Int32) -> Int {
            Int(sqlite3_column_int64(handle, column))
        }

        /// Lent until the next row.
        func bytes(_ column: Int32) -> ByteView {
            let start = sqlite3_column_blob(handle, column)
            return ByteView(UnsafeRawBufferPointer(start: start, count: Int(sqlite3_column_bytes(handle, column))))
        }
    }

    private var handle: OpaquePointer?

    init(at file: URL) throws {
        let flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX
        guard sqlite3_open_v2(file.path, &handle, flags, nil) == SQLITE_OK else { throw Self.error(of: handle) }
        try execute(
            """
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -262144;
            PRAGMA mmap_size = 2147418112; PRAGMA wal_autocheckpoint = 10000;
            """)
        // metres(latitude, longitude, latitude, longitude), as ZoneLog measures them.
        sqlite3_create_function(
            handle, "metres", 4, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nil,
            { context, _, values in
                let degrees = { sqlite3_value_double(values?[$0]) }
                let from = Location(latitude: degrees(0), longitude: degrees(1))
                sqlite3_result_double(context, from.distance(toLatitude: degrees(2), longitude: degrees(3)))
            }, nil, nil)
    }

    deinit {
        sqlite3_close_v2(handle)
    }

    func execute(_ sql: String) throws {
        guard sqlite3_exec(handle, sql, nil, nil, nil) == SQLITE_OK else { throw Self.error(of: handle) }
    }

    /// Moves everything out of the write-ahead log, where reads are slower and which is not counted as disk use.
    func checkpoint() throws {
        try execute("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    func prepare(_ sql: String) throws -> Statement {
        var statement: OpaquePointer?
        sqlite3_prepare_v3(handle, sql, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &statement, nil)
        guard let statement else { throw Self.error(of: handle) }
        return Statement(statement)
    }

    fileprivate static func error(of connection: OpaquePointer?) -> BenchError {
        BenchError(description: "SQLite failed: \(String(cString: sqlite3_errmsg(connection)))")
    }
}
#endif
