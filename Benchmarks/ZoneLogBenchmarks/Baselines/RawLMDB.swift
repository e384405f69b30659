#if Benchmarks
import CLMDB
import Foundation
import ZoneLogBytes

/// The floor: a row for each event under an ascending key, with no index, checksum, copy or decoding.
final class RawLMDB {
    private var environment: OpaquePointer?
    private var table: MDB_dbi = 0
    private var count: UInt64 = 0
    /// The sum of every word of every row, which a scan has to arrive at too.
    private var writtenSum: UInt64 = 0

    init(at file: URL) throws {
        try Self.check(mdb_env_create(&environment))
        try Self.check(mdb_env_set_mapsize(environment, 256 << 30))
        try Self.check(mdb_env_open(environment, file.path, UInt32(MDB_NOSUBDIR | MDB_NOTLS), 0o600))
        try inTransaction(flags: 0) { try Self.check(mdb_dbi_open($0, nil, 0, &table)) }
    }

    deinit {
        mdb_env_close(environment)
    }

    /// One durable transaction.
    func write(_ events: [Workload.Event]) throws {
        try inTransaction(flags: 0) { transaction in
            for event in events {
                count += 1
                var (number, body) = (count.bigEndian, event.stored.bytes.view)
                writtenSum &+= Self.touch(body)
                try withUnsafeMutableBytes(of: &number) { number in
                    var key = MDB_val(mv_size: number.count, mv_data: number.baseAddress)
                    var value = MDB_val(mv_size: body.count, mv_data: UnsafeMutableRawPointer(mutating: body.start))
                    try Self.check(mdb_put(transaction, table, &key, &value, UInt32(MDB_APPEND)))
                }
            }
        }
    }

    /// One cursor from start to end, touching every byte.
    /// - Returns: The number of rows.
    func scan() throws -> Int {
        var (rows, sum): (Int, UInt64) = (0, 0)
        try inTransaction(flags: MDB_RDONLY) { transaction in
            var cursor: OpaquePointer?
            try Self.check(mdb_cursor_open(transaction, table, &cursor))
            defer { mdb_cursor_close(cursor) }
            var (key, value) = (MDB_val(), MDB_val())
            while mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == MDB_SUCCESS {
                sum &+= Self.touch(ByteView(start: value.mv_data, count: value.mv_size))
                rows &+= 1
            }
        }
        try requireAgreement("the bare scan", writtenSum, sum)
        return rows
    }

    @inline(__always) private static func touch(_ bytes: ByteView) -> UInt64 {
        var sum = bytes.start.loadUnaligned(fromByteOffset: bytes.count &- 8, as: UInt64.self)
        for word in 0..<bytes.count >> 3 {
            sum &+= bytes.start.loadUnaligned(fromByteOffset: word &* 8, as: UInt64.self)
        }
        return sum
    }

    private func inTransaction(flags: Int32, _ body: (OpaquePointer?) throws -> Void) throws {
        var transaction: OpaquePointer?
        try Self.check(mdb_txn_begin(environment, nil, UInt32(flags), &transaction))
        do {
            try body(transaction)
        } catch {
            mdb_txn_abort(transaction)
            throw error
        }
        try Self.check(mdb_txn_commit(transaction))
    }

    private static func check(_ code: Int32) throws {
        guard code == MDB_SUCCESS else {
            throw BenchError(description: "LMDB failed: \(String(cString: mdb_strerror(code)))")
        }
    }
}
#endif
