import ZoneLogBytes
import ZoneLogModel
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

    init(_ path: AccessPath, of index: Index, in zone: ZoneReader) {
        self.path = path
        prefix = zone.state.keys.entries(of: index)
        transaction = zone.transaction
    }

    /// Whether one record can come more than once.
    var mayRepeat: Bool {
        switch (path.search, path.definition.kind) {
        case (.ranges, .values(let columns)): columns.first?.isOverMembers == true && (runCount > 1 || !path.isOrdered)
        case (.words(let words), _): words.count > 1
        default: false
        }
    }

    var runCount: Int { if case .ranges(let runs) = path.search { runs.count } else { 1 } }

    /// - Parameter start: In an ordered scan, the order to begin each run at.
    /// - Returns: How many rows it read.
    @discardableResult
    func forEach(from start: ByteString = [], _ body: (Entry) throws -> Next) throws -> Int {
        let cursor = try transaction.cursor(over: .entries)
        var (rowCount, next): (Int, Next) = (0, .entry)
        /// - Returns: The row that it stopped at.
        func scan(from lower: ByteString, to upper: ByteString, entry: (Cursor.Row) throws -> Entry?) throws -> Cursor
            .Row?
        {
            try (prefix + upper).withView { end in
                var found = try cursor.seek(atOrAfter: prefix + lower)
                while let row = found, row.key.precedes(end) {
                    rowCount += 1
                    next = try entry(row).map(body) ?? .entry
                    guard next == .entry else { break }
                    found = try cursor.next()
                }
                return found
            }
        }
        func sequence(in row: Cursor.Row, after length: Int) throws -> Int {
            var reader = ByteReader(try row.key.dropFirst(prefix.count + length))
            return try reader.ordered()
        }

        switch path.search {
        case .ranges(let runs):
            for (run, (fixed, range)) in runs.enumerated() where next != .stop {
                _ = try scan(
                    from: path.isOrdered ? max(range.lower, (fixed + start).prefix(480)) : range.lower, to: range.upper
                ) { row in
                    var value = ByteReader(row.value)
                    let (sequence, length) = (try value.varint(), Int(try value.byte()) + Int(try value.byte()))
                    return Entry(
                        sequence: sequence, order: try row.key.dropFirst(prefix.count + fixed.count),
                        sortKeyLength: length - fixed.count, run: run)
                }
            }
        case .words(let words):
            for word in words where next != .stop {
                let key = word.withView(IndexDefinition.wordPrefix)
                _ = try scan(from: key, to: key.successor) { Entry(sequence: try sequence(in: $0, after: key.count)) }
            }
        case .circle(let centre, let metres):
            let (bands, spans) = Grid.cover(centre, metres: metres)
            for span in spans {
                var band = bands.lowerBound
                while band <= bands.upperBound && next != .stop {
                    let lower = Grid.key(band: band, longitude: span.lowerBound)
                    let after = try scan(from: lower, to: Grid.key(band: band, longitude: span.upperBound).successor) {
                        row in
                        var value = ByteReader(row.value)
                        let distance = try centre.distance(toLatitude: value.double(), longitude: value.double())
                        return distance < metres ? Entry(sequence: try sequence(in: row, after: lower.count)) : nil
                    }
                    // Bands without a place are skipped.
                    guard let after, after.key.starts(with: prefix) else { break }
                    band = max(band + 1, Int(try after.key.integer(at: prefix.count, as: UInt16.self).byteSwapped))
                }
            }
        }
        return rowCount
    }

    /// How many entries it has, counting no further than `limit`.
    func count(upTo limit: Int) throws -> Int {
        var count = 0
        try forEach { _ in
            count += 1
            return count < limit ? .entry : .stop
        }
        return count
    }
}
