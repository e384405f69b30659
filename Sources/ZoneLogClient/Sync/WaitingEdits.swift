import ZoneLogModel

/// The edits that one push passes over: held ones that are not yet due, those whose files are not yet uploaded, and those whose effect depends on them.
struct WaitingEdits {
    var held: [Int: HeldEdit] = [:]
    var awaitsUpload: (Edit, ZoneRow, Transaction) throws -> Bool = { _, _, _ in false }
    /// Every edit that is left up to this number waits.
    var passed: Int = 0

    private var start: ContinuousClock.Instant = .now
    /// Edits that have paused the zone more often than this wait for a later round, or one would starve the rest.
    private var pauseCount: Int = 0
    private var records: Set<Record.ID> = []
    /// Those of `records` whose waiting edits do more than count. Only counting up can pass, as a rule may set a floor.
    private var ordered: Set<Record.ID> = []
    /// Those of `records` that are yet to be created or deleted.
    private var unsettled: Set<Record.ID> = []
    /// What `records` link to, at any remove. Deleting one could cascade to them, or be refused because of them.
    private var anchors: Set<Record.ID> = []
    private var hasDeletion: Bool = false
    private var hasMove: Bool = false

    /// Nil if no edit is waiting for one.
    var nextRound: WaitingEdits? {
        guard let count = held.values.map(\.pauseCount).filter({ $0 > pauseCount }).min() else { return nil }
        var next = WaitingEdits()
        (next.start, next.pauseCount) = (start, count)
        return next
    }

    func holdsUp(_ edit: Edit, in zone: ZoneRow, _ transaction: Transaction) throws -> Bool {
        if held[edit.number].map({ $0.due > start || $0.pauseCount > pauseCount }) == true { return true }
        if (edit.onlyCounts ? ordered : records).contains(edit.id) { return true }
        if try awaitsUpload(edit, zone, transaction) { return true }
        guard !records.isEmpty else { return false }
        if edit.targets.contains(where: unsettled.contains) { return true }
        switch edit.kind {
        case .deletion: return anchors.contains(edit.id)
        // Two moves in the wrong order can make a cycle.
        case .update: return hasMove && edit.delta.parent != nil
        // It may be making again what a deletion has yet to cascade to.
        case .creation: return try hasDeletion && transaction.serverRecord(edit.id, in: zone) != nil
        }
    }

    mutating func add(_ edit: Edit, in zone: ZoneRow, _ transaction: Transaction) throws {
        records.insert(edit.id)
        if !edit.onlyCounts { ordered.insert(edit.id) }
        if edit.kind != .update { unsettled.insert(edit.id) }
        hasDeletion = hasDeletion || edit.kind == .deletion
        hasMove = hasMove || (edit.kind == .update && edit.delta.parent != nil)
        var pending = [edit.id]
        while let id = pending.popLast() {
            guard anchors.insert(id).inserted else { continue }
            if let stored = try transaction.serverRecord(id, in: zone) {
                pending += Delta(from: nil, to: stored).targets
            }
            pending += try transaction.edits(to: id, in: zone).flatMap(\.targets)
        }
    }
}

extension Edit {
    fileprivate var onlyCounts: Bool {
        kind == .update && delta.isEmpty
            && operations.allSatisfy {
                $0.kind == .increment && ($0.operand.double ?? $0.operand.int64.map(Double.init) ?? 0) > 0
            }
    }
}
