import ZoneLogBytes

/// Moves the edits that the write buffer had at one moment into their tables, over several transactions. Other writes
/// may come between those.
///
/// A table may hold an edit that is still in the buffer, so stopping partway does no harm.
package final class BufferMerge: @unchecked Sendable {
    /// It lends the edits their bytes.
    private let source: WriteBuffer
    private var pending: ArraySlice<Edit>
    /// The buffer's length at the last step.
    private var lastCount: Int?
    /// False if another merge has overtaken it.
    package private(set) var isComplete: Bool = false

    /// Sorts the edits, which needs only a reader.
    package init(in transaction: Transaction) throws {
        let source = try transaction.writeBuffer()
        self.source = source
        pending = try transaction.layout.tables.filter(\.isBuffered).flatMap { try source.sortedEdits(of: $0) }[...]
    }

    /// If the transaction fails, the merge has to be given up.
    /// - Parameter slice: How long to go on storing edits for.
    /// - Returns: Whether there is more to do.
    package func step(in transaction: WriteTransaction, for slice: Duration = .milliseconds(10)) throws -> Bool {
        let (buffer, layout) = (try transaction.writeBuffer(), transaction.layout)
        guard source.count > 0, buffer.epoch == source.epoch, try claim(in: transaction) else {
            isComplete = source.count == 0
            return false
        }
        guard !pending.isEmpty else {
            let later = try buffer.edits(after: source.count)
            try transaction.emptyWriteBuffer()
            let next = try transaction.writeBuffer()
            for edit in later { try next.add(edit.value, for: edit.key, in: layout.table(at: edit.table)) }
            withExtendedLifetime(buffer) {}
            isComplete = true
            return false
        }
        // It has to outrun the writes between its steps, whose edits it carries over at its end.
        let (least, deadline) = (2 * (buffer.count - (lastCount ?? buffer.count)), ContinuousClock.now + slice)
        for count in 0..<max(1, layout.bufferLimit / 2) {
            if count > least && count % 64 == 0 && .now > deadline { break }
            guard let edit = pending.popFirst() else { break }
            try transaction.store(edit.value, for: edit.key, in: layout.table(at: edit.table))
        }
        lastCount = buffer.count
        return true
    }

    /// Of two merges, the one that began later goes on, or the other could write old values over its new ones. The
    /// epoch's first row says how many edits that one has.
    private func claim(in transaction: WriteTransaction) throws -> Bool {
        let (key, table) = (WriteBuffer.key(epoch: source.epoch, count: 0), transaction.layout.buffer)
        let claimed = try transaction.counter(for: key, in: table)
        guard claimed < source.count else { return claimed == source.count }
        try transaction.setCounter(to: source.count, for: key, in: table)
        return true
    }
}

extension Environment {
    /// A whole `BufferMerge`, for a caller that has nothing to write meanwhile.
    /// - Parameter giveUp: As for `write`.
    package func drainWriteBuffer(onLockTimeout giveUp: (@Sendable (StorageError) -> Void)? = nil) throws {
        let merge = try read(BufferMerge.init)
        var hasMore = true
        while hasMore { try write(onLockTimeout: giveUp) { hasMore = try merge.step(in: $0) } }
    }
}
