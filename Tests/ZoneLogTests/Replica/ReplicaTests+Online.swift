import Foundation
import Testing
import ZoneLogBytes
import ZoneLogReplica

extension ReplicaTests {
    @Test(arguments: Rig.Way.allCases, [nil, "chat"] as [Record.ID?])
    func sharesAreMadeChangedAndLeftFromDevices(way: Rig.Way, root: Record.ID?) async throws {
        let rig = try await Rig(way)
        let ((phone, line), tablet) = (try rig.device("phone"), try rig.device("tablet", of: "bo").replica)
        let zone = try await phone.createZone(named: "New")
        try await zone.modify(saving: [note("chat"), note("hello", parent: "chat")])
        let share = try await zone.share(root)
        #expect(try await zone.share(root) == share && zone.shares() == [share])
        await expectError(.unknownItem) { try await tablet.acceptShare(link: share.link) }
        try await zone.invite("bo", to: share, permission: .readOnly)
        try await zone.invite("cy", to: share, permission: .readOnly)

        let guest = try await tablet.zone(tablet.acceptShare(link: share.link).zoneID)
        #expect(try guest.names() == ["chat", "hello"] && guest.shares().flatMap(\.participants).map(\.user) == ["bo"])
        await expectError(.permissionFailure) { try await guest.stopSharing(share) }
        await expectError(.permissionFailure) { try await zone.leave(share) }
        try await zone.invite("bo", to: share, permission: .readWrite)
        try await zone.remove("cy", from: share)
        try await zone.setLinkPermission(.readOnly, of: share)
        try await tablet.sync()
        let truth = try rig.store.privateDatabase(for: "ann").zone(zone.id).shares().map {
            Share(
                zoneID: $0.zoneID, root: $0.root, link: $0.link, linkPermission: $0.linkPermission,
                participants: $0.participants, recordID: $0.recordID)
        }
        #expect(
            truth.flatMap(\.participants).map { "\($0.user) \($0.permission) \($0.hasAccepted)" } == [
                "bo readWrite true"
            ])
        line.meddle { _, _ in throw Line.down }
        #expect(try zone.shares() == truth && guest.shares() == truth && truth[0].linkPermission == .readOnly)
        line.meddle()

