import ZoneLogBytes
import ZoneLogModel

/// A page's events, in memory of their own.
@usableFromInline struct CopiedEvents: Sendable {
    @usableFromInline struct Entry: Sendable {
        @usableFromInline let sequence: Int
        @usableFromInline let offset: Int
        @usableFromInline let length: Int
        @usableFromInline let isDeletion: Bool
        @usableFromInline let isErased: Bool
    }

    @usableFromInline let bytes: ByteSlice
    @usableFromInline let entries: [Entry]

    @inlinable @inline(__always) func record(_ entry: Entry) -> StoredRecord {
        StoredRecord(bytes.clampedSlice(from: entry.offset, count: entry.length))
    }

    @inlinable @inline(__always) func change(_ entry: Entry) -> RecordChange {
        entry.isDeletion ? .deleted(Deletion(record(entry))) : .saved(Record(record(entry)))
    }

    var records: [Record] { entries.map { Record(record($0)) } }
}
