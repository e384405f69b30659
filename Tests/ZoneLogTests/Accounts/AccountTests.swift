import Foundation
import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit
import ZoneLogReplica

@Suite struct AccountTests {
    @Test func anErasureLeavesNeitherNameNorTextAndOthersGetDeletions() async throws {
        let community = try await Community()
        let (store, zones) = (community.store, [community.chats, community.bosChats, community.board])
        let tokens = try zones.map { try $0.currentToken() }
        let before = try store.backedUpBytes()
        #expect([Community.user, "Zelda's secret", "Zelda's picture", "Zelda's pad", "Zelda 3"].allSatisfy(before.has))
        #expect(try store.users().map(\.name) == ["ann", "bo", Community.user])

        let result = try await store.eraseUser(Community.user)
        #expect(result.zoneCount == 2 && result.deletedCount == 4 && result.emptiedCount == 1, "\(result)")
        let after = try store.backedUpBytes()
        #expect(!after.has("elda") && after.has("Ann's") && after.has("Bo's"))
        #expect(
            try FileManager.default.contentsOfDirectory(atPath: community.fixture.scratch.storeURL.path + "/assets")
                .isEmpty)
        #expect(
            try store.verify().problems.isEmpty && store.users().map(\.name) == ["ann", "bo"]
                && store.credentials().isEmpty)

        for (zone, token) in zip(zones.prefix(2), tokens) {
            let changes = try await zone.allChanges(since: token)
            #expect(Set(changes.filter { $0.record == nil }.map(\.id)) == ["a-thread", "b-reply"])
            #expect(
                changes.compactMap(\.record).map { [$0.id.name, $0.created?.user, "\($0.fields.count)"] } == [
                    ["topic", result.alias, "0"]
                ])
        }
        #expect(
            try await Set(community.board.allChanges(since: tokens[2]).map(\.id.name)) == [
                "post", "avatar", result.alias,
            ])
        #expect(try community.chats.record(for: "anns").modified?.user == result.alias)
        #expect(try community.chats.shares().flatMap(\.participants).map(\.user) == ["bo"])

        let copy = try Scratch()
        let replayed = try copy.open()
        try await replayed.replay(store.exported())
        #expect(try replayed.exported() == store.exported() && replayed.verify().problems.isEmpty)
        await expectError(.unknownItem, mentioning: "keeps nothing") { try await store.eraseUser(Community.user) }
        await expectError(.invalidArguments, mentioning: "erased") {
            try store.publicDatabase(for: result.alias).zones()
        }
    }

    @Test func contributionsCanStayUnderANameThatIsNobodys() async throws {
        let community = try await Community()
        let token = try community.chats.currentToken()
        #expect(try await community.board.queryPages(matching: Community.byCreator).all().flatMap(\.records).count == 2)
        try await community.dropReferenceToUser()
        let alias = try await community.store.eraseUser(Community.user, keepingContributions: true).alias
        let bytes = try community.store.backedUpBytes()
        #expect(
            ![Community.user, "Zelda's diary", "Zelda's scan", "Zelda's phone", "Zelda 2"].contains(where: bytes.has))
        let thread = try community.bosChats.record(for: "a-thread")
        #expect(thread["text"] == "Zelda's secret" && thread.created?.user == alias && thread.modified?.user == "bo")
        #expect(try community.chats.currentToken() == token && community.store.verify().problems.isEmpty)
        #expect(try await community.board.queryPages(matching: Community.byCreator).all().flatMap(\.records).isEmpty)

        // Someone who takes the name later starts with nothing.
        let again = community.store.privateDatabase(for: Community.user)
        #expect(try again.zones().map { try $0.recordCount() } == [0] && again.bytesOfHistory() == 0)
        try await again.createZone(named: "Zelda's diary").save(note("new"))
        await expectError(.permissionFailure) {
            try await community.store.publicDatabase(for: Community.user).defaultZone.delete("post")
        }
        #expect(try community.store.verify().problems.isEmpty)
    }

    @Test func anothersRecordOfTheSameNameKeepsItsHistory() async throws {
        let community = try await Community()
        for user in [Community.user, "bo", Community.user, Community.user] {
            let board = community.store.publicDatabase(for: user).defaultZone
            for _ in 0..<2 {
                try await board.save(note("reused", ["text": .string("\(user) was here")]), savePolicy: .changedKeys)
            }
            try await board.delete("reused")
        }
        let copy = try Scratch()
        let replayed = try copy.open()
        try await community.store.eraseUser(Community.user)
        try await replayed.replay(community.store.exported())
        for store in [community.store, replayed] {
            let bytes = try store.backedUpBytes()
            #expect(bytes.has("bo was here") && !bytes.has("elda") && !bytes.has("com was here"))
        }
        // An erasure by name still reaches past those.
        #expect(try await community.store.publicDatabaseAsOperator().defaultZone.erase("reused").versionCount == 2)
        #expect(try !community.store.backedUpBytes().has("bo was here") && community.store.verify().problems.isEmpty)
    }

    @Test func contributionsThatTheirOwnRecordOwnsStayToo() async throws {
        let community = try await Community()
        let (board, id) = (community.store.publicDatabase(for: Community.user).defaultZone, Record.ID(Community.user))
        try await community.dropReferenceToUser()
        try await board.save(note("owned", owned(by: id)))
        try await community.board.save(note("reply", owned(by: "owned")))
        let result = try await community.store.eraseUser(Community.user, keepingContributions: true)
        #expect(result.deletedCount == 0 && result.emptiedCount == 1)
        #expect(try community.board.records(for: ["owned", "reply"]).records.count == 2)
        #expect(try community.board.record(for: id).fields.isEmpty && community.store.verify().problems.isEmpty)
    }

    @Test func anExportHasRecordsThatOthersEditedLastAndInvitations() async throws {
        let community = try await Community()
        try await community.chats.invite("dee", to: community.chats.share("later"), permission: .readOnly)
        try await community.bosChats.save(note("topic", ["likes": 1]), savePolicy: .changedKeys)
        try await community.store.compact(before: .distantFuture)
        func exported(_ user: String) throws -> [String] {
            var bytes = Data()
            try community.store.exportUser(user) { bytes += $0 }
            return String(decoding: bytes, as: UTF8.self).components(separatedBy: "\n")
        }
        #expect(
            try exported(Community.user).contains { $0.contains(#""name":"topic""#) && $0.contains("Zelda's secret") })
        #expect(try exported("dee").contains { $0.contains(#""kind":"share""#) })
        try await community.board.save(note("nobody"))
        await expectError(.unknownItem) { try exported("nobody") }

        try await community.store.sharedDatabase(for: Community.user).leaveShare(
            link: community.chats.share("chat").link)
        try await community.bosChats.save(note("topic", ["text": "Said later"]), savePolicy: .changedKeys)
        #expect(try !exported(Community.user).contains { $0.contains("Said later") })
    }

    @Test(arguments: [1, 2]) func stoppedAfterAnyStepItLeavesASoundStoreAndCanBeFinished(stride: Int) async throws {
        let log = ShortLog()
        let community = try await Community { $0.log = log }
        let store = community.store
        var stops = 0
        while stops < 100 {
            // One group is the start of each run.
            log.left.withLock { $0 = 1 + stride }
            guard (try? await store.eraseUser(Community.user)) == nil else { break }
            log.left.withLock { $0 = .max }
            stops += 1
            try #require(try store.verify().problems.isEmpty, "\(stops)")
            #expect(try store.users().last.map { [$0.name, "\($0.isBeingErased)"] } == [Community.user, "true"])
            await expectError(.serviceUnavailable, mentioning: "being erased") {
                try await store.publicDatabaseAsOperator().defaultZone.planRevert(since: .sequence(0)).apply()
            }
            await expectError(.notAuthenticated) {
                try await store.privateDatabase(for: Community.user).createZone(named: "New")
            }
            await expectError(.notAuthenticated) {
                try await store.publicDatabase(for: Community.user).defaultZone.save(note("new"))
            }
            await expectError(.notAuthenticated) {
                try await store.privateDatabase(for: Community.user).zone(named: "New").importing(as: "cy")
                    .modify(saving: [note("new")], options: .init(createsZone: true))
            }
            await expectError(.invalidArguments, mentioning: "same") {
                try await store.eraseUser(Community.user, keepingContributions: true)
            }
        }
        #expect((16 / stride..<100).contains(stops))
        #expect(try !store.backedUpBytes().has("elda"))
    }

    @Test func aBackupKeepsAnErasureThatIsUnderWay() async throws {
        let (log, backup) = (ShortLog(), try Scratch())
        let community = try await Community { $0.log = log }
        log.left.withLock { $0 = 2 }
        #expect((try? await community.store.eraseUser(Community.user)) == nil)
        _ = try community.store.backUp(to: backup.storeURL)
        #expect(try backup.open().users().filter(\.isBeingErased).map(\.name) == [Community.user])
    }

    @Test func othersUpdatesCannotCarryTheNameForward() async throws {
        let community = try await Community { $0.decidingSteps = 0 }
        try await community.dropReferenceToUser()
        let updates = Task { [chats = community.chats] in
            for _ in 0..<5_000 where !Task.isCancelled { _ = try? await chats.update("a-thread", .increment("likes")) }
        }
        try await community.store.eraseUser(Community.user, keepingContributions: true)
        updates.cancel()
        await updates.value
        #expect(try !community.store.backedUpBytes().has(Community.user))
    }

    @Test func anExportThatAnErasureOvertakesFails() async throws {
        let community = try await Community()
        var source = try community.store.exportSource(ExportOptions())
        try await community.store.eraseUser(Community.user)
        await expectError(.serviceUnavailable, mentioning: "erased") {
            try community.store.nextGroups(from: &source) as Any
        }
    }

    @Test(arguments: Rig.Way.allCases) func aReplicaDropsTheZoneOfAnErasedOwner(way: Rig.Way) async throws {
        let rig = try await Rig(way)
        let zones = [rig.store.chats, try await rig.store.privateDatabase(for: "cy").createZone(named: "Other")]
        for zone in zones {
            try await zone.save(note("a"))
            try await rig.store.sharedDatabase(for: "bo").acceptShare(
                link: zone.setLinkPermission(.readOnly, of: zone.share()).link)
        }
        let replica = try rig.device("pad", of: "bo").replica
        for _ in 0..<2 { try await replica.sync() }
        #expect(try Set(replica.zones().map(\.id)).isSuperset(of: zones.map(\.id)))
        try await rig.store.eraseUser("ann")
        try await replica.sync()
        #expect(try replica.zones().map(\.id).filter { $0.owner != "bo" } == [zones[1].id])
    }

    @Test func anExportHasWhatIsTheirsAndNoMore() async throws {
        let community = try await Community()
        var bytes = Data()
        try community.store.exportUser(Community.user) { bytes += $0 }
        let lines = try bytes.split(separator: UInt8(ascii: "\n")).map {
            JSON(try JSONSerialization.jsonObject(with: $0))
        }
        func values(_ key: String, of kind: String) -> Set<String?> {
            Set(lines.filter { $0["kind"].string == kind }.map { $0[key].string })
        }
        #expect(
            values("name", of: "save") == [
                "old", "Zelda's page", "memo", "a-thread", "b-reply", "topic", "typo", "anns", "last", "post", "avatar",
                Community.user,
            ])
        #expect(
            values("bytes", of: "asset")
                == Set(["Zelda's scan", "Zelda's picture"].map { Data($0.utf8).base64EncodedString() }))
        #expect(values("user", of: "subscription") == [Community.user] && values("type", of: "credential") == ["user"])
        let others = lines.filter { $0["kind"].string == "share" && $0["owner"].string == "ann" }
        #expect(Set(others.flatMap { $0["participants"].array }.map { $0["user"].string }) == [Community.user])
        #expect(!bytes.has("Bo's") && lines.last?["kind"].string == "end")
    }

    @Test func theCommandListsExportsAndErases() async throws {
        let community = try await Community()
        let tool = try Tool(in: community.fixture.scratch)
        let listed = try await tool.run("users", "store", "--json").lines()
        #expect(listed.map { $0["user"].string } == ["ann", "bo", Community.user])
        #expect(try listed[2]["bytesHeld"].int == community.store.privateDatabase(for: Community.user).bytesHeld())
        #expect(try await tool.run("users", "store", "--export", Community.user).output.contains("Zelda's secret"))
        for flag in ["--export", "--erase"] {
            let outcome = try await tool.run("users", "store", flag, "Zelda@example.com")
            #expect(outcome.status == 1 && outcome.errors.contains("Did you mean"), "\(outcome.errors)")
        }
        #expect(try await tool.run("users", "store", "--keep-contributions").status == 2)
        #expect(
            try await tool.run("users", "store", "--erase", Community.user).output.contains("2 zones and 4 records"))
        #expect(try await !tool.run("users", "store").output.contains("zelda"))
    }

    @Test func aServerFinishesAnErasureThatWasStopped() async throws {
        let log = ShortLog()
        let community = try await Community { $0.log = log }
        log.left.withLock { $0 = 3 }
        await expectError(.networkFailure) { try await community.store.eraseUser(Community.user) }
        let served = try await Served(community.fixture.scratch.storeURL)
        try await eventually { try community.store.users().count == 2 }
        await served.stop()
        #expect(try !community.store.backedUpBytes().has("elda"))
    }
}