        try await guest.save(note("bye", parent: "chat"))
        try await guest.leave(share)
        #expect(try tablet.zones().isEmpty && guest.shares().isEmpty)
        try await phone.sync()
        #expect(try zone.shares().map(\.participants) == [[]] && zone.names() == ["bye", "chat", "hello"])
        for _ in 0..<2 { try await zone.stopSharing(share) }
        #expect(try zone.shares().isEmpty && zone.names().count == 3)
    }

    @Test(arguments: Rig.Way.allCases)
    func thePublicDatabaseIsUsedOnline(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let (mine, theirs) = (
            try rig.device("phone").replica.publicZone, try rig.device("tablet", of: "bo").replica.publicZone
        )
        let file = rig.scratch.url.appendingPathComponent("photo")
        try Data("photo".utf8).write(to: file)
        try await mine.modify(
            saving: (0..<5).map { note("n\($0)", ["rank": .int64($0), "photo": .asset(Asset(fileURL: file))]) })
        #expect(try await mine.update("n0", .increment("rank", by: 9))["rank"] == 9)
        let query = try Query("Note", where: Filter("rank > 1"), sortedBy: [.descending("rank")])
        let first = try await theirs.page(matching: query, limit: 3)
        #expect(
            try await (Array(first) + theirs.page(matching: query, cursor: first.cursor)).map(\.id) == [
                "n0", "n4", "n3", "n2",
            ])
        #expect(try await Data(contentsOf: theirs.file(for: #require(first[0]["photo"]?.asset))) == Data("photo".utf8))
        await expectError(.permissionFailure) { try await theirs.modify(saving: [note("bo's")], deleting: ["n0"]) }
        await expectError(.unknownItem) { try await theirs.record(for: "bo's") }
        await expectError(.invalidArguments, mentioning: "NOT") {
            try await theirs.page(matching: Query("Note", where: !.anyWord(of: "x")))
        }
    }

    @Test(arguments: Rig.Way.allCases)
    func whatTheAppNamesComesAheadOfTheBackfill(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: [
            note("a", type: "Chat"), note("b", type: "Chat"), note("thread", parent: "a"),
            note("reply", parent: "thread"), note("other", parent: "b"),
        ])
        try await rig.store.chats.modify(saving: notes(300, parent: nil))
        let (phone, line) = try rig.device("phone", options: Replica.Options(backfills: false))
        line.meddle { [store = rig.store] name, call in
            let reply = try await call()
            if name == "query", (try? store.chats.record(for: "b")) != nil {
                try await store.chats.modify(deleting: ["other", "b"])
            }
            return reply
        }
        try await phone.prefetch(Query("Chat"))
        #expect(try phone.page(matching: Query("Chat")).map(\.id) == ["a"])
        try await phone.chats.prefetch(under: "a", recordTypes: ["Note"])
        #expect(try phone.chats.names().filter { !$0.hasPrefix("n") } == ["a", "reply", "thread"])
        #expect(!line.calls.contains("backfill"))
    }

    @Test(arguments: Rig.Way.allCases)
    func aSlowBackfillHoldsUpNothingAndUndoesNothing(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: notes(300))
        let (phone, line) = try rig.device("phone")
        let release = line.stall("backfill")
        let run = Task { try await phone.run() }
        try await eventually { line.calls.contains("backfill") }
        try await phone.chats.save(note("out"))
        try await rig.store.chats.modify([.delete("n0"), .update("n1", .increment("likes"))])
        try await eventually {
            try phone.chats.recordIfPresent(for: "n1") != nil && phone.status().pendingEditCount == 0
        }
        release.ring()
        try await eventually { try phone.status().backfillProgress == 1 && !phone.status().isSyncing }
        #expect(try await phone.chats.records() == rig.store.chats.sortedRecords() && !line.calls.contains("resync"))
        phone.close()
        try await run.value
    }

    @Test(arguments: Rig.Way.allCases)
    func aSecondLargeShareHoldsUpNoMessage(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        try await rig.store.chats.modify(saving: [note("small"), note("large")] + notes(1_600, parent: "large"))
        func join(_ root: Record.ID) async throws {
            let share = try await rig.store.chats.invite("bo", to: rig.store.chats.share(root), permission: .readWrite)
            try await rig.store.sharedDatabase(for: "bo").acceptShare(link: share.link)
        }
        try await join("small")
        let (tablet, line) = try rig.device("tablet", of: "bo")
        try await tablet.sync()
        try await join("large")
        try await rig.store.chats.save(note("news", parent: "small"))
        try await tablet.chats.save(note("out", parent: "small"))
        let seenFirst = Locked<Int?>(nil)
        line.meddle { name, call in
            if name == "send" {
                try seenFirst.withLock {
                    $0 = try tablet.chats.recordIfPresent(for: "news").map { _ in try tablet.chats.names().count }
                }
            }
            return try await call()
        }
        try await tablet.sync()
        #expect(try #require(seenFirst.withLock { $0 }) < 500)
        #expect(try await tablet.chats.records() == rig.store.chats.sortedRecords() && !line.calls.contains("resync"))
        #expect(try tablet.chats.shares().map(\.root) == ["large", "small"])
    }

    @Test(arguments: Rig.Way.allCases)
    func downloadsResumeAndTheCacheKeepsToItsLimit(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let (file, bytes) = (
            rig.scratch.url.appendingPathComponent("file"), Data((0..<900_000).map { UInt8($0 % 251) })
        )
        try bytes.write(to: file)
        for name in ["a", "b", "c"] {
            try await rig.store.chats.save(note(name, ["file": .asset(Asset(fileURL: file))]))
        }
        var options = Replica.Options()
        options.assetCacheSize = 2_000_000
        let (phone, line) = try rig.device("phone", options: options)
        try await phone.sync()
        let assets = try phone.chats.records().compactMap { $0["file"]?.asset }
        line.meddle { name, call in
            if line.calls.count(where: { $0 == "chunk at 0" }) == 2 && name == "chunk at 0" { throw Line.down }
            return try await call()
        }
        await expectError(.networkFailure) { try await phone.chats.file(for: assets[0]) }
        #expect(try phone.chats.cachedFile(for: assets[0]) == nil)
        let shares = Locked<[Double]>([])
        let resumed = try await phone.chats.file(for: assets[0]) { share in shares.withLock { $0.append(share) } }
        #expect(try Data(contentsOf: resumed) == bytes && line.calls.contains("chunk at 262144"))
        #expect(shares.withLock { $0.count > 1 && $0 == $0.sorted() && $0[0] > 0.5 && $0.last == 1 })

        for asset in assets[1...] { _ = try await phone.chats.file(for: asset) }
        #expect(try assets.map { try phone.chats.cachedFile(for: $0) != nil } == [false, true, true])
    }

    @Test(arguments: Rig.Way.allCases)
    func whatIsDeletedLeavesTheDevicesFiles(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let file = rig.scratch.url.appendingPathComponent("file")
        try Data("secretpicture".utf8).write(to: file)
        let phone = try rig.device("phone").replica
        try await phone.sync()
        try await phone.buildIndexes(for: Query("Note", where: .anyWord(of: "x")))
        let secrets = (0..<300).map {
            note("n\($0)", ["text": .string("secretword\($0) " + String(repeating: "secret", count: $0 * 5))])
        }
        try await phone.chats.modify(
            saving: secrets + notes(300, prefix: "kept") + [note("photo", ["file": .asset(Asset(fileURL: file))])])
        try await phone.sync()
        func holders() throws -> Int {
            let folder = rig.scratch.url.appendingPathComponent("phone")
            return try FileManager.default.subpathsOfDirectory(atPath: folder.path).count { name in
                // Closing a descriptor would drop SQLite's locks, which only another process would notice.
                (try? Data(contentsOf: folder.appendingPathComponent(name)))?.range(of: Data("secret".utf8)) != nil
            }
        }
        #expect(try holders() >= 2)
        try await rig.store.chats.modify(deleting: secrets.map(\.id) + ["photo"])
        try await phone.sync()
        #expect(try holders() == 0)
    }

    @Test func aDeviceLeapsAgainWhileItsLastGapIsOpen() async throws {
        let rig = try await Rig(.inProcess)
        let (phone, line) = try rig.device("phone")
        try await rig.store.chats.save(note("first"))
        try await phone.sync()
        try await rig.store.chats.modify(saving: notes(1_600, prefix: "a"))
        try await phone.chats.save(note("out"))
        try await phone.exchange()
        try await rig.store.chats.modify(saving: notes(1_600, prefix: "b"))
        try await phone.exchange()
        #expect(try phone.chats.names().count < 1_000 && phone.chats.recordIfPresent(for: "b1599") != nil)
        try await phone.sync()
        #expect(try await phone.chats.records() == rig.store.chats.sortedRecords() && !line.calls.contains("resync"))
    }
}
