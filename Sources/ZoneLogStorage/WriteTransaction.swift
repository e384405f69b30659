import CLMDB
import ZoneLogBytes

/// A transaction that also writes. It begins and ends on one thread.
package final class WriteTransaction: Transaction {
    package func put(_ value: ByteString, for key: ByteString, in table: Table) throws {
        try key.withView { key in try value.withView { try set($0, for: key, in: table) } }
    }

    package func setCounter(to number: Int, for key: ByteString, in table: Table) throws {
        var row = ByteString()
        row.varint(number)
        try put(row, for: key, in: table)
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
