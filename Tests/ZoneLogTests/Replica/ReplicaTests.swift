import Foundation
import Testing
import ZoneLogReplica

/// Each runs over both transports.
struct ReplicaTests {
    @Test(arguments: Rig.Way.allCases)
    func offlineEditsShowAtOnceOutlastARestartAndArriveExactly(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        var place = Location(latitude: 1.5, longitude: -2)
        place.timestamp = Date(timeIntervalSinceReferenceDate: 0.1234567)
        let fields: [String: Value] = [
            "text": "\u{FEFF}é\u{0}\"\n😀", "n": .int64(.min), "x": -0.0,
            "when": .date(Date(timeIntervalSinceReferenceDate: 1 / 3)),
            "blob": .bytes(Data([0, 255])), "place": .location(place), "none": .list(Value.List([], of: .double)),
            "whole": 2.0,
        ]
        let (first, line) = try rig.device("phone ü&=")
        let zone = try await first.createZone(named: "Notes/é")
        try await zone.modify(saving: [note("a", fields), note("b", ["n": 2]), note("c", ["n": 3])])
        try await zone.delete("c")
        try await first.defaultZone.save(note("d"))
        #expect(
            try zone.records(matching: Query("Note", where: Filter("n < 9"), sortedBy: [.descending("n")])).map(\.id)
                == ["b", "a"])
        #expect(line.calls.isEmpty)
        await expectError(.serviceUnavailable) { try rig.device("phone ü&=") }
        first.close()
        await expectError(.incompatibleStore) { try rig.device("phone ü&=", of: "bo") }

