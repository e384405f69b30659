import ZoneLogBytes
import ZoneLogModel

/// How a page of a query was found.
public struct QueryPlan: Sendable, CustomStringConvertible {
    enum Source {
        case nothing, names, scan
        case index(IndexDefinition, isOrdered: Bool)
    }

    var source: Source = .nothing
    /// The query's type, or else its fields, that the schema does not have. They may be misspelt.
    public let unknownNames: [String]
    /// The rows of indexes that were read, to choose among them and to search one.
    package internal(set) var indexRowsRead: Int = 0
    /// Matches or not. Searching a zone through a share, or under grants that hide records, resets both counts to 0.
    package internal(set) var recordsRead: Int = 0

    /// Whether it read every record of a zone, for lack of an index.
    public var isScan: Bool { if case .scan = source { true } else { false } }

    /// The choice, for people.
    public var description: String {
        switch source {
        case .nothing: "nothing can match"
        case .names: "a lookup by name"
        case .scan: "a scan of the zone"
        case .index(let definition, let isOrdered): "the index \(definition), \(isOrdered ? "in order" : "then a sort")"
        }
    }
}

/// One page of a query, within one transaction.
struct QueryRun {
    let matcher: Matcher
    var matches: Matches
    private(set) var plan: QueryPlan
    /// Set while searching a zone of which the user may see only part.
    private var viewer: ZoneReader?
    /// The indexes that would have helped.
    private(set) var wishes: IndexWishes = IndexWishes()

    /// Each slows its zone's writes, so past this many, queries make do.
    private static var maximumIndexes: Int { 64 }

    init(_ matcher: Matcher, limit: Int, after start: ByteString?) {
        plan = QueryPlan(unknownNames: matcher.unknownNames)
        self.matcher = matcher
        matches = Matches(limit: limit, after: start)
    }

    /// Searches a zone as it is now.
    mutating func search(_ zone: ZoneReader, usingIndexes: Bool = true) throws {
        guard !matcher.isImpossible else { return }
        let indexed = usingIndexes ? try indexedZone(for: zone) : nil
        viewer = zone.source == nil && zone.readFilter == nil ? nil : zone
        // How much was read would tell of records that this user cannot see.
        defer { if viewer != nil { (plan.indexRowsRead, plan.recordsRead) = (0, 0) } }
        if let names = matcher.names {
            plan.source = .names
            for name in names { if let event = try zone.liveEvent(for: name) { try consider(event) } }
        } else if let indexed, let scan = try choose(in: indexed) {
            plan.source = .index(scan.path.definition, isOrdered: scan.path.isOrdered)
            try read(scan, in: indexed)
        } else {
            plan.source = .scan
            var live = try FeedCursor(.live, of: zone, from: 0)
            while let sequence = live.position {
                try consider(zone.event(at: sequence))
                try live.advance()
            }
        }
    }

    /// Only gathers the wishes.
    mutating func planOnly(_ zone: ZoneReader) throws {
        if !matcher.isImpossible && matcher.names == nil { _ = try indexedZone(for: zone).map { try choose(in: $0) } }
    }

    /// Searches a zone as it was, which no index knows.
    mutating func search(_ zone: ZoneReader, among saves: EventSet) throws {
        plan.source = .scan
        var next = saves.first(after: 0)
        while let sequence = next {
            try consider(zone.event(at: sequence))
            next = saves.first(after: sequence)
        }
    }

    /// A participant searches the owner's indexes, unless those would order or match a root by its hidden parent.
    private func indexedZone(for zone: ZoneReader) throws -> ZoneReader? {
        guard let source = zone.source else { return zone }
        let readsParent =
            matcher.tests.contains { $0.key == .parent } || matcher.sortKeys.contains { $0.key == .parent }
        let user = zone.address.id.owner ?? ""
        guard readsParent else { return source }
        let roots = try zone.transaction.shares(acceptedBy: user, in: source.state).compactMap(\.root)
        return try roots.contains { try source.liveEvent(for: $0)?.header().parentID != nil } ? nil : source
    }

    /// A record that an index led to, as the user may have it.
    private func shown(_ event: StoredEvent) throws -> StoredEvent? {
        guard let viewer else { return event }
        if let filter = viewer.readFilter { return try filter.allow(.read, event.header()) ? event : nil }
        return try viewer.liveEvent(for: event.header().id)
    }

    private mutating func consider(_ event: StoredEvent) throws {
        plan.recordsRead += 1
        if plan.recordsRead % 4_096 == 0 { try Task.checkCancellation() }
        let record = try event.header()
        guard viewer?.readFilter?.allow(.read, record) != false, try matcher.matches(record) else { return }
        _ = try matcher.orderKey(of: record).withView { matches.offer(event, orderKey: $0) }
    }

