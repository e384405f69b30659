import CSQLite
import ZoneLogBytes
import ZoneLogModel

/// One connection to a file, for one thread at a time.
package final class Connection: @unchecked Sendable {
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
    /// The same for text that is made at run time.
    private var madeStatements: [String: OpaquePointer] = [:]

    package init(path: String) throws {
        self.path = path
        try check(sqlite3_open_v2(path, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nil))
        wait(atMostMilliseconds: 5_000)
    }

    deinit {
        for statement in Array(statements.values) + madeStatements.values { sqlite3_finalize(statement) }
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

    package func execute(_ sql: String) throws {
        try check(sqlite3_exec(handle, sql, nil, nil, nil))
    }

    func run<each Argument: Bindable>(_ sql: StaticString, _ arguments: repeat each Argument) throws {
        try scan(sql, repeat each arguments) { _ in true }
    }

    /// For text that is made at run time.
    package func run(made sql: String, with cells: [Cell]) throws {
        if madeStatements.count > 500 {
            for statement in exchange(&madeStatements, with: [:]).values { sqlite3_finalize(statement) }
        }
        let statement = try madeStatements[sql] ?? prepare(sql)
        madeStatements[sql] = statement
        defer { sqlite3_reset(statement) }
        for (place, cell) in zip(Int32(1)..., cells) { try check(cell.bind(to: statement, at: place)) }
        if case let code = sqlite3_step(statement), code != SQLITE_DONE { throw failure(code) }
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

    func hasRow<each Argument: Bindable>(_ sql: StaticString, _ arguments: repeat each Argument) throws -> Bool {
        try first(sql, repeat each arguments) { _ in true } ?? false
    }

    /// - Parameter body: Returns whether to go on.
    func scan<each Argument: Bindable>(
        _ sql: StaticString, _ arguments: repeat each Argument, body: (Row) throws -> Bool
    ) throws {
        let statement = try statements.removeValue(forKey: sql.utf8Start) ?? prepare(sql.description)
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

    private func prepare(_ sql: String) throws -> OpaquePointer {
        var statement: OpaquePointer?
        let code = sqlite3_prepare_v3(handle, sql, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &statement, nil)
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
