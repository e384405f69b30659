#if Benchmarks
import Foundation
import ZoneLog

/// A chat-like history, the same on every run: messages are created under chats, updated at random, and now and then
/// deleted. It is made a slice at a time, outside any timing.
struct Workload {
    struct Event: Sendable {
        let zone: Int
        /// Events with the same number are about the same record, and have to be written in order.
        let recordNumber: Int
        let modification: Modification
        /// For the baselines: the record as ZoneLog stores it, and what they need to index it.
        let stored: StoredRecord
        let name: String
        let parent: String?
        let isDeletion: Bool
        let requestID: String
    }

    /// The field that readers read.
    static var readKey: String { "sentAt" }
    static var batchSize: Int { 400 }
    static var maximumRecordBytes: Int { 400 }

    private let zoneCount: Int
    private let chatCount: Int
    private var eventsLeft: Int
    private var creationsLeft: Int
    private var deletionsLeft: Int
    private var recordCount: Int = 0
    private var eventCount: Int = 0
    private var live: [Int] = []
    private var random: SplitMix = SplitMix(state: 1)

    private static let words: [String] = """
        the quick sync engine plays back every chat message while a new device waits for its token and nobody likes \
        to wait so we keep one log for each zone then scan it with care before lunch tomorrow morning
        """.split(separator: " ").map(String.init)

    /// - Parameter records: One in twenty of these ends up deleted.
    init(events: Int, records: Int, zones: Int = 1) {
        zoneCount = zones
        chatCount = max(zones, records / 250)
        eventsLeft = events
        creationsLeft = records
        deletionsLeft = records / 20
    }

    static func zoneName(_ zone: Int) -> String { "zone-\(zone)" }

    /// The chats, which have to be written before anything else.
    mutating func chats() -> [Event] {
        eventsLeft -= chatCount
        creationsLeft -= chatCount
        recordCount = chatCount
        return (0..<chatCount).map { event(for: $0) }
    }

    /// The next batches, until about `count` events or the end. No batch has a record twice.
    mutating func nextBatches(count: Int) -> [[Event]] {
        var batches: [[Event]] = []
        let end = max(0, eventsLeft - count)
        while eventsLeft > end {
            let batch = nextBatch(size: min(Self.batchSize, eventsLeft))
            eventsLeft -= batch.count
            batches.append(batch)
        }
        return batches
    }

    /// Batches that follow the planned ones, in the same mix.
    mutating func extraBatches(count: Int) -> [[Event]] {
        (eventsLeft, creationsLeft, deletionsLeft) = (count, count / 4, count / 80)
        return nextBatches(count: count)
    }

    mutating func extraEvents(count: Int) -> [Event] {
        extraBatches(count: count).flatMap(\.self)
    }

    private mutating func nextBatch(size: Int) -> [Event] {
        var batch: [Event] = []
        var touched: [Int] = []
        while batch.count < size {
            let draw = random.number(below: eventsLeft - batch.count)
            if draw < creationsLeft || (live.isEmpty && creationsLeft > 0) {
                batch.append(event(for: recordCount))
                touched.append(recordCount)
                (recordCount, creationsLeft) = (recordCount + 1, creationsLeft - 1)
            } else if live.isEmpty {
                // A workload with more chats than records has nothing else to update.
                if batch.isEmpty { batch.append(event(for: random.number(below: chatCount))) }
                break
            } else {
                live.swapAt(random.number(below: live.count), live.count - 1)
                let (number, isDeletion) = (live.removeLast(), draw < max(0, creationsLeft) + deletionsLeft)
                batch.append(event(for: number, isDeletion: isDeletion))
                if isDeletion { deletionsLeft -= 1 } else { touched.append(number) }
            }
        }
        live += touched
        return batch
    }

    private mutating func event(for number: Int, isDeletion: Bool = false) -> Event {
        eventCount += 1
        let isChat = number < chatCount
        var spread = SplitMix(state: ~UInt64(number))
        let chat = isChat ? number : spread.number(below: chatCount)
        var record = Record(type: isChat ? "Chat" : "Message", name: Self.name(of: number))
        if !isChat { record.parent = Record.ID(Self.name(of: chat)) }
        if !isDeletion {
            record["author"] = .string("user-\(spread.number(below: 50))")
            record[Self.readKey] = .int64(1_700_000_000_000 + Int64(eventCount))
            record["text"] = .string(Self.text(length: 30 + random.number(below: 140), using: &random))
            if let parent = record.parent { record["chat"] = .reference(to: parent, action: .deleteSelf) }
        }

        let modified = Stamp(at: Instant(microseconds: 1_700_000_000_000_000), user: "ann", device: nil)
        let age: Int64 = live.isEmpty || number == recordCount || isDeletion ? 0 : 10_000_000
        let stored = StoredRecord(
            id: record.id, type: record.type, parent: record.parent, tag: random.next(),
            created: Stamp(at: Instant(microseconds: modified.instant.microseconds - age), user: "ann", device: nil),
            modified: modified,
            fields: EncodedFields.encode(sorted: record.edits.fields.sorted { $0.key < $1.key }))
        return Event(
            zone: chat % zoneCount, recordNumber: number,
            modification: isDeletion ? .delete(record.id) : .save(record, savePolicy: .changedKeys), stored: stored,
            name: record.id.name, parent: record.parent?.name, isDeletion: isDeletion,
            requestID: Self.name(of: -eventCount))
    }

    static func text(length: Int, using random: inout SplitMix) -> String {
        var text = Self.words[random.number(below: Self.words.count)]
        while text.utf8.count < length { text += " " + Self.words[random.number(below: Self.words.count)] }
        return text
    }

    static func name(of number: Int) -> String {
        var random = SplitMix(state: UInt64(truncatingIfNeeded: number) << 20)
        return UUID(uuid: unsafeBitCast((random.next(), random.next()), to: uuid_t.self)).uuidString
    }
}

extension [Workload.Event] {
    /// Deals the events out evenly. Each record's go to one caller, which keeps them in order.
    func shares(for callers: Int) -> [[Workload.Event]] {
        var shares = [[Workload.Event]](repeating: [], count: callers)
        for events in Dictionary(grouping: self, by: \.recordNumber).sorted(by: { $0.key < $1.key }).map(\.value) {
            shares[shares.indices.min { shares[$0].count < shares[$1].count } ?? 0] += events
        }
        return shares
    }
}

struct SplitMix {
    var state: UInt64

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        let mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
        let again = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
        return again ^ (again >> 31)
    }

    mutating func number(below bound: Int) -> Int {
        Int(next() % UInt64(bound))
    }
}
#endif
