import ZoneLogModel

/// The connection that writes, and what it remembers between transactions.
final class Writer {
    let connection: Connection
    /// A hash for each set of fields that `fields` is known to have.
    var shapes: Set<UInt64> = []
    /// An earlier run may have ended before it could scrub.
    var hasDeleted: Bool = true
    private var isDurable: Bool = true

    init(_ connection: Connection) {
        self.connection = connection
    }

    func write<Output>(
        in store: LocalStore, isDurable: Bool = true, _ body: (WriteTransaction, inout Touched) throws -> Output
    ) throws -> Output {
        if isDurable != self.isDurable {
            try connection.execute("PRAGMA synchronous = \(isDurable ? "FULL" : "NORMAL")")
        }
        self.isDurable = isDurable
        let transaction = WriteTransaction(by: self, in: store)
        var (touched, effects, hasWritten): (Touched, Effects?, Bool) = (Touched(), nil, false)
        do {
            let output = try connection.transaction(writing: true) {
                let before = connection.totalChangeCount
                let output = try body(transaction, &touched)
                hasWritten = connection.totalChangeCount != before
                if store.observers.haveLiveQueries {
                    effects = try Effects(of: touched, for: store.user, in: transaction)
                }
                return output
            }
            for step in transaction.afterCommit { step() }
            if hasWritten { store.observers.note(touched, effects: effects) }
            return output
        } catch {
            shapes = []
            throw error
        }
    }

    /// A long read prevents it, and it is then left for next time.
    func scrub() throws {
        guard hasDeleted else { return }
        connection.wait(atMostMilliseconds: 50)
        defer { connection.wait(atMostMilliseconds: 5_000) }
        hasDeleted = try connection.first("PRAGMA wal_checkpoint(TRUNCATE)") { $0.number(0) != 0 } ?? true
    }
}