        let (phone, laptop) = (try rig.device("phone ü&=").replica, try rig.device("laptop").replica)
        #expect(try phone.status().pendingEditCount == 5)
        try await phone.sync()
        try await laptop.sync()
        let truth = try await rig.store.privateDatabase(for: "ann").zone(zone.id).sortedRecords()
        #expect(truth.map(\.id) == ["a", "b"] && truth[0].fields == fields && truth[0].modified?.device == "phone ü&=")
        #expect(try phone.zone(zone.id).records() == truth && laptop.zone(zone.id).records() == truth)
        #expect(try laptop.defaultZone.names() == ["d"] && phone.status().pendingEditCount == 0)
    }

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

    @Test(arguments: Rig.Way.allCases, [false, true])
    func aLostReplyNeverAppliesAnEditTwice(way: Rig.Way, compacts: Bool) async throws {
        let rig = try await Rig(way)
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        try await phone.chats.modify(saving: [note("a"), note("b", ["n": 1])])
        line.loseReplies(to: "send")
        await expectError(.networkFailure) { try await phone.sync() }
        try await rig.store.chats.delete("a")
        if compacts { try await rig.store.compact(before: .distantFuture) }
        line.meddle()
        try await phone.sync()
        #expect(try rig.store.chats.currentToken().head == 3 && phone.chats.names() == ["b"])
        #expect(try phone.rejectedEdits().map(\.error.code) == (compacts ? [.serverResponseLost] : []))
    }

    @Test(arguments: Rig.Way.allCases)
    func aNewDeviceHasTheNewestFirstAndResumesItsBackfill(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: notes(700, ["old": 1]))
        let skipper = try rig.device("watch", options: Replica.Options(backfills: false)).replica
        try await skipper.sync()
        #expect(try Set(skipper.chats.names()) == Set((500..<700).map { "n\($0)" }))
        try await skipper.chats.save(note("n0", ["new": 1]))
        try await skipper.sync()
        #expect(try skipper.chats.recordIfPresent(for: "n0")?.fields == ["old": 1, "new": 1])

        let (first, line) = try rig.device("phone")
        line.meddle { name, call in
            if line.calls.count(where: { $0 == "backfill" }) == 2 { throw Line.down }
            return try await call()
        }
        await expectError(.networkFailure) { try await first.sync() }
        let status = try first.status()
        #expect(
            try first.chats.names().count == 400 && status.hasCaughtUp && (0.5..<0.6).contains(status.backfillProgress))
        first.close()
        try await rig.store.chats.delete("n1")
        let (phone, second) = try rig.device("phone")
        try await phone.sync()
        #expect(try await phone.chats.records() == rig.store.chats.sortedRecords())
        #expect(
            try second.calls.filter { $0 != "zones" && $0 != "changes" } == ["backfill", "backfill"]
                && phone.status().backfillProgress == 1)
    }

    @Test(arguments: Rig.Way.allCases, ["compaction", "restore", "digest"])
    func aResyncDropsWhatTheServerLacksAndKeepsUnsentEdits(way: Rig.Way, cause: String) async throws {
        let (rig, backup) = (try await Rig(way), try Scratch())
        try await rig.store.chats.save(note("a"))
        try rig.store.backUp(to: backup.storeURL)
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        try await phone.chats.save(note("b"))
        try await phone.sync()
        try await phone.chats.set("a", ["text": "unsent"])
        if cause == "restore" { try await rig.restore(from: backup) } else { try await rig.store.chats.delete("b") }
        if cause == "compaction" { try await rig.store.compact(before: .distantFuture) }
        if cause == "digest" {
            line.meddle { _, call in
                let reply = try await call()
                guard var page = reply as? RecordPage else { return reply }
                page.deletedIDs = []
                return page
            }
        }
        try await phone.sync()
        #expect(try phone.chats.names() == ["a"] && rig.store.chats.record(for: "a")["text"] == "unsent")
        #expect(line.calls.count { $0 == "resync" } == 1)
    }

    @Test(arguments: Rig.Way.allCases)
    func aRestoreIsNoticedThoughTheDatabasesTokenOutlivesIt(way: Rig.Way) async throws {
        let (rig, backup) = (try await Rig(way), try Scratch())
        let phone = try rig.device("phone").replica
        try await phone.sync()
        try rig.store.backUp(to: backup.storeURL)
        try await phone.chats.save(note("lost"))
        try await phone.sync()
        try await rig.restore(from: backup)
        try await phone.sync()
        #expect(try phone.chats.names().isEmpty)
    }

    @Test(arguments: Rig.Way.allCases)
    func aLostShareOrPurgedZoneIsRemovedAndItsEditsHandedBack(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: [note("root"), note("private")])
        let share = try await rig.store.chats.invite("bo", to: rig.store.chats.share("root"), permission: .readWrite)
        try await rig.store.sharedDatabase(for: "bo").acceptShare(link: share.link)
        let (ann, bo) = (try rig.device("ann").replica, try rig.device("bo", of: "bo").replica)
        try await bo.sync()
        try await bo.chats.save(note("reply", parent: "root"))
        for device in [bo, ann] { try await device.sync() }
        #expect(try bo.chats.names() == ["reply", "root"] && ann.chats.names().count == 3)

        try await rig.store.chats.invite("bo", to: share, permission: .readOnly)
        try await bo.chats.set("root", ["n": 1])
        try await bo.sync()
        #expect(try bo.chats.recordIfPresent(for: "root")?["n"] == nil)
        try await bo.chats.delete("reply")
        try await rig.store.chats.remove("bo", from: share)
        try await bo.sync()
        #expect(
            try bo.rejectedEdits().map(\.error.code) == [.permissionFailure, .zoneNotFound] && bo.zones().isEmpty
                && bo.chats.names().isEmpty)

        try await ann.chats.save(note("late"))
        try await rig.store.privateDatabase(for: "ann").purgeZone(named: "Chats")
        try await ann.sync()
        #expect(
            try ann.rejectedEdits().map(\.error.code) == [.userDeletedZone] && ann.zones().isEmpty
                && rig.store.zones().isEmpty)
    }

    @Test(arguments: Rig.Way.allCases)
    func aRetriedZoneDeletionSparesANewerZoneOfItsName(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let (phone, line) = try rig.device("phone")
        try await phone.sync()
        try await phone.deleteZone(named: "Chats")
        line.loseReplies(to: "delete")
        await expectError(.networkFailure) { try await phone.sync() }
        #expect(try rig.store.zones().isEmpty && phone.zones().isEmpty)
        try await rig.store.privateDatabase(for: "ann").createZone(named: "Chats").save(note("new"))
        line.meddle()
        try await phone.sync()
        #expect(try phone.chats.names() == ["new"])
    }

    @Test(arguments: Rig.Way.allCases, [0, 700_000])
    func anAssetGoesBeforeItsRecordAndComesOnRequest(way: Rig.Way, size: Int) async throws {
        let rig = try await Rig(way)
        let (file, bytes) = (rig.scratch.url.appendingPathComponent("file"), Data((0..<size).map { UInt8($0 % 251) }))
        let (phone, line) = try rig.device("phone")
        let laptop = try rig.device("laptop").replica
        try await phone.sync()
        try bytes.write(to: file)
        let staged = try #require(
            await phone.chats.save(note("a", ["file": .asset(Asset(fileURL: file))]))["file"]?.asset)
        func fetch(_ asset: Asset?, on device: Replica) async throws -> Data {
            try FileManager.default.removeItem(at: file)
            try await device.chats.download(try #require(asset), to: file)
            return try Data(contentsOf: file)
        }
        #expect(try await fetch(staged, on: phone) == bytes && !line.calls.contains("download"))
        for device in [phone, laptop] { try await device.sync() }
        #expect(try await fetch(laptop.chats.recordIfPresent(for: "a")?["file"]?.asset, on: laptop) == bytes)
        #expect(try await fetch(staged, on: phone) == bytes && line.calls.contains("download"))
        #expect(try FileManager.default.contentsOfDirectory(atPath: rig.scratch.url.path + "/phone/assets").isEmpty)
    }

    @Test(arguments: Rig.Way.allCases)
    func liveDevicesWaitRetryAndTellObservers(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let ((phone, phoneLine), (laptop, line)) = (try rig.device("phone"), try rig.device("laptop"))
        let updates = laptop.updates()
        let runs = [phone, laptop].map { device in Task { try await device.run() } }
        try await eventually {
            try [phoneLine, line].allSatisfy { $0.calls.count { $0 == "wait" } == 2 } && !laptop.status().isSyncing
        }
        let quiet = line.calls
        try await Task.sleep(for: .milliseconds(300))
        #expect(line.calls == quiet)

        phoneLine.loseReplies(to: "send")
        try await phone.chats.save(note("a"))
        try await eventually { try phone.status().error?.code == .networkFailure }
        phoneLine.meddle()
        #expect(await updates.contains { $0.changes[laptop.chats.id]?.contains("a") == true })
        try await eventually { try phone.status().error == nil && phone.status().pendingEditCount == 0 }
        #expect(try rig.store.chats.currentToken().head == 1)
        runs[0].cancel()
        laptop.close()
        for run in runs { try await run.value }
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
        try await rig.store.chats.save(note("a", ["likes": 5]), policy: .changedKeys)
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

    @Test(arguments: Rig.Way.allCases)
    func oneZonesTroubleHoldsUpNoOther(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: notes(300))
        let (phone, line) = try rig.device("phone")
        line.meddle { name, call in
            if name == "create" { throw ZoneLogError(code: .storeFull, message: "No room.") }
            return try await call()
        }
        try await phone.createZone(named: "New").save(note("waiting"))
        let run = Task { try await phone.run() }
        try await eventually { try phone.chats.names().count == 300 && phone.status().error?.code == .storeFull }
        try await rig.store.chats.save(note("news"))
        try await eventually { try phone.chats.recordIfPresent(for: "news") != nil }
        line.meddle()
        try await eventually { try phone.status().pendingEditCount == 0 }
        #expect(try rig.store.privateDatabase(for: "ann").zone(named: "New").recordCount() == 1)
        phone.close()
        try await run.value
    }

    @Test func aWrongTokenOrServerLosesNoEdit() async throws {
        try await Site.run(store: { $0.limits.modifyItems = 3 }) { site in
            let directory = site.fixture.scratch.url.appendingPathComponent("phone")
            func open(path: String = "", token: String?) throws -> Replica {
                try Replica(
                    at: directory,
                    transport: WebTransport(
                        url: #require(URL(string: site.server.url + path)), user: "ann", token: token ?? ""))
            }
            try await open(token: "wrong").createZone(named: "New").modify(saving: notes(10))
            await expectError(.authenticationFailed) { try await open(token: "wrong").run() }
            await expectError(.permissionFailure) { try await open(token: site.tokens["bo"]).sync() }
            await expectError(.unknownItem) { try await open(path: "/elsewhere", token: site.tokens["ann"]).sync() }
            try await open(token: site.tokens["ann"]).sync()
            #expect(try site.fixture.database.zone(named: "New").recordCount() == 10)
        }
    }
}
