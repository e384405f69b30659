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
    @exclusivity(unchecked) private var uncommitted: EditIndex = EditIndex()
    /// Set once this transaction bypasses the buffer.
    @exclusivity(unchecked) private var editedKeys: KeyFilter?
    @exclusivity(unchecked) private var scratch: ByteString = ByteString(capacity: 0)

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
        var edits: [(edit: Edit, hash: UInt32)] = []
        while !reader.isAtEnd {
            let edit = try Edit(from: &reader)
            edits.append((edit, EditIndex.hash(of: try layout.table(at: edit.table).group(of: edit.key))))
        }
        _ = try key.ordered()
        guard try key.ordered() == index.count + edits.count else { throw MalformedBytes() }
        for (edit, hash) in edits { index.append(edit, hash: hash) }
    }

    func add(_ value: ByteView?, for key: ByteView, in table: Table) throws {
        scratch.removeAll()
        Edit.encode(value, for: key, in: table, into: &scratch)
        let hash = EditIndex.hash(of: try table.group(of: key))
        try scratch.withView { encoded in
            var reader = ByteReader(encoded)
            uncommitted.append(try Edit(from: &reader), hash: hash)
        }
        editedKeys?.insert(key)
    }

    /// A transaction with very many edits shares pages among them anyway. From here on they can go straight to their
    /// tables, unless an edit here would hide them.
    func startBypassing() throws {
        guard editedKeys == nil else { return }
        var filter = KeyFilter()
        _ = try collect(from: 0) { index, numbers -> [Never] in
            for number in numbers { filter.insert(try index[number].key) }
            return []
        }
        editedKeys = filter
    }

    var uncommittedCount: Int { uncommitted.count }

    func isBypassed(for key: ByteView) -> Bool { editedKeys?.mayContain(key) == false }

    /// In the order they were made.
    func edits(after start: Int) throws -> [Edit] {
        try collect(from: start) { index, numbers in try numbers.map { try index[$0] } }
    }

    /// Goes through the edits a few at a time, since readers and the writer need the same lock.
    private func collect<Element>(from start: Int, _ find: (EditIndex, Range<Int>) throws -> [Element]) throws
        -> [Element]
    {
        var found: [Element] = []
        for first in stride(from: start, to: committedCount, by: 8_192) {
            found += try committed.index.withLock { try find($0, first..<min(committedCount, first + 8_192)) }
        }
        return try found + find(uncommitted, max(0, start - committedCount)..<uncommitted.count)
    }

    func latestEdit(of key: ByteView, in table: Table) throws -> Edit? {
        try isBypassed(for: key)
            ? nil : latest(in: table.group(of: key)) { $0.table == table.index && $0.key.equals(key) }
    }

    /// The latest edit of each key in a group, in order of key.
    func sortedEdits(of table: Table, in group: ByteView) throws -> [Edit] {
        var newestFirst: [Edit] = []
        _ = try latest(in: group) { edit in
            if edit.table == table.index && edit.key.starts(with: group) { newestFirst.append(edit) }
            return false
        }
        return Self.sortedLatest(of: newestFirst)
    }

    /// The same for any prefix, at a small cost for each edit in the buffer.
    func sortedEdits(of table: Table, withPrefix prefix: ByteString = []) throws -> [Edit] {
        try prefix.withView { prefix in
            Self.sortedLatest(of: try collect(from: 0) { try $0.edits($1, of: table, withPrefix: prefix) }.reversed())
        }
    }

    private static func sortedLatest(of newestFirst: some Sequence<Edit>) -> [Edit] {
        // The sort is stable, so each key's latest edit comes first.
        var edits: [Edit] = []
        for edit in newestFirst.sorted(by: { $0.key.precedes($1.key) }) where edits.last?.key.equals(edit.key) != true {
            edits.append(edit)
        }
        return edits
    }

    /// The row that stores this transaction's edits, if it made any.
    func uncommittedRow() -> (key: ByteString, value: ByteString)? {
        guard uncommitted.count > 0 else { return nil }
        var row = ByteString(capacity: 80 * uncommitted.count)
        for number in 0..<uncommitted.count { row.append(uncommitted.encoded(number)) }
        return (Self.key(epoch: epoch, count: count), row)
    }

    @inline(__always) private func latest(in group: ByteView, where isWanted: (Edit) -> Bool) throws -> Edit? {
        let hash = EditIndex.hash(of: group)
        if let edit = try uncommitted.latest(hash: hash, limit: .max, where: isWanted) { return edit }
        guard committedCount > 0 else { return nil }
        return try committed.index.withLock { try $0.latest(hash: hash, limit: committedCount, where: isWanted) }
    }
}

/// A bit for each hash of a key, in few enough bytes to stay in the processor's cache.
private struct KeyFilter {
    private var words: [UInt64] = Array(repeating: 0, count: 1 << 14)

    mutating func insert(_ key: ByteView) {
        let hash = Int(EditIndex.hash(of: key))
        words[hash >> 18] |= 1 << (hash & 63)
    }

    func mayContain(_ key: ByteView) -> Bool {
        let hash = Int(EditIndex.hash(of: key))
        return words[hash >> 18] & 1 << (hash & 63) != 0
    }
}
