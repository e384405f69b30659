import Foundation
import ZoneLogState

/// What this process has asked to be built or recorded, so that a busy query asks once, and which indexes it has used.
final class IndexRequests: Sendable {
    fileprivate struct Build: Hashable {
        let zone: ZoneID
        let definition: IndexDefinition
    }

    fileprivate let isEnabled: Bool
    fileprivate let running: Locked<Set<Build>> = Locked([])
    /// An import forgets them, so they are good for one version of the schema.
    fileprivate let recorded: Locked<(version: UInt64, needs: Set<IndexNeed>)> = Locked((0, []))

    private let clock: @Sendable () -> Date
    private let lastUses: Locked<(times: [IndexID: Date], swept: Date)> = Locked(([:], .distantPast))

    /// An index that was used more lately than this keeps its slot, so that two queries cannot keep ousting each other's.
    private static var idleTime: TimeInterval { 60 }
    private static var memory: TimeInterval { 86_400 }

    init(isEnabled: Bool, clock: @escaping @Sendable () -> Date) {
        (self.isEnabled, self.clock) = (isEnabled, clock)
    }

    func noteUse(of indexes: [IndexID]) {
        guard !indexes.isEmpty else { return }
        let now = clock()
        lastUses.withLock { uses in
            if now > uses.swept + Self.memory { uses = (uses.times.filter { $0.value + Self.memory > now }, now) }
            for index in indexes { uses.times[index] = now }
        }
    }

    /// The first that has not been used at all, or else the one that has been idle longest.
    fileprivate func leastNeeded(of indexes: [IndexID]) -> IndexID? {
        let times = lastUses.withLock { uses in indexes.map { uses.times[$0] ?? .distantPast } }
        return zip(indexes, times).min { $0.1 < $1.1 }.flatMap { $1 + Self.idleTime < clock() ? $0 : nil }
    }
}

/// What a query found missing.
struct IndexWishes: Sendable {
    var indexes: [(zone: ZoneAddress, definition: IndexDefinition)] = []
    var needs: [IndexNeed] = []
    var schemaVersion: UInt64 = 0
}

extension Engine {
    /// Starts on what is not under way already, and returns at once. If it fails, the next query asks again.
    func request(_ wishes: IndexWishes) {
        guard indexRequests.isEnabled else { return }
        let requests = indexRequests
        let needs = requests.recorded.withLock { recorded in
            if recorded.version != wishes.schemaVersion { recorded = (wishes.schemaVersion, []) }
            return wishes.needs.filter { recorded.needs.insert($0).inserted }
        }
        let indexes = wishes.indexes.filter { wish in
            requests.running.withLock {
                $0.insert(IndexRequests.Build(zone: wish.zone.id, definition: wish.definition)).inserted
            }
        }
        guard !needs.isEmpty || !indexes.isEmpty else { return }
        // Weakly, so that a store that is let go of still closes.
        Task.detached { [weak self] in
            if (try? await self?.record(needs)) == nil { requests.recorded.withLock { $0.needs.subtract(needs) } }
            for (zone, definition) in indexes {
                while (try? await self?.extendIndex(definition, of: zone)) ?? 0 > 0 {}
                _ = requests.running.withLock { $0.remove(IndexRequests.Build(zone: zone.id, definition: definition)) }
            }
        }
    }

    func buildIndexes(for query: Query, in zones: [Zone], progress: (Int) -> Void) async throws {
        // Only with the narrow indexes can the planner tell whether it wants the whole type in order too.
        for _ in 0..<2 {
            let wishes = try read { tables in
                let (matcher, wishes) = try tables.schema().matcher(for: query)
                var run = QueryRun(matcher, limit: try limits.pageSize(for: nil), after: nil)
                for zone in zones {
                    try run.planOnly(zone.reader(in: tables))
                }
                return IndexWishes(indexes: run.missingIndexes, needs: wishes.needs)
            }
            try await fulfil(wishes, progress: progress)
        }
    }

    private func fulfil(_ wishes: IndexWishes, progress: (Int) -> Void) async throws {
        try await record(wishes.needs)
        for (zone, definition) in wishes.indexes {
            let build = IndexRequests.Build(zone: zone.id, definition: definition)
            let isOurs = indexRequests.running.withLock { $0.insert(build).inserted }
            defer { if isOurs { _ = indexRequests.running.withLock { $0.remove(build) } } }
            while case let floor = try await extendIndex(definition, of: zone), floor > 0 { progress(floor) }
        }
    }

    func dropIndexes(notIn schema: Schema) async throws {
        var last: Int? = 0
        while let zone = last {
            last = try await changeCache(as: .indexing) { try $1.dropIndexes(notIn: schema, after: zone) }
        }
    }

    private func record(_ needs: [IndexNeed]) async throws {
        guard !needs.isEmpty else { return }
        try await write { context in
            var known = Set(try context.tables.schemas.needs())
            return Decision(upkeep: needs.filter { known.insert($0).inserted }.map { .indexNeed($0) }, output: ())
        }
    }

    /// One small transaction, which creates the index if need be.
    /// - Returns: Its floor, which is 0 once it is ready.
    private func extendIndex(_ definition: IndexDefinition, of zone: ZoneAddress) async throws -> Int {
        try await changeCache(as: .indexing) { [indexRequests] context, cache in
            let log = try context.tables.reader(of: zone)
            guard log.state.isCreated else { return 0 }
            try context.requireRoom(for: 0)
            return try cache.extendIndex(
                definition, of: log, by: context.options.indexingStep,
                sparing: { other in
                    indexRequests.running.withLock {
                        $0.contains(IndexRequests.Build(zone: zone.id, definition: other))
                    }
                }, replacing: indexRequests.leastNeeded)
        }
    }
}
