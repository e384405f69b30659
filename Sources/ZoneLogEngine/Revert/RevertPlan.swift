import ZoneLogState

/// The commits that undo some others, and the state that they count on.
struct RevertPlan: Sendable {
    let token: ChangeToken
    private(set) var commitCount: Int = 0
    private(set) var batches: [[RevertStep]] = []
    private(set) var leftovers: [Revert.Leftover] = []
    /// The events that it undoes, for its commits' request IDs. It names no user, who might be erased later.
    private(set) var undone: String = ""

    private let start: Int
    private let erasureSteps: Int

    init(undoing range: Range<Int>, by filter: HistoryFilter, in zone: ZoneReader, limits: Limits) throws {
        (token, start, erasureSteps) = (zone.currentToken, range.lowerBound, try zone.tables.userErasures.stepCount())
        func isUndone(_ event: StoredEvent) throws -> Bool {
            try range.contains(event.sequence) && filter.admitsAuthor(of: event.header())
        }
        var (steps, lost): ([Record.ID: RevertStep], Set<Record.ID>) = ([:], [])
        for (id, first) in try records(in: range, of: zone, where: isUndone) {
            let undoing = try RecordUndoing(of: id, since: first, in: zone, undoing: isUndone)
            if try undoing.hasEffect() { steps[id] = undoing.step }
            if !undoing.leftovers.isEmpty { lost.insert(id) }
            leftovers += undoing.leftovers
        }
        let links = try RevertLinks(of: steps, since: start, in: zone) { owner in
            guard let head = try zone.head(of: owner), head.sequence >= range.lowerBound else { return false }
            return try lost.contains(owner) || !isUndone(zone.event(at: head.sequence))
        }
        for stage in try links.stages() { try addBatches(of: stage, in: zone, limits: limits) }
        leftovers += try links.leftovers + Self.endedShares(of: links.steps, in: zone)
        leftovers.sort { ($0.recordID, $0.field ?? "") < ($1.recordID, $1.field ?? "") }
    }

    /// So that one in several commits does not start unless all of them could be made now.
    func requireAllCurrent(in zone: ZoneReader) throws {
        try requireCurrent(batches.joined().filter { $0.head != nil }, in: zone)
    }

    func requireCurrent(_ steps: [RevertStep], in zone: ZoneReader) throws {
        try zone.check(token)
        guard zone.state.horizon.sequence < start else { throw ZoneLogError.compacted(zone.address, zone.state) }
        guard try zone.tables.userErasures.stepCount() == erasureSteps else {
            throw ZoneLogError.overtakenRevert(of: nil)
        }
        // Its records are deleted before their past is erased, and must not come back in between.
        guard try zone.tables.userErasures.all().isEmpty else {
            throw ZoneLogError(.serviceUnavailable, "A user is being erased. Revert once that has finished.")
        }
        let unwritten = Set(steps.map(\.id))
        for step in steps where try !step.isCurrent(in: zone, unwritten: unwritten) {
            throw ZoneLogError.overtakenRevert(of: step.id)
        }
    }

    /// Each record that has an event to undo, with its first.
    private mutating func records(
        in range: Range<Int>, of zone: ZoneReader, where isUndone: (StoredEvent) throws -> Bool
    )
        throws -> [Record.ID: Int]
    {
        var (firsts, runs): ([Record.ID: Int], [Range<Int>]) = ([:], [])
        var next = range.lowerBound
        while next < range.upperBound {
            let event = try zone.event(at: next)
            let commit = Range(try event.context().commit)
            next = commit.upperBound
            guard try isUndone(event) else { continue }
            commitCount += 1
            runs.append((runs.last?.upperBound == commit.lowerBound ? runs.removeLast() : commit).lowerBound..<next)
            try zone.forEachEvent(in: commit) { event in
                if case let id = try event.header().id, firsts[id] == nil { firsts[id] = event.sequence }
            }
        }
        undone = runs.prefix(30).map { "\($0.lowerBound)-\($0.upperBound - 1)" }.joined(separator: ",")
        if undone.utf8.count > 80, let first = runs.first, let last = runs.last {
            undone = "\(commitCount) commits in \(first.lowerBound)-\(last.upperBound - 1)"
        }
        return firsts
    }

    private mutating func addBatches(of groups: [[RevertStep]], in zone: ZoneReader, limits: Limits) throws {
        var (batch, byteCount): ([RevertStep], Int) = ([], 0)
        for group in groups {
            let size = try group.compactMap(\.target).reduce(0) { size, target in
                let record = try target.record(in: zone)
                return size + (record.stored?.bytes.view.count ?? 0)
                    + EncodedFields.encode(sorted: Array(record.edits.fields)).count
            }
            guard group.count <= limits.modifyItems else {
                throw ZoneLogError.overLimit(
                    "modifyItems", of: limits.modifyItems, "\(group.count) records of the revert need each other",
                    "Raise it.", recordID: group.first?.id)
            }
            if !batch.isEmpty, batch.count + group.count > limits.modifyItems || byteCount + size > limits.modifyBytes {
                batches.append(exchange(&batch, with: []))
                byteCount = 0
            }
            batch += group
            byteCount += size
        }
        if !batch.isEmpty { batches.append(batch) }
    }

    /// A share's end has the stamp of the commit that deleted its root.
    private static func endedShares(of steps: [Record.ID: RevertStep], in zone: ZoneReader) throws -> [Revert.Leftover]
    {
        guard steps.values.contains(where: { $0.target != nil && $0.target?.base != $0.head }) else { return [] }
        return try zone.shareHistory(after: 0, limit: .max).changes.compactMap { change in
            guard change.isEnded, let root = change.share.root, let base = steps[root]?.target?.base else { return nil }
            var isCause = false
            try zone.forEachVersion(from: steps[root]?.head) { event in
                isCause = try event.sequence > base && event.isDeletion && event.header().modified == change.stamp
                return !isCause && event.sequence > base
            }
            return isCause ? Revert.Leftover(root, key: nil, reason: .shareEnded) : nil
        }
    }
}
