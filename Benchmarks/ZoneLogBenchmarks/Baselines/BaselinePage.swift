#if Benchmarks
import ZoneLog
import ZoneLogBytes

/// A baseline's page, copied out into one allocation and read through the same `Record` as ZoneLog's.
struct BaselinePage: ~Copyable {
    static var size: Int { 200 }

    private var bytes: ByteSlice.Builder = ByteSlice.Builder(capacity: size * Workload.maximumRecordBytes)
    private var entries: [(offset: Int, length: Int, isDeletion: Bool)] = []

    init() {
        entries.reserveCapacity(Self.size)
    }

    var isFull: Bool { entries.count == Self.size }

    @inline(__always) mutating func add(_ record: ByteView, isDeletion: Bool) throws {
        entries.append((bytes.count, record.count, isDeletion))
        try bytes.append(record)
    }

    consuming func read(into tally: inout Tally) {
        let entries = entries
        let page = bytes.finish()
        for entry in entries {
            let stored = StoredRecord(page.clampedSlice(from: entry.offset, count: entry.length))
            tally.add(entry.isDeletion ? .deleted(Deletion(stored)) : .saved(Record(stored)))
        }
    }
}
#endif
