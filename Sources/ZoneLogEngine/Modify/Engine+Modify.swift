import ZoneLogState
import ZoneLogStorage

extension Engine {
    /// Decides a modify on the writer thread, unless that takes far more than its items, as a large cascade does. It is
    /// then decided on a snapshot, and the writer only checks that this still holds.
    func perform(_ request: ModifyRequest) async throws -> ModifyResult {
        let (user, zone) = (Claimant.user(request.author.user), request.zone.id)
        try validator?.refuseIfCaller()
        await gates.pass(zone)
        do {
            return try await write(for: user, weight: request.weight) { context in
                try context.tables.withBudget(of: context.options.decidingSteps * (request.items.count + 500)) {
                    try request.decide(in: context)
                }
            }
        } catch is Budget.Exhausted {}

        return try await withTaskExecutorPreference(lanes[user: request.author.user].aside) {
            if let result = try await decideAside(request, holdingOthers: false) { return result }
            await gates.close(zone)
            defer { gates.open(zone) }
            // The first of these may still meet writes that were past the gate.
            for _ in 0..<2 { if let result = try await decideAside(request, holdingOthers: true) { return result } }
            return try await write(for: user, weight: .max) {
                try request.decide(in: DecisionContext(tables: $0.tables, options: $0.options, isHoldingOthers: true))
            }
        }
    }

    /// Nil if the store changed meanwhile in a way that could matter.
    private func decideAside(_ request: ModifyRequest, holdingOthers: Bool) async throws -> ModifyResult? {
        let (decision, basis) = try read { [options] tables in
            (
                try request.decide(
                    in: DecisionContext(tables: tables, options: options, isHoldingOthers: holdingOthers, isAside: true)
                ),
                try Basis(of: request.zone, in: tables)
            )
        }
        // Only now, so that it takes the memory that deciding has freed.
        let commits = decision.commits.map { commit in
            guard case .records(let zone, var records) = commit.content else { return commit }
            records.sortedDeletions = DeletionsByName(records.lastDeletions)
            return PlannedCommit(id: commit.id, content: .records(zone, records))
        }
        return try await write(for: .user(request.author.user), weight: .max) { context in
            guard try basis.holds(for: commits, in: context.tables) else { return Decision(output: nil) }
            try context.requireQuota(for: commits, by: request.author)
            return Decision(commits: commits, output: decision.output)
        }
    }
}

/// The state that a modify was decided in.
private struct Basis: Sendable {
    private let zone: ZoneAddress
    private let state: ByteString?
    private let position: Int
    private let erasureSteps: Int

    init(of zone: ZoneAddress, in tables: Tables) throws {
        // A new zone's number is its place in the journal, which any commit would take.
        let latest = try tables.zones.latest(zone).flatMap { $0.isCreated && $0.status == .live ? $0 : nil }
        (self.zone, state, position) = (zone, latest?.encoded, try tables.journal.end().position)
        erasureSteps = try tables.userErasures.stepCount()
    }

    func holds(for commits: [PlannedCommit], in tables: Tables) throws -> Bool {
        guard try tables.userErasures.stepCount() == erasureSteps else { return false }
        var (reader, last) = (CommitReader(), position)
        let addsFields = commits.contains { if case .schema = $0.content { true } else { false } }
        while let (next, entry) = try tables.journal.entry(after: last) {
            // Fields that others add matter only where these commits add some too.
            if case .schema(let change) = entry.whole, change.environment != nil || addsFields { return false }
            if case .rules = entry.whole { return false }
            guard state != nil, try reader.zone(of: entry, in: tables) != zone.id else { return false }
            last = next
        }
        // Compaction and the collection of uploads leave nothing in the journal.
        let saved = commits.last?.records.map {
            PlannedRecords(sequences: $0.sequences, events: Array($0.events.prefix { !$0.isDeletion }))
        }
        return try Basis(of: zone, in: tables).state == state
            && (saved?.assets() ?? []).allSatisfy { try tables.needsFile(of: $0.id) }
    }
}
