import Foundation
import Testing
import ZoneLogReplica

/// Merging, ordering, joining and rejecting the device's edits.
extension ReplicaTests {
    @Test(arguments: Rig.Way.allCases)
    func conflictsMergeByFieldOrAsTheAppSays(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.save(note("a", ["title": "old", "body": "old", "gone": "old", "count": 10]))
        let adding = Replica.Options { conflict in
            var record = conflict.merged
            let counts = [conflict.server, conflict.local, conflict.base].map { $0?["count"]?.int64 ?? 0 }
            record["count"] = .int64(counts[0] + counts[1] - counts[2])
            return record
        }
        let devices = try [rig.device("one"), rig.device("two"), rig.device("three", options: adding)].map(\.replica)
        for device in devices { try await device.sync() }
        try await devices[1].chats.set("a", ["title": "two", "gone": nil])
        try await devices[0].chats.set("a", ["title": "one", "body": "one", "count": 11])
        try await devices[2].chats.set("a", ["count": 12])
        try await devices[2].chats.set("a", ["count": 15])
        for device in devices + devices { try await device.sync() }
        for device in devices {
            #expect(try device.chats.recordIfPresent(for: "a")?.fields == ["title": "two", "body": "one", "count": 16])
        }
    }

    @Test(arguments: Rig.Way.allCases)
    func anEditThatCannotApplyIsHandedBackAndBlocksNoOther(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: [note("gone", ["n": 0]), note("kept")])
        let phone = try rig.device("phone").replica
        try await phone.sync()
        try await phone.chats.set("gone", ["text": "mine"])
        try await phone.chats.modify(
            saving: [
                note("orphan", parent: "gone"), note("huge", ["blob": .bytes(Data(count: 2 << 20))]),
                note("retyped", ["n": "one"]), note("fine"),
            ])
        try await rig.store.chats.delete("gone")
        try await phone.sync()
        let rejected = try phone.rejectedEdits()
        #expect(rejected.map(\.error.code) == [.unknownItem, .referenceViolation, .limitExceeded, .invalidArguments])
        #expect(try phone.chats.names() == ["fine", "kept"] && phone.status().rejectedEditCount == 4)

        var again = try #require(rejected[0].record)
        await expectError(.unknownItem) { try await phone.chats.save(again) }
        again.changeTag = nil
        try await phone.chats.save(again)
        for edit in rejected { try await phone.dismiss(edit) }
        try await phone.sync()
        #expect(
            try rig.store.chats.record(for: "gone").fields == ["n": 0, "text": "mine"] && phone.rejectedEdits().isEmpty)
    }

    @Test(arguments: Rig.Way.allCases)
    func parentsGoAheadOfChildrenAcrossBatchesAndComeDownAfterThem(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let phone = try rig.device("phone").replica
        try await phone.sync()
        try await phone.chats.modify(saving: notes(250, parent: "chat"))
        try await phone.chats.modify(saving: [
            note("chat"), note("owner"), note("owned", owned(by: "owner")), note("deep", owned(by: "owned")),
        ])
        try await phone.sync()
        #expect(try rig.store.chats.recordCount() == 254)
        try await phone.chats.modify(deleting: ["chat", "owner"] + notes(250).map(\.id))
        #expect(try phone.chats.names().isEmpty && phone.chats.recordIfPresent(for: "deep") == nil)
        await expectError(.unknownItem) { try phone.chats.record(for: "deep") }
        try await phone.sync()
        #expect(try rig.store.chats.recordCount() == 0 && phone.rejectedEdits().isEmpty && phone.chats.names().isEmpty)
    }

    @Test(arguments: Rig.Way.allCases)
    func aDeletionTakesNothingThatTheDeviceDidNotMeanItTo(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: [note("old"), note("new"), note("moved", owned(by: "old"))])
        let phone = try rig.device("phone").replica
        try await phone.createZone(named: "Chats")
        try await phone.deleteZone(named: "Chats")
        try await phone.sync()
        var moved = try #require(try phone.chats.recordIfPresent(for: "moved"))
        (moved.parent, moved["owner"]) = ("new", .reference(to: "new", action: .deleteSelf))
        try await phone.chats.modify(saving: [moved], deleting: ["old"])
        try await rig.store.chats.delete("new")
        try await phone.sync()
        #expect(
            try phone.chats.names() == ["moved", "old"]
                && phone.rejectedEdits().map(\.error.code) == [.referenceViolation, .batchRequestFailed])
    }

    @Test(arguments: Rig.Way.allCases)
    func savesAreJoinedOnlyWhileNobodyElseComesBetween(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.save(note("a", ["likes": 0]))
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        for title in ["one", "two"] {
            try await phone.chats.set("a", ["title": .string(title), "see": .reference(to: Record.ID(title))])
        }
        #expect(try phone.status().pendingEditCount == 1)
        try await rig.store.chats.save(note("a", ["likes": 5]), savePolicy: .changedKeys)
        line.meddle { _, call in
            let reply = try await call()
            guard var page = reply as? RecordPage, !page.records.isEmpty else { return reply }
            line.meddle { _, _ in throw Line.down }
            page.moreComing = true
            return page
        }
        await expectError(.networkFailure) { try await phone.sync() }
        #expect(try phone.chats.recordIfPresent(for: "a")?["likes"] == 5)
        try await phone.chats.set("a", ["likes": 6])
        #expect(try phone.status().pendingEditCount == 2)
    }
}
