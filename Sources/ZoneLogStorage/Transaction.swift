import CLMDB
import Dispatch
import ZoneLogBytes

/// A consistent view of every table, for the length of one synchronous closure.
///
/// The bytes it returns are lent: they are valid until the transaction's next write or its end.
package class Transaction {
    let handle: OpaquePointer
    let tableHandles: [MDB_dbi]
    /// LMDB frees a write transaction's cursors when it ends, so they must not be closed after that.
    @exclusivity(unchecked) final var hasFreedCursors: Bool = false
    /// How many writes it has made. While it stays the same, lent bytes stay valid.
    package final var writeCount: Int { writes }
    @exclusivity(unchecked) final var writes: Int = 0
    /// At least what those writes have added to the tables.
    @exclusivity(unchecked) final var growthBound: Int = 0
    package final let pageSize: Int
    private var kept: [ByteSlice] = []
    package final let layout: Layout
    @exclusivity(unchecked) final var loadedBuffer: WriteBuffer?
    @exclusivity(unchecked) final var budget: Budget = Budget()
    final let latestEdits: Locked<WriteBuffer.Committed>
    /// By table, in a write with very many edits. A cursor finds a key near its last without going down the tree. LMDB frees them.
    @exclusivity(unchecked) final var keptCursors: [OpaquePointer?] = []

    init(_ handle: OpaquePointer, of file: MappedFile) {
        self.handle = handle
        tableHandles = file.tableHandles
        pageSize = file.pageSize
        layout = file.layout
        latestEdits = file.latestEdits
    }

    /// `mdb_txn_id`
    package final var number: Int { mdb_txn_id(handle) }

    /// Lends bytes of the caller's own for as long as the transaction lasts.
    package final func keep(_ bytes: ByteSlice) -> ByteView {
        kept.append(bytes)
        return bytes.view
    }

    final func writeBuffer() throws -> WriteBuffer {
        if let loadedBuffer { return loadedBuffer }
        let buffer = try WriteBuffer(in: self, latest: latestEdits)
        loadedBuffer = buffer
        return buffer
    }

    @inline(__always) final func keptCursor(over table: Table) -> OpaquePointer? {
        keptCursors.isEmpty ? nil : keptCursors[table.index]
    }

    /// `mdb_get`
    package final func value(for key: ByteString, in table: Table) throws -> ByteView? {
        try spend()
        return try key.withView { key in
            if table.isBuffered, let edit = try writeBuffer().latestEdit(of: key, in: table) { return edit.value }
            var storedKey = MDB_val(key)
            var stored = MDB_val()
            let code =
                keptCursor(over: table).map { mdb_cursor_get($0, &storedKey, &stored, MDB_SET) }
                ?? mdb_get(handle, tableHandles[table.index], &storedKey, &stored)
            if code == MDB_NOTFOUND { return nil }
            try check(code, "read the \(table.name) table")
            return try table.payload(of: stored.view, key: key)
        }
    }

    /// For a scan that has come to these bytes. Each time that it enters a new stretch of the file, another thread loads the
    /// next ones, unless they are in memory. A log's blocks lie mostly in order, so the scan then meets no fault.
    package final func readAhead(of bytes: ByteView) {
        let (stretch, end) = (2 << 20, UInt(bitPattern: bytes.start) + UInt(bytes.count))
        let next = end - end % UInt(stretch) + UInt(stretch)
        guard end % UInt(stretch) < bytes.count, !zonelog_is_in_memory(next + UInt(2 * stretch)) else { return }
        DispatchQueue.global().async { zonelog_load_pages(next, 3 * stretch) }
    }

    package final func cursor(over table: Table) throws -> Cursor {
        try Cursor(over: table, in: self)
    }

    /// The bytes in pages that hold rows. Unlike the file's size, it falls when rows are deleted.
    package final func bytesInUse() throws -> Int {
        try tableHandles.reduce(0) { try $0 + bytes(in: $1) }
    }

    /// Whether `bytesInUse` is above a size. It asks each table only once the file has come near that.
    package final func usesMore(than size: Int) throws -> Bool {
        var information = MDB_envinfo()
        mdb_env_info(mdb_txn_env(handle), &information)
        return try (information.me_last_pgno + 1) * pageSize + growthBound > size && bytesInUse() > size
    }

    package final func bytesByTable() throws -> [String: Int] {
        Dictionary(zip(layout.tables.map(\.name), try tableHandles.map(bytes))) { first, _ in first }
    }

    /// Of a table that is not buffered.
    package final func rowCount(of table: Table) throws -> Int {
        try statistics(of: tableHandles[table.index]).ms_entries
    }

    /// `mdb_stat`
    private func statistics(of table: MDB_dbi) throws -> MDB_stat {
        var statistics = MDB_stat()
        try check(mdb_stat(handle, table, &statistics), "measure the store")
        return statistics
    }

    final func bytes(in table: MDB_dbi) throws -> Int {
        let pages = try statistics(of: table)
        return (pages.ms_branch_pages + pages.ms_leaf_pages + pages.ms_overflow_pages) * pageSize
    }
}

