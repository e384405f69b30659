import Foundation
import Testing

/// The samples guard only what they hold. The numbers here are those of `docs/storage-format.md`, for format 1 unless a test says 2.
@Suite(.enabled(if: Samples.suitThisMachine))
struct SampleCoverageTests {
    let samples: Samples
    let store: RawTables
    let replica: RawTables

    init() throws {
        samples = try Samples()
        store = try RawTables(in: samples.url.appendingPathComponent("store"))
        replica = try RawTables(in: samples.url.appendingPathComponent("replica"))
    }

    @Test func noTableIsEmpty() {
        #expect(store.rows.count == 18 && replica.rows.count == 10)
        #expect(store.rows.filter(\.value.isEmpty).map(\.key) == [])
        // A replica buffers no table.
        #expect(replica.rows.filter(\.value.isEmpty).map(\.key) == ["buffer"])
    }

    @Test func theJournalHasEveryKindOfEntry() {
        #expect(Set(store["journal"].map { $0.value[8] }) == Set(0...7))
        #expect(store["journal"].contains { $0.value[8...9] == [0, 0] }, "a forgotten commit")
        #expect(store["horizons"].contains { $0.value.starts(with: [0xFF, 0xFF, 0xFF]) }, "a log that is gone")
    }

    @Test func theLogHasEveryKindOfEventAndBlock() {
        let events = store["log"].flatMap { Self.events(inBlock: $0.value) }
        #expect(Set(events.compactMap { $0.dropFirst(8).first }) == Set(1...4))
        #expect(events.contains { $0.isEmpty }, "a dropped event")
        #expect(store["log"].contains { $0.value.count <= store.pageSize / 4 }, "a loose block")
        #expect(store["log"].contains { $0.value.count > 2 * store.pageSize }, "a packed block")
    }

    @Test func derivedTablesHaveEveryKindOfRow() {
        for (table, last): (String, UInt8) in [
            ("feed", 3), ("schema", 1), ("shares", 3), ("assets", 1), ("subscriptions", 1), ("catalog", 1),
        ] {
            #expect(Set(store[table].map { $0.key[0] }) == Set(0...last), "\(table)")
        }
        let anns = store["zones"].filter { $0.key.starts(with: [3] + "ann".utf8) }
        #expect(Set(anns.filter { $0.key[4] < 0xFE }.map { $0.value[0] }) == Set(0...2))
        #expect(anns.contains { $0.key[4] == 0xFE }, "an earlier zone")
        #expect(Set(anns.filter { $0.key[4] == 0xFF }.map { $0.value[0] }) == Set(0...2))
        let linkKinds = store["links"].map { ~$0.key[1 + Int($0.key[0]) + 8] & 7 }
        #expect(Set(linkKinds).isSuperset(of: [1, 2, 4]))
    }

    @Test func theBufferHasUnmergedEditsOfEachTable() {
        var (tables, actions): (Set<UInt8>, Set<UInt8>) = ([], [])
        for row in store["buffer"] {
            // Every length in the samples fits in one byte.
            var rest = row.value.dropLast(4)
            while let table = rest.popFirst(), let keyLength = rest.popFirst() {
                rest.removeFirst(Int(keyLength))
                let action = rest.removeFirst()
                if action == 1 { rest = rest.dropFirst(1 + Int(rest[rest.startIndex])) }
                tables.insert(table)
                actions.insert(action)
            }
        }
        #expect(tables == [3, 5, 6] && actions == [0, 1])
    }

    @Test func theReplicaHasEveryStandingAndEveryKindOfEdit() {
        #expect(Set(replica["zones"].map { $0.value[0] }) == Set(0...4))
        #expect(Set(replica["outbox"].map { $0.value[0] }) == Set(0...2))
        #expect(Set(replica["outbox"].map { $0.value[1] }) == Set(0...2))
    }

    @Test func format2HasEveryTableAndEveryKindOfEntryRowAndLine() throws {
        let second = try Samples(format: 2)
        let store = try RawTables(in: second.url.appendingPathComponent("store"))
        #expect(store.rows.count == 24 && store.rows.filter(\.value.isEmpty).map(\.key) == [])
        #expect(store["buffer"].first.map { $0.value.count > 4 } == true, "a merge under way, before the checksum")
        // The kind follows the commit's ID and the last byte of its group's number.
        let entries = store["journal"].compactMap { $0.value.dropFirst(8).drop { $0 >= 128 }.dropFirst().first }
        #expect(Set(entries) == [0, 1, 4, 5, 6, 7, 8, 10, 11])
        for (table, last): (String, UInt8) in [
            ("feed", 3), ("schema", 2), ("shares", 4), ("views", 3), ("assets", 1), ("subscriptions", 1),
            ("mentions", 1), ("credentials", 2), ("applied", 3),
        ] {
            #expect(Set(store[table].map { $0.key[0] }) == Set(0...last), "\(table)")
        }
        #expect(
            try Self.kindsOfLine(in: second)
                == Self.kindsOfLine(in: samples).union(["rules", "shareGained", "shareLost"]))
    }

    @Test func theExportHasEveryKindOfLine() throws {
        #expect(
            try Self.kindsOfLine(in: samples) == [
                "zonelog-export", "zoneCreated", "zoneDeleted", "zonePurged", "commit", "erasure", "schema", "share",
                "shareEnded", "subscription", "forgotten", "asset", "save", "mirroredSave", "erasedSave", "deletion",
                "end",
            ])
    }

    private static func kindsOfLine(in samples: Samples) throws -> Set<String> {
        Set(
            try samples.text("export.jsonl").split(separator: "\n").compactMap {
                JSON(try JSONSerialization.jsonObject(with: Data($0.utf8)))["kind"].string
            })
    }

    private static func events(inBlock block: [UInt8]) -> [ArraySlice<UInt8>] {
        func number(_ index: Int) -> Int { block[4 * index..<4 * index + 4].reversed().reduce(0) { $0 << 8 | Int($1) } }
        let start = 4 * (1 + number(0))
        let ends = (1...number(0)).map { start + number($0) }
        return zip([start] + ends, ends).map { block[$0..<$1] }
    }
}
