import ZoneLogBytes
import ZoneLogModel

/// One run of a query, over one zone after another. It keeps the first matches in the query's order.
struct Search {
    struct Match {
        let key: ByteString
        let zone: ZoneID
        let record: Record
    }

    let matcher: Matcher
    /// Nil if it needs no index.
    let path: AccessPath?
    private(set) var recordsRead: Int = 0
    /// For a live query, the records in each zone whose change could undo a match, and the owners whose deletion could.
    private(set) var reliedOn: [ZoneID: (matches: Set<Record.ID>, owners: Set<Record.ID>)] = [:]
    private(set) var count: Int = 0
    var isLive: Bool = false

    /// One more than a page, to tell whether more is coming. Nil only counts.
    private let capacity: Int?
    private let cursor: QueryCursor?
    private var matches: [Match] = []
    /// Once there are enough, the key that a new match has to come before.
    private(set) var bound: ByteString?

    /// - Parameter limit: Nil to count the matches, and keep none.
    init(_ matcher: Matcher, limit: Int?, after cursor: QueryCursor?) {
        (self.matcher, capacity, self.cursor) = (matcher, limit.map { min($0, .max / 4) + 1 }, cursor)
        path = matcher.names == nil && !matcher.isImpossible ? Self.path(for: matcher) : nil
    }

    /// It goes by the kinds of test, since to compare the paths it would have to keep an index for each.
    private static func path(for matcher: Matcher) -> AccessPath {
        let (narrow, whole) = AccessPath.all(for: matcher)
        func rank(_ path: AccessPath) -> Int? {
            switch path.search {
            case .words: return 0
            case .circle: return nil
            case .ranges(let ranges):
                guard case let prefix = ranges.first?.prefix ?? [], prefix.count > 0 else {
                    return ranges.isEmpty ? 0 : path.isOrdered ? 3 : 4
                }
                return prefix.withView { $0.buffer.first } == Scalar.reference(.empty).family ? 1 : 2
            }
        }
        return narrow.compactMap { path in rank(path).map { ($0, path) } }.min { $0.0 < $1.0 }?.1 ?? whole
    }

    /// Zones have to come in order of `sortName`, which breaks ties.
    /// - Parameter index: The number of the path's, if that is ready.
    mutating func search(_ view: inout ZoneView, index: Int?) throws {
        guard !matcher.isImpossible else { return }
        let edited = try view.transaction.editedRecords(ofType: matcher.type, in: view.zone)
        for id in matcher.names ?? Array(edited) {
            let (record, birth) = try view.edited(id)
            if let stored = record?.stored { try offer(stored.bytes.view, born: birth, in: &view) }
            withExtendedLifetime(record) {}
        }
        if let path, let index {
            try follow(path, through: index, in: &view, skipping: edited)
        } else if path != nil {
            try view.transaction.forEachServerRecord(in: view.zone) { bytes, _ in
                try offer(bytes, skipping: edited, in: &view)
            }
        }
        if isLive { reliedOn[view.zone.id, default: ([], [])].owners = view.consulted }
    }

    /// In order, with one more than the limit if there is more.
    mutating func finish() -> [Match] {
        trim()
        return matches
    }

    private mutating func follow(
        _ path: AccessPath, through index: Int, in view: inout ZoneView, skipping edited: Set<Record.ID>
    ) throws {
        var ranges: [(prefix: ByteString?, range: AccessPath.KeyRange)] = []
        func add(everythingUnder prefix: ByteString) {
            ranges.append((nil, AccessPath.KeyRange(lower: prefix, upper: prefix + [0xFF, 0xFF])))
        }
        switch path.search {
        case .ranges(let runs): ranges = runs.map { (path.isOrdered ? $0.prefix : nil, $0.range) }
        case .words(let terms): for term in terms { add(everythingUnder: term.withView(IndexDefinition.wordPrefix)) }
        case .circle: break
        }
        if path.definition.isOverMembers { add(everythingUnder: IndexDefinition.longListPrefix) }
        let isSettled = path.settles.count == matcher.tests.count && !path.definition.isOverMembers
        var seen: Set<Int> = []
        for (prefix, range) in ranges {
            let lower = max(
                range.lower, prefix.flatMap { prefix in cursor.map { prefix + indexPart(of: $0.orderKey) } } ?? [])
            try view.transaction.sql.scan(
                """
                SELECT key, records.number, records.record FROM entries CROSS JOIN records ON records.number = entries.record
                WHERE entries.zone = ? AND entries.number = ? AND key >= ? AND key < ? ORDER BY key
                """, view.zone.number, index, lower, range.upper
            ) { row in
                if let prefix, let end = bound.map(indexPart(of:)),
                    case let rest = try row.bytes(0).dropFirst(prefix.count),
                    end.withView({ $0.precedes(rest) && !rest.starts(with: $0) })
                {
                    return false
                }
                if ranges.count == 1 || seen.insert(row.number(1)).inserted {
                    try offer(row.bytes(2), skipping: edited, isSettled: isSettled, in: &view)
                }
                return true
            }
        }
    }

    /// As much of a place in the query's order as an index's key has.
    private func indexPart(of orderKey: ByteString) -> ByteString {
        guard let first = matcher.sortKeys.first else { return orderKey }
        let length = orderKey.withView {
            Scalar.lengthOfKey(atStartOf: $0, isInverted: first.isDescending && $0.buffer.first != 0xFF)
        }
        return matcher.sortKeys.count == 1 && length < IndexDefinition.maximumKeyLength
            ? orderKey : orderKey.prefix(min(length, IndexDefinition.maximumKeyLength))
    }

    /// - Parameter isSettled: Whether it is known to pass every test.
    private mutating func offer(
        _ bytes: ByteView, born birth: Int = 0, skipping edited: Set<Record.ID> = [], isSettled: Bool = false,
        in view: inout ZoneView
    ) throws {
        let (record, zone) = (try RecordHeader(bytes), view.zone.id)
        recordsRead += 1
        guard try isSettled || matcher.matches(record), edited.isEmpty || !edited.contains(record.id) else { return }
        let key = try capacity == nil ? [] : matcher.orderKey(of: record)
        if let cursor, key < cursor.orderKey || (key == cursor.orderKey && !cursor.zoneName.bytesPrecede(zone.sortName))
        {
            return
        }
        if let bound, key >= bound { return }
        // A live query has to know of the owners even while none is deleted.
        if view.mayCascade || isLive, try view.isDoomed(record, since: birth) { return }
        if isLive { reliedOn[zone, default: ([], [])].matches.insert(record.id) }
        count += 1
        guard let capacity else { return }
        matches.append(Match(key: key, zone: zone, record: Record(copying: bytes)))
        if matches.count >= (bound == nil ? capacity : 2 * capacity) { trim() }
    }

    private mutating func trim() {
        guard let capacity else { return }
        // The sort is stable.
        if !zip(matches, matches.dropFirst()).allSatisfy({ $0.key <= $1.key }) { matches.sort { $0.key < $1.key } }
        guard matches.count >= capacity else { return }
        for match in matches[capacity...] where isLive { reliedOn[match.zone]?.matches.remove(match.record.id) }
        matches.removeLast(matches.count - capacity)
        bound = matches.last?.key
    }
}
