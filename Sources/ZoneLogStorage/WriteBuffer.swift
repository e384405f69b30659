import ZoneLogBytes

/// One transaction's view of the edits that have not reached their buffered tables yet.
///
/// A write to a random key costs a page on disk. So such writes are appended to the `buffer` table, and merged into
/// their own tables many thousands at a time, which starts a new epoch. Within an epoch committed edits never change.
/// A process thus indexes them once, and each transaction looks only at as many as its snapshot holds.
final class WriteBuffer {
    /// The committed edits of one epoch that this process has seen.
    final class Committed: Sendable {
        let epoch: Int
        fileprivate let index: Locked<EditIndex> = Locked(EditIndex())

        init(epoch: Int) {
            self.epoch = epoch
        }
    }

    private let committed: Committed
    private let committedCount: Int
    private var uncommitted: EditIndex = EditIndex()
    private var scratch: ByteString = ByteString(capacity: 0)

    var epoch: Int { committed.epoch }
    var count: Int { committedCount + uncommitted.count }

    init(emptyAt epoch: Int) {
        committed = Committed(epoch: epoch)
        committedCount = 0
    }

    init(in transaction: Transaction, latest: Locked<Committed>) throws {
        let rows = try transaction.cursor(over: transaction.layout.buffer)
        var end = ByteReader(try rows.lastKey() ?? .empty)
        let (epoch, count) = end.isAtEnd ? (0, 0) : (try end.ordered(), try end.ordered())
        committedCount = count
        committed = latest.withLock { latest in
            if epoch > latest.epoch { latest = Committed(epoch: epoch) }
            return epoch == latest.epoch ? latest : Committed(epoch: epoch)
        }
        try committed.index.withLock { index in
            guard index.count < count else { return }
            try rows.scan(prefix: [], from: Self.key(epoch: epoch, count: index.count + 1)) { row in
                try Self.add(row, to: &index, layout: transaction.layout)
                return true
            }
            guard index.count == count else { throw MalformedBytes() }
        }
    }

    /// A row is named by the number of edits in its epoch up to its own end.
    static func key(epoch: Int, count: Int) -> ByteString {
        var writer = ByteString()
        writer.ordered(epoch)
        writer.ordered(count)
        return writer
    }

    /// Adds all of the row's edits or none.
    private static func add(_ row: Cursor.Row, to index: inout EditIndex, layout: Layout) throws {
        var (key, reader) = (ByteReader(row.key), ByteReader(row.value))
        var edits: [(encoded: ByteView, hash: UInt32)] = []
        while !reader.isAtEnd {
            let edit = try Edit(from: &reader)
            edits.append((edit.encoded, EditIndex.hash(of: try layout.table(at: edit.table).group(of: edit.key))))
        }
        _ = try key.ordered()
        guard try key.ordered() == index.count + edits.count else { throw MalformedBytes() }
        for edit in edits { index.append(edit.encoded, hash: edit.hash) }
    }

    func add(_ value: ByteView?, for key: ByteView, in table: Table) throws {
        scratch.removeAll()
        Edit.encode(value, for: key, in: table, into: &scratch)
        let hash = EditIndex.hash(of: try table.group(of: key))
        scratch.withView { uncommitted.append($0, hash: hash) }
    }

    func latestEdit(of key: ByteView, in table: Table) throws -> Edit? {
        try latest(in: table.group(of: key)) { $0.table == table.index && $0.key.equals(key) }
    }

    /// The latest edit of each key in a group, or in the whole table, in order of key.
    func sortedEdits(of table: Table, in group: ByteView?) throws -> [Edit] {
        var newestFirst: [Edit] = []
        if let group {
            _ = try latest(in: group) { edit in
                if edit.table == table.index && edit.key.starts(with: group) { newestFirst.append(edit) }
                return false
            }
        } else {
            let older = try committed.index.withLock { index in try (0..<committedCount).map { try index[$0] } }
            let newer = try (0..<uncommitted.count).map { try uncommitted[$0] }
            newestFirst = (older + newer).reversed().filter { $0.table == table.index }
        }
        // The sort is stable, so each key's latest edit comes first.
        var edits: [Edit] = []
        for edit in newestFirst.sorted(by: { $0.key.precedes($1.key) }) where edits.last?.key.equals(edit.key) != true {
            edits.append(edit)
        }
        return edits
    }

    /// The row that stores this transaction's edits, if it made any.
    func uncommittedRow() throws -> (key: ByteString, value: ByteString)? {
        guard uncommitted.count > 0 else { return nil }
        var row = ByteString(capacity: 80 * uncommitted.count)
        for number in 0..<uncommitted.count { row.append(try uncommitted[number].encoded) }
        return (Self.key(epoch: epoch, count: count), row)
    }

    @inline(__always) private func latest(in group: ByteView, where isWanted: (Edit) -> Bool) throws -> Edit? {
        let hash = EditIndex.hash(of: group)
        if let edit = try uncommitted.latest(hash: hash, limit: .max, where: isWanted) { return edit }
        guard committedCount > 0 else { return nil }
        return try committed.index.withLock { try $0.latest(hash: hash, limit: committedCount, where: isWanted) }
    }
}

