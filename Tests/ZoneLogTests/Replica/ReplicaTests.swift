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
        #expect(try await fetch(staged, on: phone) == bytes && !line.calls.contains("download"))
        #expect(try FileManager.default.contentsOfDirectory(atPath: rig.scratch.url.path + "/phone/staged").isEmpty)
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
}
