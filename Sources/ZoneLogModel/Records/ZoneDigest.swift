import ZoneLogBytes

/// A fingerprint of a zone's record names and change tags, in any order.
///
/// A device that has applied every page of changes can compare `ZoneDigest(of: itsRecords)` with the last page's.
public struct ZoneDigest: Hashable, Sendable, CustomStringConvertible {
    /// The wrapping sum of each name's XXH64, seeded with the record's tag.
    package private(set) var sum: UInt64

    package init(sum: UInt64) {
        self.sum = sum
    }

    /// Reads a `description`.
    public init?(description: String) {
        guard let sum = UInt64(description, radix: 16) else { return nil }
        self.sum = sum
    }

    /// Give it each record once, with the tag that the server gave. With none, it is an empty zone's digest.
    public init(of records: some Sequence<Record> = []) {
        sum = 0
        for record in records { insert(record.id, changeTag: record.changeTag ?? "") }
    }

    /// Adds one version. If the record had an earlier one, `remove` that too.
    public mutating func insert(_ id: Record.ID, changeTag: String) {
        sum &+= Self.term(id, changeTag)
    }

    /// Undoes an `insert`, so that a digest can be kept up to date.
    public mutating func remove(_ id: Record.ID, changeTag: String) {
        sum &-= Self.term(id, changeTag)
    }

    package mutating func insert(_ record: RecordHeader) {
        sum &+= XXH64.hash(record.name, seed: record.tag)
    }

    package mutating func remove(_ record: RecordHeader) {
        sum &-= XXH64.hash(record.name, seed: record.tag)
    }

    /// Sixteen hexadecimal digits.
    public var description: String { sum.hexadecimal }

    private static func term(_ id: Record.ID, _ changeTag: String) -> UInt64 {
        id.name.withView { XXH64.hash($0, seed: UInt64(changeTag, radix: StoredRecord.tagRadix) ?? 0) }
    }
}
