import CSQLite
import ZoneLogBytes
import ZoneLogModel

/// One connection to a file, for one thread at a time.
final class Connection: @unchecked Sendable {
    struct Row {
        fileprivate let handle: OpaquePointer

        func number(_ column: Int32) -> Int { Int(sqlite3_column_int64(handle, column)) }

        /// Lent until the next row.
        func bytes(_ column: Int32) -> ByteView {
            guard let start = sqlite3_column_blob(handle, column) else { return .empty }
            return ByteView(start: start, count: Int(sqlite3_column_bytes(handle, column)))
        }
    }

    private var handle: OpaquePointer?
    private let path: String
    /// By the address of their text. One that is running is not here.
    private var statements: [UnsafePointer<UInt8>: OpaquePointer] = [:]

    init(path: String) throws {
        self.path = path
        try check(sqlite3_open_v2(path, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nil))
        wait(atMostMilliseconds: 5_000)
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        sqlite3_close_v2(handle)
    }

    /// The rows that the last statement changed.
    var changeCount: Int { Int(sqlite3_changes(handle)) }
    var totalChangeCount: Int { Int(sqlite3_total_changes(handle)) }
    var lastRowID: Int { Int(sqlite3_last_insert_rowid(handle)) }

    /// For a lock that another connection holds.
    func wait(atMostMilliseconds time: Int32) {
        sqlite3_busy_timeout(handle, time)
    }

    func execute(_ sql: String) throws {
        try check(sqlite3_exec(handle, sql, nil, nil, nil))
    }

    func run<each Argument: Bindable>(_ sql: StaticString, _ arguments: repeat each Argument) throws {
        try scan(sql, repeat each arguments) { _ in true }
    }

    func rows<each Argument: Bindable, Output>(
        _ sql: StaticString, _ arguments: repeat each Argument, read: (Row) throws -> Output
    ) throws -> [Output] {
        var outputs: [Output] = []
        try scan(sql, repeat each arguments) { row in
            outputs.append(try read(row))
            return true
        }
        return outputs
    }

    func first<each Argument: Bindable, Output>(
        _ sql: StaticString, _ arguments: repeat each Argument, read: (Row) throws -> Output
    ) throws -> Output? {
        var output: Output?
        try scan(sql, repeat each arguments) { row in
            output = try read(row)
            return false
        }
        return output
    }

    /// - Parameter body: Returns whether to go on.
    func scan<each Argument: Bindable>(
        _ sql: StaticString, _ arguments: repeat each Argument, body: (Row) throws -> Bool
    ) throws {
        let statement = try statements.removeValue(forKey: sql.utf8Start) ?? prepare(sql)
        defer {
            sqlite3_reset(statement)
            sqlite3_finalize(statements.updateValue(statement, forKey: sql.utf8Start))
        }
        var place: Int32 = 0
        for argument in repeat each arguments {
            place += 1
            try check(argument.bind(to: statement, at: place))
        }
        while case let code = sqlite3_step(statement), code != SQLITE_DONE {
            guard code == SQLITE_ROW else { throw failure(code) }
            guard try body(Row(handle: statement)) else { return }
        }
    }

    /// If `body` throws, nothing is written.
    func transaction<Output>(writing: Bool, _ body: () throws -> Output) throws -> Output {
        try run(writing ? "BEGIN IMMEDIATE" : "BEGIN")
        defer { if sqlite3_get_autocommit(handle) == 0 { try? run("ROLLBACK") } }
        do {
            let output = try body()
            try run("COMMIT")
            return output
        } catch is MalformedBytes {
            throw failure(SQLITE_CORRUPT)
        }
    }

    private func prepare(_ sql: StaticString) throws -> OpaquePointer {
        var statement: OpaquePointer?
        let code = sqlite3_prepare_v3(handle, sql.description, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &statement, nil)
        guard let statement else { throw failure(code) }
        return statement
    }

    private func check(_ code: Int32) throws {
        guard code == SQLITE_OK else { throw failure(code) }
    }

    private func failure(_ code: Int32) -> ZoneLogError {
        switch code {
        case SQLITE_FULL:
            ZoneLogError(.storeFull, "The disk is full, or \(path) has reached its maximumSize. Nothing was written.")
        case SQLITE_BUSY:
            ZoneLogError(.serviceUnavailable, "Another program has \(path) locked. Try again once it has let go.")
        case SQLITE_NOTADB: ZoneLogError(.incompatibleStore, "\(path) is not a replica's file.")
        case SQLITE_CORRUPT:
            ZoneLogError(.storeDamaged, "\(path) is damaged. Start a new replica in an empty directory.")
        default: ZoneLogError(.storageFailure, "Could not use \(path) (\(String(cString: sqlite3_errmsg(handle)))).")
        }
    }
}

protocol Bindable {
    /// - Returns: SQLite's code.
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32
}

extension Int: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        sqlite3_bind_int64(statement, place, Int64(self))
    }
}

/// It is not copied, so its owner has to outlive the statement's run.
extension ByteView: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        sqlite3_bind_blob64(statement, place, start, UInt64(count), nil)
    }

    fileprivate func bindCopy(to statement: OpaquePointer, at place: Int32) -> Int32 {
        // SQLITE_TRANSIENT, which Swift does not import.
        sqlite3_bind_blob64(statement, place, start, UInt64(count), unsafeBitCast(-1, to: sqlite3_destructor_type.self))
    }
}

extension ByteString: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        withView { $0.bindCopy(to: statement, at: place) }
    }
}

/// As bytes, since a name may hold a zero.
extension String: Bindable {
    func bind(to statement: OpaquePointer, at place: Int32) -> Int32 {
        withView { $0.bindCopy(to: statement, at: place) }
    }
}
