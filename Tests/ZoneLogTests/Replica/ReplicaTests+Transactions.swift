import Foundation
import Testing
import ZoneLogBytes
import ZoneLogReplica

extension ReplicaTests {
    @Test(arguments: Rig.Way.allCases)
    func aTransactionIsOneCommitAndCountsAddUp(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: [note("chat", ["count": 1, "tags": ["a"]]), note("old")])
        let (phone, laptop) = (try rig.device("phone").replica, try rig.device("laptop").replica)
        for device in [phone, laptop] { try await device.sync() }
        try await phone.chats.transaction { edits in
            edits.save(note("new", ["likes": 1]))
            edits.increment("likes", of: "new")
            edits.increment("count", of: "chat")
            edits.update("chat", .increment("count", by: 2), .add(["b"], to: "tags"))
            edits.delete("old")
        }
        for _ in 0..<20 { try await laptop.chats.update("chat", .increment("count"), .remove(["a"], from: "tags")) }
        #expect(try phone.chats.record(for: "chat").fields == ["count": 4, "tags": ["a", "b"]])
        #expect(try laptop.chats.record(for: "chat")["count"] == 21 && laptop.status().pendingEditCount == 1)
        for device in [laptop, phone, laptop] { try await device.sync() }
        let truth = try await rig.store.chats.sortedRecords()
        #expect(truth.map(\.fields) == [["count": 24, "tags": ["b"]], ["likes": 2]])
        #expect(try phone.chats.records() == truth && laptop.chats.records() == truth)
        #expect(try rig.store.chats.history().commits.map(\.events.count) == [2, 1, 3])
    }

    @Test(arguments: Rig.Way.allCases)
    func aCountShowsOnceWhileItsAnswerIsLost(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.save(note("a", ["likes": 5]))
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        try await phone.chats.update("a", .increment("likes"))
        line.loseReplies(to: "send")
        for _ in 0..<2 {
            await expectError(.networkFailure) { try await phone.sync() }
            #expect(try phone.chats.record(for: "a")["likes"] == 6)
        }
        line.meddle()
        try await phone.sync()
        #expect(try rig.store.chats.record(for: "a")["likes"] == 6 && phone.status().pendingEditCount == 0)
    }

    @Test(arguments: Rig.Way.allCases)
    func aRuleRejectsAWholeTransactionForGood(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.save(note("table", ["taken": 2]))
        try await rig.store.setRules([
            Rule(name: "twoSeats", recordType: "Note", operations: [.update], require: "$new.taken <= 2")
        ])
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        try await phone.chats.transaction { edits in
            edits.save(note("booking"))
            edits.increment("taken", of: "table")
        }
        try await phone.chats.save(note("other"))
        let sends = Locked<[Line.Call]>([])
        line.meddle { name, call in
            if name == "send" { sends.withLock { $0.append(call) } }
            return try await call()
        }
        try await phone.sync()
        let rejected = try phone.rejectedEdits().map { "\($0.recordID.name) \($0.error.code) \($0.error.rule ?? "")" }
        #expect(rejected == ["booking batchRequestFailed twoSeats", "table permissionFailure twoSeats"])
        #expect(try phone.chats.names() == ["other", "table"])

        // A copy of the batch arrives late, when the rule would let it in.
        try await rig.store.chats.update("table", .increment("taken", by: -1))
        _ = try? await sends.withLock { $0[0] }()
        #expect(try await rig.store.chats.names() == ["other", "table"])
    }

    @Test(arguments: Rig.Way.allCases)
    func aTransactionIsMergedAgainAfterAConflict(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.save(note("a", ["n": 1]))
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        var edited = try phone.chats.record(for: "a")
        edited["mine"] = 1
        try await phone.chats.transaction { edits in
            edits.save(edited)
            edits.increment("n", of: "a")
            edits.save(note("b"))
        }
        line.meddle { [store = rig.store] name, call in
            if line.calls.count(where: { $0 == "send" }) == 1 && name == "send" {
                try await store.chats.update("a", .increment("n", by: 10))
            }
            return try await call()
        }
        try await phone.sync()
        #expect(try await rig.store.chats.sortedRecords().map(\.fields) == [["mine": 1, "n": 12], [:]])
        #expect(try phone.rejectedEdits().isEmpty)
    }

    @Test func aFaultyTransactionStoresNothing() async throws {
        let rig = try await Rig(.inProcess)
        let zone = try rig.device("phone").replica.defaultZone
        try await zone.save(note("a", ["text": "x", "tags": ["t"]]))
        let faults: [(ZoneLogError.Code, (inout ReplicaZone.Edits) -> Void)] = [
            (.unknownItem, { $0.increment("n", of: "absent") }), (.invalidArguments, { $0.increment("text", of: "a") }),
            (.invalidArguments, { $0.increment("bad key", of: "a") }),
            (.invalidArguments, { $0.update("a", .add(["u"], to: "tags"), .remove(["t"], from: "tags")) }),
            (.invalidArguments, { $0.update("a", .increment("n", by: Double.nan)) }),
            (.invalidArguments, { $0.save(note("")) }),
        ]
        for (code, fault) in faults {
            await expectError(code) {
                try await zone.transaction { edits in
                    edits.save(note("b"))
                    fault(&edits)
                }
            }
        }
        #expect(try zone.names() == ["a"])
    }

    @Test(arguments: Rig.Way.allCases)
    func recordsKeepTheOrderOfTheirMakingEvenPastAnUpload(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        let file = rig.scratch.url.appendingPathComponent("photo")
        try Data("photo".utf8).write(to: file)
        let names = (0..<450).map { _ in UUID().uuidString }
        let records = names.enumerated().map {
            note($1, [3, 4, 250].contains($0) ? ["photo": .asset(Asset(fileURL: file))] : [:])
        }
        for record in records[..<6] { try await phone.chats.save(record) }
        try await phone.chats.modify(saving: Array(records[6...]))
        let inOrder = Query("Note", sortedBy: [.ascending(.creationDate)])
        func expectOrder() throws { #expect(try phone.chats.records(matching: inOrder).map(\.id.name) == names) }
        try expectOrder()

        let release = line.stall("upload")
        let run = Task { try await phone.run() }
        try await eventually { try phone.status().pendingEditCount == 3 }
        try expectOrder()
        try await rig.store.chats.save(note("news", type: "Other"))
        try await eventually { try phone.chats.recordIfPresent(for: "news") != nil }
        release.ring()
        try await eventually { try phone.status().pendingEditCount == 0 }
        try expectOrder()

        var paged: [Record] = []
        while paged.count < names.count {
            let after = paged.last?.creationDate.map { Filter.greater(.creationDate, than: $0) } ?? .everything
            paged += try #require(
                try rig.store.chats.records(matching: Query("Note", where: after, sortedBy: inOrder.sortKeys), limit: 1)
                    .records.first.map { [$0] })
        }
        #expect(paged.map(\.id.name) == names)
        #expect(try rig.store.verify().problems.isEmpty)
        phone.close()
        try await run.value
    }

    @Test func noWriterCanDateARecordByAnothersOrFarBack() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(
            saving: [note("old")], options: ModifyOptions(time: Date(timeIntervalSince1970: 1e9)))
        let share = try await fixture.zone.invite("bo", to: fixture.zone.share(), permission: .readWrite)
        let zone = try await fixture.store.sharedDatabase(for: "bo").zone(
            fixture.store.sharedDatabase(for: "bo").acceptShare(link: share.link).zoneID)
        var options = ModifyOptions()
        options.creationOrder.places = [
            "a": .init(steps: 1, before: "old"), "b": .init(steps: .max), "c": .init(steps: .min),
            "d": .init(steps: 1, before: ""),
        ]
        for record in try await zone.modify(saving: ["a", "b", "c", "d"].map { note($0) }, options: options)
            .savedRecords
        {
            #expect(
                (0..<0.011).contains(
                    try #require(record.modificationDate).timeIntervalSince(#require(record.creationDate))))
        }
    }

    @Test func aPhotoHoldsUpNoMessageThatCountsInItsChat() async throws {
        let rig = try await Rig(.inProcess)
        try await rig.store.chats.save(note("chat", ["count": 0]))
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        let file = rig.scratch.url.appendingPathComponent("photo")
        try Data("photo".utf8).write(to: file)
        for record in [note("photo", ["file": .asset(Asset(fileURL: file))]), note("gone"), note("text")] {
            try await phone.chats.transaction {
                $0.save(record)
                $0.increment("count", of: "chat")
            }
        }
        let release = line.stall("upload")
        let run = Task { try await phone.run() }
        try await eventually { try phone.status().pendingEditCount == 2 }
        #expect(try rig.store.chats.record(for: "chat")["count"] == 2 && phone.chats.record(for: "chat")["count"] == 3)
        // The photo's place was given by this one's.
        try await rig.store.chats.modify(deleting: ["gone"])
        release.ring()
        try await eventually { try phone.status().pendingEditCount == 0 }
        let inOrder = try rig.store.chats.records(matching: Query("Note", sortedBy: [.ascending(.creationDate)]))
            .records
        #expect(inOrder.map(\.id) == ["chat", "photo", "text"] && inOrder[0]["count"] == 3)
        phone.close()
        try await run.value
    }
}
