import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// Reads commits back in the form that `apply` takes. It trusts no derived table, and may span transactions.
struct CommitReader {
    /// What the journal and the horizons say of one incarnation.
    private var zones: [Int: (address: ZoneAddress, state: ZoneState)] = [:]

    /// Nil for an entry that belongs to no zone.
    mutating func zone(of entry: JournalEntry, in transaction: Transaction) throws -> ZoneID? {
        switch entry.content {
        case .records(let number, _, _): number == 0 ? nil : try zone(numbered: number, in: transaction).address.id
        case .erasure(let erasure): try zone(numbered: erasure.zone, in: transaction).address.id
        case .zone(let id, _): id
        case .share(let change): change.share.zoneID
        case .schema, .subscription: nil
        }
    }

    mutating func commit(from entry: JournalEntry, at position: Int, in transaction: Transaction) throws
        -> PlannedCommit
    {
        var commit = PlannedCommit(id: entry.commitID, content: .forgotten, position: position)
        switch entry.content {
        case .zone(let id, let event):
            let horizon = event.kind == .created ? try zone(numbered: position, in: transaction).state.horizon : .start
            commit.content = .zone(ZoneAddress(id), event, horizon)
        case .share(let change):
            commit.content = .share(change)
        case .subscription(let subscription, let stamp):
            commit.content = .subscription(subscription, stamp)
        case .schema(let change):
            commit.content = .schema(change)
        case .erasure(let erasure):
            commit.content = .erasure(try zone(numbered: erasure.zone, in: transaction).address, erasure)
        case .records(let number, let sequences, let receipt):
            guard number > 0, case let log = try log(ofZone: number, in: transaction), log.state.horizon != .end else {
                break
            }
            var records = PlannedRecords(
                sequences: sequences, events: [], requestID: receipt?.requestID, receipt: receipt)
            try log.forEachEvent(in: sequences) { event in
                let context = try event.context()
                guard try context.commit == ClosedRange(sequences) && event.commitID() == entry.commitID else {
                    throw ZoneLogError.damaged(
                        "Event \(event.sequence) of \(log.address.id) is not from commit \(position)")
                }
                records.requestID = context.requestID ?? records.requestID
                records.events.append(
                    PlannedEvent(
                        sequence: event.sequence, kind: event.kind,
                        record: StoredRecord(ByteSlice(copying: event.record)),
                        lineage: context.lineage.previous ?? .max <= log.state.horizon.sequence ? context.lineage : nil)
                )
            }
            commit.content = .records(log.address, records)
        }
        return commit
    }

    /// A reader that knows only where the zone's events are.
    mutating func log(ofZone number: Int, in transaction: Transaction) throws -> ZoneReader {
        let (address, state) = try zone(numbered: number, in: transaction)
        guard try transaction.horizon(ofZone: number) == state.horizon else {
            throw ZoneLogError.overtaken(address)
        }
        return ZoneReader(address, state: state, in: transaction)
    }

    private mutating func zone(numbered number: Int, in transaction: Transaction) throws -> (
        address: ZoneAddress, state: ZoneState
    ) {
        if let known = zones[number] { return known }
        guard case .zone(let id, let event) = try transaction.journalEntry(at: number)?.content, event.kind == .created
        else {
            throw ZoneLogError.damaged("The creation of zone number \(number) is missing from the journal")
        }
        let state = ZoneState(
            number: number, incarnation: event.incarnation, horizon: try transaction.horizon(ofZone: number))
        zones[number] = (ZoneAddress(id), state)
        return (ZoneAddress(id), state)
    }
}
