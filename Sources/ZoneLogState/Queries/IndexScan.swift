import ZoneLogStorage

/// Reads the entries of one index that a path selects.
struct IndexScan {
    struct Entry {
        let sequence: Int
        /// In an ordered scan, the first sort key's bytes and then the name. Those bytes may have been cut.
        var order: ByteView = .empty
        var sortKeyLength: Int = 0
        var run: Int = 0
    }

    enum Next {
        case entry, run, stop
    }

    let path: AccessPath
    private let prefix: ByteString
    private let transaction: Transaction
    /// Every entry, once counting has come to their end.
    private var counted: [Entry]?

    init(_ path: AccessPath, of index: Index, in zone: ZoneReader) {
        self.path = path
        prefix = zone.state.keys.entries(of: index)
        transaction = zone.transaction
    }

    /// Whether one record can come more than once.
    var mayRepeat: Bool {
        switch path.search {
        case .ranges(let runs): path.definition.isOverMembers && (runs.count > 1 || !path.isOrdered)
        case .words(let words): words.count > 1
        case .circle: false
        }
    }

    /// - Parameter start: In an ordered scan, the order to begin each run at.
    /// - Returns: How many rows it read.
    @discardableResult
    func forEach(from start: ByteString = [], _ body: (Entry) throws -> Next) throws -> Int {
        if let counted, !path.isOrdered {
            for entry in counted where try body(entry) == .stop { break }
            return 0
        }
        var walk = Walk(cursor: try transaction.cursor(over: .entries), prefix: prefix)
        let prefixLength = prefix.count
        func sequence(in row: Cursor.Row, after length: Int) throws -> Int {
            var reader = ByteReader(try row.key.dropFirst(prefixLength + length))
            return try reader.ordered()
        }

        switch path.search {
        case .ranges(let runs):
            for (run, (fixed, range)) in runs.enumerated() where walk.next != .stop {
                let lower = path.isOrdered ? max(range.lower, (fixed + start).prefix(480)) : range.lower
                try walk.visit(from: lower, to: range.upper) { row in
                    var value = ByteReader(row.value)
                    let (sequence, length) = (try value.varint(), Int(try value.byte()) + Int(try value.byte()))
                    let order = try row.key.dropFirst(prefixLength + fixed.count)
                    return try body(
                        Entry(sequence: sequence, order: order, sortKeyLength: length - fixed.count, run: run))
                }
            }
        case .words(let words):
            for word in words where walk.next != .stop {
                let key = word.withView(IndexDefinition.wordPrefix)
                try walk.visit(from: key, to: key.successor) {
                    try body(Entry(sequence: sequence(in: $0, after: key.count)))
                }
            }
        case .circle(let centre, let metres):
            let (bands, spans) = Grid.cover(centre, metres: metres)
            for span in spans {
                var band = bands.lowerBound
                while band <= bands.upperBound && walk.next != .stop {
                    let lower = Grid.key(band: band, longitude: span.lowerBound)
                    let upper = Grid.key(band: band, longitude: span.upperBound).successor
                    let after = try walk.visit(from: lower, to: upper) { row in
                        var value = ByteReader(row.value)
                        let distance = try centre.distance(toLatitude: value.double(), longitude: value.double())
                        return distance < metres
                            ? try body(Entry(sequence: sequence(in: row, after: lower.count))) : .entry
                    }
                    // Bands without a place are skipped.
                    guard let after, after.key.starts(with: prefix) else { break }
                    band = max(band + 1, Int(try after.key.integer(at: prefixLength, as: UInt16.self).byteSwapped))
                }
            }
        }
        return walk.rowCount
    }

    /// The saves whose lists are too long for the index to tell whether they match.
    func longLists() throws -> [Int] {
        guard path.definition.isOverMembers else { return [] }
        return try transaction.rows(of: .entries, prefix: prefix + IndexDefinition.longListPrefix) { row in
            var value = ByteReader(row.value)
            return try value.varint()
        }
    }

    /// How many entries it has, counting no further than `limit`.
    mutating func count(upTo limit: Int) throws -> Int {
        var entries: [Entry] = []
        entries.reserveCapacity(min(limit, 128))
        try forEach { entry in
            entries.append(entry)
            return entries.count < limit ? .entry : .stop
        }
        if entries.count < limit { counted = entries }
        return entries.count
    }
}

/// One cursor's way through several ranges of an index.
private struct Walk {
    let cursor: Cursor
    let prefix: ByteString
    private(set) var rowCount: Int = 0
    /// What the last row's visit asked for.
    private(set) var next: IndexScan.Next = .entry

    /// - Returns: The row that it stopped at.
    @discardableResult
    mutating func visit(from lower: ByteString, to upper: ByteString, _ body: (Cursor.Row) throws -> IndexScan.Next)
        throws -> Cursor.Row?
    {
        try (prefix + upper).withView { end in
            var found = try cursor.seek(atOrAfter: prefix + lower)
            while let row = found, row.key.precedes(end) {
                rowCount += 1
                next = try body(row)
                guard next == .entry else { break }
                found = try cursor.next()
            }
            return found
        }
    }
}
