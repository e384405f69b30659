import CLMDB
import ZoneLogBytes

extension WriteTransaction {
    /// Moves every buffered edit into its table. A `BufferMerge` does it in steps.
    package func mergeWriteBuffer() throws {
        let buffer = try writeBuffer()
        guard buffer.count > 0 else { return }
        for table in layout.tables where table.isBuffered {
            for edit in try buffer.sortedEdits(of: table) { try store(edit.value, for: edit.key, in: table) }
        }
        try emptyWriteBuffer()
    }

    /// Empties tables without reading their rows, which may be damaged. They must include every buffered table.
    package func clear(_ tables: [Table]) throws {
        for table in tables { try drop(table) }
        try emptyWriteBuffer()
    }

    /// Gives every table the rows that it has in another store of the same layout.
    package func replaceAll(with source: Transaction) throws {
        let tables = layout.tables.filter { $0 !== layout.buffer }
        try clear(tables)
        for table in tables {
            try source.scan(table) { row in
                try store(row.value, for: row.key, in: table, flags: MDB_APPEND)
                return true
            }
        }
    }

    func emptyWriteBuffer() throws {
        var end = ByteReader(try cursor(over: layout.buffer).lastKey() ?? .empty)
        let epoch = max((try? end.ordered()) ?? 0, latestEdits.withLock { $0.epoch }) + 1
        try drop(layout.buffer)
        try append([], for: WriteBuffer.key(epoch: epoch, count: 0), in: layout.buffer)
        loadedBuffer = WriteBuffer(emptyAt: epoch)
    }

    /// The last step before a commit.
    func storeWriteBuffer() throws {
        guard let row = loadedBuffer?.uncommittedRow() else { return }
        try append(row.value, for: row.key, in: layout.buffer)
    }
}

extension Transaction {
    /// Whether a `BufferMerge` is due. It says no if nothing in this transaction has used the buffer.
    package var hasFullBuffer: Bool { isBufferFull(by: 0) }

    /// A merge rewrites most of the tables' pages, so larger tables wait for more edits to share that cost.
    func isBufferFull(by excess: Int) -> Bool {
        let count = (loadedBuffer?.count ?? 0) - excess
        guard count >= layout.bufferLimit else { return false }
        let size = layout.tables.reduce(0) { $0 + ($1.isBuffered ? (try? bytes(in: tableHandles[$1.index])) ?? 0 : 0) }
        return count >= layout.bufferLimit(forTablesOf: size)
    }

    /// The same, in any case.
    package func loadsFullBuffer() throws -> Bool {
        _ = try writeBuffer()
        return hasFullBuffer
    }
}