/// A transaction that also writes. It begins and ends on one thread.
package final class WriteTransaction: Transaction {
    package func put(_ value: ByteString, for key: ByteString, in table: Table) throws {
        try key.withView { key in try value.withView { try set($0, for: key, in: table) } }
    }

    /// As `put`, for a key above every other in the table. It leaves full pages behind.
    package func append(_ value: ByteString, for key: ByteString, in table: Table) throws {
        try key.withView { key in try value.withView { try store($0, for: key, in: table, flags: MDB_APPEND) } }
    }

    /// A missing key is no error.
    package func delete(_ key: ByteString, in table: Table) throws {
        try key.withView { try set(nil, for: $0, in: table) }
    }

    /// Puts, or deletes for nil.
    package func set(_ value: ByteString?, for key: ByteString, in table: Table) throws {
        try value.map { try put($0, for: key, in: table) } ?? delete(key, in: table)
    }

    package func set(_ value: ByteView?, for key: ByteView, in table: Table) throws {
        guard table.isBuffered else { return try store(value, for: key, in: table) }
        let buffer = try writeBuffer()
        if buffer.uncommittedCount >= layout.bufferLimit { try buffer.startBypassing() }
        guard !buffer.isBypassed(for: key) else { return try store(value, for: key, in: table) }
        try buffer.add(value, for: key, in: table)
        if isBufferFull(by: 3 * layout.bufferLimit) { try mergeWriteBuffer() }
    }

    /// For a caller whose edits are so many that buffering them would save no page. They are quickest in order of key.
    package func bypassWriteBuffer() throws {
        try writeBuffer().startBypassing()
        guard keptCursors.isEmpty else { return }
        var cursors = [OpaquePointer?](repeating: nil, count: tableHandles.count)
        for table in layout.tables where table.isBuffered {
            try check(
                mdb_cursor_open(handle, tableHandles[table.index], &cursors[table.index]),
                "write to the \(table.name) table")
        }
        keptCursors = cursors
    }

    /// `mdb_put`, or `mdb_del` for nil.
    func store(_ value: ByteView?, for key: ByteView, in table: Table, flags: Int32 = 0) throws {
        var storedKey = MDB_val(key)
        let cursor = keptCursor(over: table)
        guard let value else {
            var code =
                cursor.map { mdb_cursor_get($0, &storedKey, nil, MDB_SET) }
                ?? mdb_del(handle, tableHandles[table.index], &storedKey, nil)
            if let cursor, code == MDB_SUCCESS { code = mdb_cursor_del(cursor, 0) }
            if code == MDB_NOTFOUND { return }
            writes += 1
            return try check(code, "delete from the \(table.name) table")
        }
        if key.count > Table.maximumKeySize { try check(MDB_BAD_VALSIZE, "write to the \(table.name) table") }
        (writes, growthBound) = (writes + 1, growthBound + value.count + 4 * pageSize)
        var room = MDB_val(mv_size: value.count + (table.isChecksummed ? Table.checksumSize : 0), mv_data: nil)
        let allFlags = UInt32(flags | MDB_RESERVE)
        let code =
            cursor.map { mdb_cursor_put($0, &storedKey, &room, allFlags) }
            ?? mdb_put(handle, tableHandles[table.index], &storedKey, &room, allFlags)
        try check(code, "write to the \(table.name) table")
        room.mv_data.copyMemory(from: value.start, byteCount: value.count)
        if table.isChecksummed {
            let checksum = Table.checksum(key: key, value: value).littleEndian
            room.mv_data.storeBytes(of: checksum, toByteOffset: value.count, as: UInt32.self)
        }
    }

    /// - Parameter limit: The most rows to take out of the table itself. Those in the buffer all go.
    /// - Returns: Whether none is left.
    @discardableResult
    package func deleteAll(withPrefix prefix: ByteString, in table: Table, limit: Int = .max) throws -> Bool {
        if table.isBuffered {
            let buffer = try writeBuffer()
            for edit in try buffer.sortedEdits(of: table, withPrefix: prefix) where edit.value != nil {
                try buffer.add(nil, for: edit.key, in: table)
            }
        }
        let cursor = try cursor(over: table)
        var count = 0
        while let key = try cursor.key(atOrAfter: prefix), key.starts(with: prefix) {
            guard count < limit else { return false }
            (writes, count) = (writes + 1, count + 1)
            try check(mdb_cursor_del(cursor.handle, 0), "delete from the \(table.name) table")
        }
        return true
    }

    /// `mdb_drop`
    func drop(_ table: Table) throws {
        writes += 1
        try check(mdb_drop(handle, tableHandles[table.index], 0), "empty the \(table.name) table")
    }
}

extension MDB_val {
    init(_ bytes: ByteView) {
        self.init(mv_size: bytes.count, mv_data: UnsafeMutableRawPointer(mutating: bytes.start))
    }

    var view: ByteView { ByteView(UnsafeRawBufferPointer(start: mv_data, count: mv_size)) }
}

extension Table {
    static var checksumSize: Int { 4 }

    static func checksum(key: ByteView, value: ByteView) -> UInt32 {
        UInt32(truncatingIfNeeded: XXH64.hash(value, seed: XXH64.hash(key)))
    }

    /// A stored value without its checksum, once that has been verified.
    func payload(of stored: ByteView, key: ByteView) throws(StorageError) -> ByteView {
        guard isChecksummed else { return stored }
        guard let value = try? stored.slice(from: 0, count: stored.count - Self.checksumSize),
            (try? stored.integer(at: value.count)) == Self.checksum(key: key, value: value)
        else {
            throw StorageError(.damaged, "A row of the \(name) table fails its checksum. Restore from a backup.")
        }
        return value
    }
}
