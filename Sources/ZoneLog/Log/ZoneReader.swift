import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// One zone within one transaction: its events by sequence number, and its records by name.
final class ZoneReader {
    let address: ZoneAddress
    let state: ZoneState
    let transaction: Transaction

    private let isReadOnly: Bool
    private var cursor: Cursor?
    @exclusivity(unchecked) private var block: LogBlock?
    /// The transaction's count of writes when `block` was lent.
    @exclusivity(unchecked) private var blockWriteCount: Int = 0

    init(_ address: ZoneAddress, state: ZoneState, in transaction: Transaction) {
        self.address = address
        self.state = state
        self.transaction = transaction
        isReadOnly = !(transaction is WriteTransaction)
    }

    var currentToken: ChangeToken { token(head: state.head, commitID: state.commitID) }

    func token(head: Int, commitID: UInt64) -> ChangeToken {
        ChangeToken(.zone, scope: address.scope, incarnation: state.incarnation, head: head, commitID: commitID)
    }

    /// The token of the commit that ended at `sequence`, or of the start for 0.
    func token(atCommitEnd sequence: Int) throws -> ChangeToken {
        if sequence == state.head { return currentToken }
        return token(head: sequence, commitID: sequence == 0 ? 0 : try event(at: sequence).commitID())
    }

    @inline(__always) func event(at sequence: Int) throws -> StoredEvent {
        try StoredEvent(verifying: frame(at: sequence), sequence: sequence, incarnation: state.incarnation)
    }

    /// A record's latest save, unless it has been deleted or never existed.
    func liveEvent(for id: Record.ID) throws -> StoredEvent? {
        guard let head = try head(of: id), !head.isDeletion else { return nil }
        return try event(at: head.sequence)
    }

    func head(of id: Record.ID) throws -> Head? {
        try id.name.withView { try transaction.head(named: $0, in: state) }
    }

    /// An event's bytes, not yet verified.
    @inline(__always) func frame(at sequence: Int) throws -> ByteView {
        if let block, block.sequences.contains(sequence), isReadOnly || blockWriteCount == transaction.writeCount {
            return try block.frame(at: sequence)
        }
        return try loadBlock(holding: sequence).frame(at: sequence)
    }

    private func loadBlock(holding sequence: Int) throws -> LogBlock {
        let cursor = try cursor ?? transaction.cursor(over: .log)
        let isNext = block?.sequences.upperBound == sequence && blockWriteCount == transaction.writeCount
        self.cursor = cursor
        block = nil
        let row = try isNext ? cursor.next() : cursor.seek(atOrBefore: state.keys.block(startingAt: sequence))
        guard let found = try LogBlock(row, zone: state.number), found.sequences.contains(sequence) else {
            throw ZoneLogError.damaged("Event \(sequence) is missing from the log of \(address.id)")
        }
        block = found
        blockWriteCount = transaction.writeCount
        return found
    }
}
