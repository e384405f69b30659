/// Goes through the history of users' zones in the order that it was written, a stretch in each transaction.
package struct JournalWalk: Sendable {
    package enum Step {
        /// The events are those that compaction has left of one commit. The reader is whole only if the zone is live.
        case records(Range<Int>, commitID: UInt64, ZoneReader, isLive: Bool)
        /// Any other kind of commit.
        case other(PlannedCommit.Content)
    }

    /// Of the journal's entries and the log's bytes, at 64 to an entry.
    private static var stretch: Int { 1 << 20 }

    private let only: ZoneID?
    private var position: Int = 0
    private let end: Int
    private var zones: CommitReader = CommitReader()

    /// It ends where the journal ends now.
    package init(of only: ZoneID?, in tables: Tables) throws {
        (self.only, end) = (only, try tables.journal.end().position)
        guard let only else { return }
        let first = try tables.zones.incarnations(of: ZoneAddress(only)).last
        position = try (first ?? tables.zones.require(ZoneAddress(only))).number - 1
    }

    package var isDone: Bool { position >= end }

    /// - Parameter body: Returns the bytes that it has read.
    package mutating func advance(in tables: Tables, _ body: (Step) throws -> Int) throws {
        var (left, readers): (Int, [Int: (ZoneReader, isLive: Bool)?]) = (Self.stretch, [:])
        while left > 0, !isDone {
            guard let (next, entry) = try tables.journal.entry(after: max(0, position)), next <= end else {
                position = end
                return
            }
            (position, left) = (next, left - 64)
            switch entry.content {
            case .whole(let content):
                guard let zone = PlannedCommit(id: 0, content: content).zone, isWanted(zone) else { continue }
                left -= try body(.other(content))
            case .records(let number, let sequences, _):
                if readers[number] == nil { readers[number] = .some(try reader(ofZone: number, in: tables)) }
                guard !sequences.isEmpty, let (reader, isLive) = readers[number] ?? nil else { continue }
                left -= try body(.records(sequences, commitID: entry.commitID, reader, isLive: isLive))
            }
        }
    }

    private func isWanted(_ zone: ZoneID) -> Bool { !zone.isHidden && only ?? zone == zone }

    private mutating func reader(ofZone number: Int, in tables: Tables) throws -> (ZoneReader, isLive: Bool)? {
        guard case let address = try zones.zone(numbered: number, in: tables).address, isWanted(address.id),
            case let log = try zones.log(ofZone: number, in: tables), log.state.horizon != .end
        else { return nil }
        guard let state = try tables.zones.latest(address), state.number == number, state.status == .live else {
            return (log, false)
        }
        return (ZoneReader(address, state: state, in: tables), true)
    }
}
