#if Benchmarks
import CRocksDB
import Foundation
import ZoneLogBytes

/// `SQLiteLog`'s job for one zone on RocksDB, with a column family for each table and a sync for each commit.
///
/// The settings are those of RocksDB's "Setup Options and Basic Tuning", without compression, as we have none, and with
/// a cache that holds everything.
final class RocksLog {
    private enum Family: Int, CaseIterable {
        case log, heads, live, links
    }

    private var database: OpaquePointer?
    private var families: [OpaquePointer?] = Family.allCases.map { _ in nil }
    private let writing: OpaquePointer = rocksdb_writeoptions_create()
    private let reading: OpaquePointer = rocksdb_readoptions_create()
    private let batch: OpaquePointer = rocksdb_writebatch_create()
    private var head: Int = 0

    init(at directory: URL) throws {
        let (options, cache) = (rocksdb_options_create(), rocksdb_cache_create_lru(2 << 30))
        defer {
            rocksdb_options_destroy(options)
            rocksdb_cache_destroy(cache)
        }
        rocksdb_options_set_create_if_missing(options, 1)
        rocksdb_options_set_max_background_jobs(options, 6)
        rocksdb_options_set_bytes_per_sync(options, 1 << 20)
        rocksdb_options_set_level_compaction_dynamic_level_bytes(options, 1)
        rocksdb_options_set_compression(options, Int32(rocksdb_no_compression))
        // `recycle_log_file_num` would spare each sync the file's size, but RocksDB 7.8 ignores it or crashes in a flush.
        rocksdb_writeoptions_set_sync(writing, 1)
        database = try Self.check { rocksdb_open(options, directory.path, $0) }

        for family in Family.allCases {
            let (own, table) = (rocksdb_options_create_copy(options), rocksdb_block_based_options_create())
            defer {
                rocksdb_options_destroy(own)
                rocksdb_block_based_options_destroy(table)
            }
            rocksdb_block_based_options_set_block_cache(table, cache)
            rocksdb_block_based_options_set_format_version(table, 5)
            rocksdb_block_based_options_set_block_size(table, family == .heads ? 4 << 10 : 16 << 10)
            if family == .heads {
                // As `OptimizeForPointLookup` has it.
                rocksdb_block_based_options_set_filter_policy(table, rocksdb_filterpolicy_create_bloom_full(10))
                rocksdb_block_based_options_set_data_block_index_type(
                    table, Int32(rocksdb_block_based_table_data_block_index_type_binary_search_and_hash))
                rocksdb_options_set_memtable_prefix_bloom_size_ratio(own, 0.02)
                rocksdb_options_set_memtable_whole_key_filtering(own, 1)
            }
            rocksdb_options_set_block_based_table_factory(own, table)
            families[family.rawValue] = try Self.check {
                rocksdb_create_column_family(database, own, "\(family)", $0)
            }
        }
    }

    deinit {
        for family in families where family != nil { rocksdb_column_family_handle_destroy(family) }
        if database != nil { rocksdb_close(database) }
        rocksdb_writebatch_destroy(batch)
        rocksdb_readoptions_destroy(reading)
        rocksdb_writeoptions_destroy(writing)
    }

    /// One write batch, which must not have a record twice.
    func write(_ events: [Workload.Event]) throws {
        rocksdb_writebatch_clear(batch)
        var row = ByteString(capacity: 2 * Workload.maximumRecordBytes)
        for (event, previous) in zip(events, try values(for: events.map(\.stored.header.name), in: .heads)) {
            head += 1
            let (id, record) = (Self.key(head), event.stored.header)
            let (name, deleted): (ByteString, ByteString) = (ByteString(record.name), [event.isDeletion ? 1 : 0])

            row.removeAll()
            row.append(deleted)
            row.append(event.stored.bytes.view)
            set(row, for: id, in: .log)
            set(id, for: name, in: .heads)
            if let previous { set(nil, for: previous, in: .live) }
            set(deleted, for: id, in: .live)
            if !record.parent.isEmpty && (previous == nil || event.isDeletion) {
                set(event.isDeletion ? nil : [], for: ByteString(record.parent) + name, in: .links)
            }
        }
        try Self.check { rocksdb_write(database, writing, batch, $0) }
    }

