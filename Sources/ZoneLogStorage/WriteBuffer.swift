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
