import ZoneLogBytes
import ZoneLogModel

/// A query's answer at once, and again after each change to it, until the task is cancelled or the replica closes.
///
/// A slow reader gets only the latest. A write that cannot touch the answer does not run the query again.
public struct LiveQuery<Element: Sendable>: AsyncSequence, Sendable {
    fileprivate let scope: QueryScope
    fileprivate let query: Query
    fileprivate let limit: Int?
    /// Makes the answer, and whatever tells it from another.
    fileprivate let answer: @Sendable (QueryResults<Record>, _ count: Int) throws -> (Element, Signature)

    fileprivate struct Signature: Equatable {
        var count: Int
        var zones: [ZoneID] = []
        var hasMore: Bool = false
        var contents: [[String: Value]] = []
        var records: [Record] = []
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let live: LiveQuery
        fileprivate let observer: Observer
        fileprivate var last: Signature?
        /// How often it has run the query.
        package fileprivate(set) var runCount: Int = 0

        public mutating func next() async throws -> Element? {
            while await observer.next() != nil {
                if let element = try changedAnswer() { return element }
            }
            return nil
        }

        /// `next` that returns nil where it would wait.
        package mutating func nextIfChanged() throws -> Element? {
            observer.take() == nil ? nil : try changedAnswer()
        }

        private mutating func changedAnswer() throws -> Element? {
            let (results, search): (QueryResults<Record>, Search)
            do {
                (results, search) = try live.scope.run(live.query, limit: live.limit, isLive: true)
            } catch ZoneLogError.Code.storeClosed { return nil }
            runCount += 1
            observer.ignoreWrites(unless: live.test(after: search))
            let (element, signature) = try live.answer(results, search.count)
            return exchange(&last, with: signature) == signature ? nil : element
        }
    }

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(live: self, observer: scope.replica.store.observers.add(isLiveQuery: true))
    }

    /// Whether a write could change what that search found.
    private func test(after search: Search) -> @Sendable (Effects) -> Bool {
        let (matcher, bound, reliedOn, only) = (search.matcher, search.bound, search.reliedOn, scope.zone)
        let dependsOnFields = !query.unresolvedNames.isEmpty
        @Sendable func mayEnter(_ record: Record?) -> Bool {
            guard let stored = record?.stored else { return false }
            defer { withExtendedLifetime(stored) {} }
            return
                (try? matcher.matches(stored.header)
                && bound.map { try matcher.orderKey(of: stored.header) <= $0 } != false) ?? true
        }
        return { effects in
            if dependsOnFields && effects.hasLearntField { return true }
            if effects.zonesWithNewDates.contains(where: { only ?? $0 == $0 }) { return true }
            if effects.removedZones.contains(where: { reliedOn[$0] != nil }) { return true }
            return effects.zones.contains { id, zone in
                let (matches, owners) = reliedOn[id] ?? ([], [])
                return only ?? id == id
                    && zone.records.contains {
                        matches.contains($0.id) || (zone.mayCascade && owners.contains($0.id)) || mayEnter($0.record)
                    }
            }
        }
    }
}

extension RecordSource {
    /// `page(matching:limit:)`, live.
    public func observe(_ query: Query, limit: Int? = nil) -> LiveQuery<QueryResults<Record>> {
        LiveQuery(scope: queryScope, query: query, limit: limit ?? .max) { results, _ in
            (
                results,
                .init(
                    count: results.count, zones: results.zoneIDs, hasMore: results.cursor != nil,
                    records: Array(results))
            )
        }
    }

    /// `models`, live. A change to a field that the model lacks is no change to the answer.
    public func observe<Model: RecordModel>(
        _ type: Model.Type, where filter: Filter = .everything, sortedBy sortKeys: [SortKey] = [], limit: Int? = nil
    ) -> LiveQuery<QueryResults<Model>> {
        LiveQuery(
            scope: queryScope, query: Query(Model.recordType, where: filter, sortedBy: sortKeys), limit: limit ?? .max
        ) { records, _ in
            let models = records.decoded(as: type)
            let contents = try models.map { try $0.values() } + models.failures.map { ["failure": .string($0.message)] }
            return (
                models,
                .init(count: models.count, zones: models.zoneIDs, hasMore: models.cursor != nil, contents: contents)
            )
        }
    }

    /// The last to be created, with the newest first.
    public func observe<Model: RecordModel>(_ type: Model.Type, where filter: Filter = .everything, newest limit: Int)
        -> LiveQuery<QueryResults<Model>>
    {
        observe(type, where: filter, sortedBy: [.descending(.creationDate)], limit: limit)
    }

    /// `count(matching:)`, live.
    public func observeCount(matching query: Query) -> LiveQuery<Int> {
        LiveQuery(scope: queryScope, query: query, limit: nil) { _, count in (count, .init(count: count)) }
    }
}