    /// Waits for flushes and compactions, which would otherwise run in another contender's turn.
    func settle() {
        let jobs = ["mem-table-flush-pending", "num-running-flushes", "num-running-compactions"]
        var count: UInt64 = 0
        while jobs.contains(where: { rocksdb_property_int(database, "rocksdb." + $0, &count) == 0 && count > 0 }) {
            Thread.sleep(forTimeInterval: 0.005)
        }
    }

    /// Leaves the log as one sorted run, which is the quickest to scan.
    func compact() {
        rocksdb_compact_range_cf(database, families[Family.log.rawValue], nil, 0, nil, 0)
        settle()
    }

    /// An iterator for each page, as a server would have.
    func playBack(from empty: Tally = Tally()) throws -> Tally {
        var tally = empty
        for start in stride(from: 1, through: head, by: BaselinePage.size) {
            let rows = rocksdb_create_iterator_cf(database, reading, families[Family.log.rawValue])
            defer { rocksdb_iter_destroy(rows) }
            Self.key(start).withView { rocksdb_iter_seek(rows, $0.characters, $0.count) }
            var page = BaselinePage()
            var count = 0
            while !page.isFull && rocksdb_iter_valid(rows) != 0 {
                let start = rocksdb_iter_value(rows, &count)
                var row = ByteReader(ByteView(UnsafeRawBufferPointer(start: start, count: count)))
                let isDeletion = try row.byte() != 0
                try page.add(row.rest, isDeletion: isDeletion)
                rocksdb_iter_next(rows)
            }
            try Self.check { rocksdb_iter_get_error(rows, $0) }
            page.read(into: &tally)
        }
        return tally
    }

    private static func key(_ sequence: Int) -> ByteString {
        var key = ByteString()
        key.fixed(sequence.bigEndian)
        return key
    }

    /// One batched `MultiGet`.
    private func values(for keys: [ByteView], in family: Family) throws -> [ByteString?] {
        var found = [OpaquePointer?](repeating: nil, count: keys.count)
        var errors = [UnsafeMutablePointer<CChar>?](repeating: nil, count: keys.count)
        rocksdb_batched_multi_get_cf(
            database, reading, families[family.rawValue], keys.count, keys.map(\.characters), keys.map(\.count), &found,
            &errors, false)
        for message in errors { try Self.check { $0.pointee = message } }
        return found.map { slice in
            guard let slice else { return nil }
            defer { rocksdb_pinnableslice_destroy(slice) }
            var count = 0
            let start = rocksdb_pinnableslice_value(slice, &count)
            return ByteString(ByteView(UnsafeRawBufferPointer(start: start, count: count)))
        }
    }

    private func set(_ value: ByteString?, for key: ByteString, in family: Family) {
        let handle = families[family.rawValue]
        key.withView { key in
            guard let value else { return rocksdb_writebatch_delete_cf(batch, handle, key.characters, key.count) }
            value.withView {
                rocksdb_writebatch_put_cf(batch, handle, key.characters, key.count, $0.characters, $0.count)
            }
        }
    }

    private static func check<Output>(_ call: (UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>) -> Output) throws
        -> Output
    {
        var message: UnsafeMutablePointer<CChar>?
        let output = call(&message)
        guard let message else { return output }
        defer { rocksdb_free(message) }
        throw BenchError(description: "RocksDB failed: \(String(cString: message))")
    }
}

extension ByteView {
    fileprivate var characters: UnsafePointer<CChar> { start.assumingMemoryBound(to: CChar.self) }
}
#endif