extension Transaction {
    /// Visits one group of a buffered table in order of key, for as long as `body` returns true. `body` must not write.
    package func scan(_ table: Table, group: ByteString, _ body: (Cursor.Row) throws -> Bool) throws {
        try scan(
            table, prefix: group, from: nil,
            merging: group.withView { try writeBuffer().sortedEdits(of: table, in: $0) }, body)
    }

    /// The same for any range of any table, at the cost of going through the whole buffer.
    package func scan(
        _ table: Table, prefix: ByteString = [], from start: ByteString? = nil, _ body: (Cursor.Row) throws -> Bool
    ) throws {
        let edits = try table.isBuffered ? writeBuffer().sortedEdits(of: table, in: nil) : []
        let inRange = edits.filter { $0.key.starts(with: prefix) && start?.withView($0.key.precedes) != true }
        try scan(table, prefix: prefix, from: start, merging: inRange, body)
    }

    private func scan(
        _ table: Table, prefix: ByteString, from start: ByteString?, merging sorted: [Edit],
        _ body: (Cursor.Row) throws -> Bool
    ) throws {
        var edits = sorted[...]
        var isWanted = true
        func visitEdits(upTo end: ByteView?) throws {
            while isWanted, let edit = edits.first, end?.precedes(edit.key) != true {
                edits.removeFirst()
                if let value = edit.value { isWanted = try body(Cursor.Row(key: edit.key, value: value)) }
            }
        }
        try Cursor(over: table, in: self).scan(prefix: prefix, from: start) { row in
            let isEdited = edits.prefix { !row.key.precedes($0.key) }.last?.key.equals(row.key) == true
            try visitEdits(upTo: row.key)
            if isWanted && !isEdited { isWanted = try body(row) }
            return isWanted
        }
        try visitEdits(upTo: nil)
    }
}

extension WriteTransaction {
    /// Moves every buffered edit into its table. Erasing needs this too, as the buffer holds keys and old values.
    package func mergeWriteBuffer() throws {
        let buffer = try writeBuffer()
        guard buffer.count > 0 else { return }
        for table in layout.tables where table.isBuffered {
            for edit in try buffer.sortedEdits(of: table, in: nil) { try store(edit.value, for: edit.key, in: table) }
        }
        try emptyWriteBuffer()
    }

    /// Empties tables without reading their rows, which may be damaged. They must include every buffered table.
    package func clear(_ tables: [Table]) throws {
        for table in tables { try drop(table) }
        try emptyWriteBuffer()
    }

    fileprivate func emptyWriteBuffer() throws {
        var end = ByteReader(try cursor(over: layout.buffer).lastKey() ?? .empty)
        let epoch = max((try? end.ordered()) ?? 0, latestEdits.withLock { $0.epoch }) + 1
        try drop(layout.buffer)
        try append([], for: WriteBuffer.key(epoch: epoch, count: 0), in: layout.buffer)
        loadedBuffer = WriteBuffer(emptyAt: epoch)
    }

    /// Whether `Environment.drainWriteBuffer` is due once this has committed.
    package var hasFullBuffer: Bool { loadedBuffer?.count ?? 0 >= layout.bufferLimit }

    /// The last step before a commit.
    func storeWriteBuffer() throws {
        guard let row = try loadedBuffer?.uncommittedRow() else { return }
        try append(row.value, for: row.key, in: layout.buffer)
    }
}

extension Environment {
    /// Merges the buffer over several transactions. One would copy every page it touches, in memory and on disk.
    ///
    /// A table may hold an edit that is still in the buffer, so stopping partway does no harm.
    /// - Parameter didCommit: Called with each transaction's number.
    package func drainWriteBuffer(didCommit: (Int) -> Void) throws {
        var source: WriteBuffer?
        var pending: ArraySlice<Edit> = []
        repeat {
            let number = try write { transaction in
                let buffer = try transaction.writeBuffer()
                if source == nil {
                    source = buffer
                    pending = try transaction.layout.tables.filter(\.isBuffered).flatMap {
                        try buffer.sortedEdits(of: $0, in: nil)
                    }[...]
                } else if (buffer.epoch, buffer.count) != (source?.epoch, source?.count) {
                    // Another process has written, and may have edited the same keys.
                    pending = []
                    return try transaction.mergeWriteBuffer()
                }
                let step = pending.prefix(max(1, transaction.layout.bufferLimit / 16))
                for edit in step {
                    try transaction.store(edit.value, for: edit.key, in: transaction.layout.table(at: edit.table))
                }
                pending = pending.dropFirst(step.count)
                if pending.isEmpty { try transaction.emptyWriteBuffer() }
            }
            number.map(didCommit)
        } while !pending.isEmpty
        withExtendedLifetime(source) {}
    }
}