    /// Counts the rows that each ready index would yield, no further than it takes to find the smallest.
    private mutating func choose(in zone: ZoneReader) throws -> IndexScan? {
        let indexes = try zone.transaction.indexes(of: zone.state.keys)
        func scan(_ path: AccessPath) -> IndexScan? {
            let index = indexes.first { $0.definition == path.definition && $0.isReady }
            let isBegun = indexes.contains { $0.definition == path.definition }
            let isWorthwhile =
                zone.state.recordCount > 0 && (isBegun || indexes.count < Self.maximumIndexes)
                && !path.definition.names.contains(where: matcher.unknownNames.contains)
            if index == nil && isWorthwhile { wishes.indexes.append((zone.address, path.definition)) }
            return index.map { IndexScan(path, of: $0, in: zone) }
        }
        let (narrow, whole) = AccessPath.all(for: matcher)
        guard !narrow.isEmpty else { return scan(whole) }
        let ready = narrow.prefix(8).compactMap(scan)
        let ordered = ready.filter(\.path.isOrdered).max { $0.path.settles.count < $1.path.settles.count }
        if let ordered, ready.count == 1 || ordered.path.settles.count == matcher.tests.count { return ordered }

        // With more candidates than this, matches are so common that going through in order finds a page sooner.
        let most = max(64, Int((Double(matches.capacity) * Double(zone.state.recordCount)).squareRoot()))
        var limit = ready.count == 1 ? most : 32
        while !ready.isEmpty {
            let counts = try ready.map { try $0.count(upTo: limit) }
            plan.indexRowsRead += counts.reduce(0, +)
            if let fewest = counts.min(), fewest < limit { return ready[counts.firstIndex(of: fewest) ?? 0] }
            if limit >= most { return ordered ?? (whole.isOrdered ? scan(whole) : nil) ?? ready[0] }
            limit = min(most, limit * 8)
        }
        return nil
    }

    private mutating func read(_ scan: IndexScan, in zone: ZoneReader) throws {
        let residual = matcher.tests.enumerated().filter { !scan.path.settles.contains($0.offset) }.map(\.element)
        let (isOrdered, mayRepeat, hasOneKey) = (scan.path.isOrdered, scan.mayRepeat, matcher.sortKeys.count <= 1)
        var seen: Set<Int> = []
        var (found, lastGroup, run): (Int, ByteView, Int) = (0, .empty, 0)
        /// Entries whose records are fetched together, with the order key of each that gives its own.
        var waiting: [(sequence: Int, orderKey: ByteView?)] = []
        waiting.reserveCapacity(32)
        func readWaiting() throws {
            try Task.checkCancellation()
            for (entry, frame) in zip(waiting, try zone.frames(at: waiting.map { $0.sequence })) {
                let stored = try StoredEvent(
                    verifying: frame, sequence: entry.sequence, incarnation: zone.state.incarnation)
                guard let event = try shown(stored) else { continue }
                guard try residual.isEmpty || residual.allSatisfy({ try $0.passes(event.header()) }) else { continue }
                let isAfterStart =
                    try entry.orderKey.map { matches.offer(event, orderKey: $0) }
                    ?? matcher.orderKey(of: event.header()).withView { matches.offer(event, orderKey: $0) }
                if isAfterStart { found += 1 }
            }
            plan.recordsRead += waiting.count
            waiting.removeAll(keepingCapacity: true)
        }

        let rowCount = try scan.forEach(from: resumption) { entry in
            let mayBeEnough = isOrdered && (found + waiting.count >= matches.capacity || entry.run != run)
            if !waiting.isEmpty && (mayBeEnough || waiting.count == 32) { try readWaiting() }
            // An entry's own bytes give its place, unless they were cut or other keys follow. Then the whole group of
            // entries with the same first key has to be read before stopping.
            let isPlaced = isOrdered && hasOneKey && entry.sortKeyLength < IndexDefinition.maximumKeyLength
            if isOrdered {
                if entry.run != run { (found, run) = (0, entry.run) }
                let group = try isPlaced ? entry.order : entry.order.slice(from: 0, count: entry.sortKeyLength)
                if matches.bound?.precedes(group) == true || (found >= matches.capacity && lastGroup.precedes(group)) {
                    return .run
                }
                lastGroup = group
            }
            if !mayRepeat || seen.insert(entry.sequence).inserted {
                waiting.append((entry.sequence, isPlaced ? entry.order : nil))
            }
            return .entry
        }
        try readWaiting()
        plan.indexRowsRead += rowCount
    }

    /// Where an ordered scan can take up after the cursor without missing anything.
    private var resumption: ByteString {
        guard let start = matches.start, let first = matcher.sortKeys.first else { return matches.start ?? [] }
        let length = start.withView { Scalar.lengthOfKey(atStartOf: $0, isInverted: first.isDescending) }
        let isPlaced = matcher.sortKeys.count == 1 && length < IndexDefinition.maximumKeyLength
        return isPlaced ? start : start.prefix(min(length, IndexDefinition.maximumKeyLength))
    }
}
