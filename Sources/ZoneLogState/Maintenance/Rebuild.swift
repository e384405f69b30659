import ZoneLogStorage

/// Applies the journal's commits again, in order.
struct Rebuild {
    private(set) var isDone: Bool = false
    private(set) var commitCount: Int = 0
    private(set) var eventCount: Int = 0
    private var position: Int = 0
    private var reader: CommitReader = CommitReader()

    mutating func step(from truth: Tables, into target: WriteTransaction) throws {
        let applier = Applier(target, rebuildingFrom: truth)
        let end = commitCount + eventCount + 100_000
        while commitCount + eventCount < end {
            guard let (next, entry) = try truth.journal.entry(after: position) else { return isDone = true }
            do {
                let commit = try reader.commit(from: entry, at: next, in: truth)
                _ = try applier.apply(commit, at: next)
                if case .records(_, let records) = commit.content { eventCount += records.events.count }
            } catch var error as ZoneLogError {
                if let zone = try? reader.zone(of: entry, in: truth) { error.message = "In \(zone): \(error.message)" }
                throw error
            }
            (position, commitCount) = (next, commitCount + 1)
        }
    }
}

extension Tables {
    /// The end of the journal could have been lost, and nothing else would show it.
    func requireEventCount(_ eventCount: Int) throws {
        var stored = 0
        try transaction.scan(.log) { row in
            let zone = try row.key.ordered()
            if try horizons.horizon(ofZone: zone) != .end {
                stored += try LogBlock(row, zone: zone)?.allFrames().count ?? 0
            }
            return true
        }
        guard stored == eventCount else {
            throw ZoneLogError.damaged("The log has \(stored) events, and the journal lists \(eventCount)")
        }
    }
}
