import Foundation
import Testing
import ZoneLogReplica

/// Lost replies, restores, and zones that go away.
extension ReplicaTests {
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

    @Test func aReplicaThatIsDroppedJustAfterAWriteOrAQueryOpensAgainAtOnce() async throws {
        let fixture = try await Fixture()
        func open() throws -> Replica {
            try Replica(
                at: fixture.scratch.url.appendingPathComponent("phone"),
                transport: StoreTransport(fixture.store, user: "ann"))
        }
        for number in 0..<200 { try await open().createZone(named: "New").save(note("n\(number)")) }
        // Each of these starts to build an index.
        for number in 0..<20 {
            let query = Query("Note", sortedBy: [.ascending(QueryKey(stringLiteral: "key\(number)"))])
            _ = try open().zone(named: "New").records(matching: query)
        }
        #expect(try open().zone(named: "New").records().count == 200)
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
