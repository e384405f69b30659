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

    /// A row that is one varint, or 0 if there is none.
    package final func counter(for key: ByteString, in table: Table) throws -> Int {
        var row = ByteReader(try value(for: key, in: table) ?? .empty)
        return try row.isAtEnd ? 0 : row.varint()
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
