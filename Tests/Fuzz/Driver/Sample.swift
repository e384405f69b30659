import Foundation
import ZoneLog
import ZoneLogBytes

#if Fuzzing

/// A small store that uses most features. Its IDs and times are always the same, so one's tokens fit another.
final class Sample: Sendable {
    let store: Store
    let directory: URL = FileManager.default.temporaryDirectory.appendingPathComponent("zonelog-fuzz-\(UUID())")

    /// For targets that only read.
    static let shared: Result<Sample, any Error> = Result { try blocking { try await Sample() } }
    static let released: Result<Sample, any Error> = Result { try Sample(copying: Released.store) }

    static let query: Query = Query("Note", sortedBy: [.descending("n"), .ascending("text")])
    static let modifications: [Modification] = [
        .save(record, savePolicy: .changedKeys, applying: [.increment("k")]), .delete("chat", ifChangeTagIs: "x"),
    ]

    var database: Database { store.privateDatabase(for: "ann", device: "phone") }
    var zone: Zone { database.zone(named: "Chats") }

    static var record: Record {
        var record = Record(type: "Note", name: "all", parent: "chat")
        let fields: [String: Value] = [
            "n": 7, "text": "a word é", "x": 0.5, "when": .date(.distantFuture), "blob": .bytes(Data([1])),
            "tags": ["a", "b"],
            "place": .location(Location(latitude: 1, longitude: 2)),
            "owner": .reference(to: "chat", action: .deleteSelf),
        ]
        for (key, value) in fields { record[key] = value }
        return record
    }

    init(empty: Void, log: FuzzedLog? = nil) throws {
        var options = Store.Options(maximumSize: 16 << 20, buildsIndexes: false)
        if let log { options.log = log }
        let count = Locked<UInt64>(0)
        options.clock = { Date(timeIntervalSince1970: 1.7e9) }
        options.randomID = {
            count.withLock { count in
                count += 1 << 32
                return count
            }
        }
        store = try Store(at: directory, options: options)
    }

    /// On its own log, whatever the other had.
    init(copying other: URL) throws {
        try FileManager.default.copyItem(at: other, to: directory)
        store = try Store(at: directory, options: Store.Options(maximumSize: 16 << 20, buildsIndexes: false))
    }

    convenience init(log: FuzzedLog? = nil) async throws {
        try self.init(empty: (), log: log)
        try await database.createZone(named: "Chats")
        var chat = Record(type: "Note", name: "chat")
        chat["file"] = .asset(
            try await zone.upload(
                AsyncStream {
                    $0.yield(Data([1, 2]))
                    $0.finish()
                }))
        try await zone.modify(
            saving: [chat, Self.record] + (0..<3).map { Record(type: "Note", name: "n\($0)") },
            options: ModifyOptions(requestID: "first"))
        let share = try await zone.invite("bo", to: zone.share("chat"), permission: .readWrite)
        try await store.sharedDatabase(for: "bo").acceptShare(link: share.link)
        try await zone.save(chat, savePolicy: .allKeys)
        try await zone.erase("n2")
        try await database.save(.query(id: "q", Query("Note", where: Filter("n > 1"))))
        try await zone.buildIndexes(for: Query("Note", sortedBy: [.descending("n")]))
    }

    /// Whatever the store has accepted must verify and export.
    func requireSound() {
        do {
            let problems = try store.verify().problems
            precondition(problems.isEmpty, "\(problems)")
            try store.export { _ in }
        } catch {
            fatalError("\(error)")
        }
    }

    /// Reads and writes whatever a fuzzed history has left.
    func use() async throws {
        for zone in try store.zones() + store.sharedDatabase(for: "bo").zones() {
            _ = (
                try? zone.changes().records.description, try? zone.history(),
                try? zone.backfill(before: zone.currentToken())
            )
            _ = try? await zone.delete("chat")
        }
        try store.export { _ in }
    }

    deinit {
        try? FileManager.default.removeItem(at: directory)
    }
}

/// libFuzzer calls from a plain thread.
func blocking<Output: Sendable>(_ work: @escaping @Sendable () async throws -> Output) throws -> Output {
    let outcome = Locked<Result<Output, any Error>?>(nil)
    Task {
        let result: Result<Output, any Error>
        do { result = .success(try await work()) } catch { result = .failure(error) }
        outcome.withLock { $0 = result }
        outcome.wakeWaiters()
    }
    return try outcome.wait(until: { $0 != nil }) { $0 ?? .failure(CancellationError()) }.get()
}
#endif
