import Foundation
import Testing
import ZoneLogReplica

private let programs = ProcessInfo.processInfo.environment["ZONELOG_FIRST_RELEASE"]
private let oldTool = (programs ?? "") + "/zonelog"

/// The first release's own replica and server, which `make test-first-release` builds, against this one's.
@Suite(.enabled(if: programs != nil)) struct FirstReleaseTests {
    @Test func itsReplicaSyncsWithThisServerAndThenMigrates() async throws {
        try await Site.run { site in
            let (tool, token) = (try Tool(), try #require(site.tokens["ann"]))
            func expectSync(saving name: String) async throws {
                let outcome = try await tool.shell(
                    "'\(programs ?? "")/device' phone \(site.server.url) \(token) \(name)")
                let truth = try await site.zone.sortedRecords().map {
                    "\($0.id.name) \($0.modified?.device ?? "none")\n"
                }
                #expect(outcome.output == truth.joined() && truth.contains("\(name) none\n"), "\(outcome.errors)")
            }
            try await site.zone.modify(saving: notes(450))
            try await expectSync(saving: "first")
            try await site.zone.modify(saving: notes(450, prefix: "later"), deleting: ["n0"])
            try await expectSync(saving: "second")

            let url = try #require(URL(string: site.server.url))
            let upgraded = try Replica(
                at: tool.scratch.url.appendingPathComponent("phone"),
                transport: WebTransport(url: url, user: "ann", token: token))
            try await upgraded.chats.save(note("upgraded"))
            try await upgraded.sync()
            #expect(try await upgraded.chats.records() == site.zone.sortedRecords())
            upgraded.close()
            #expect(try await tool.shell("'\(programs ?? "")/device' phone \(site.server.url) \(token)").status != 0)
        }
    }

    @Test func thisReplicaSyncsWithItsServerThroughAProxy() async throws {
        let (tool, token) = try await oldStore()
        let served = try await Served(tool.scratch.storeURL, program: oldTool)
        let proxy = try Proxy { [port = served.port] in
            $0.body.count > 2_000 ? .page(413) : try await $0.forwarded(to: port)
        }
        let phone = try Replica(
            at: tool.scratch.url.appendingPathComponent("phone"),
            transport: WebTransport(url: proxy.url, user: "ann", token: token))
        try await phone.sync()
        try await phone.chats.modify(saving: notes(50, prefix: "new"))
        try await phone.sync()
        let records = try phone.chats.records()
        #expect(records.count == 500)
        try await phone.chats.update("n1", .increment("likes"))
        try await phone.sync()
        #expect(try phone.rejectedEdits().map(\.error.code) == [.invalidArguments])

        proxy.answer { [port = served.port] request in
            var swapped = request
            swapped.body = request.target.contains("records/changes") ? Data() : request.body
            return try await swapped.forwarded(to: port)
        }
        await expectError(.networkFailure) { try await phone.sync() }
        #expect(try phone.chats.records() == records)
        await served.stop()
        #expect(try await tool.scratch.open().chats.sortedRecords() == records)
    }

    @Test func itsStoreMigratesOnceItsServerHasStoppedAndItThenRefusesThat() async throws {
        let (tool, _) = try await oldStore()
        let served = try await Served(tool.scratch.storeURL, program: oldTool)
        await expectError(.serviceUnavailable, mentioning: "older version has it open") { try tool.scratch.open() }
        let before = try await tool.shell("'\(oldTool)' changes store Chats --user ann --json")
        await served.stop()
        let after = try await tool.run("changes", "store", "Chats", "--user", "ann", "--json")
        #expect(try after.recordNames().count == 450 && after.errors.contains("Migrated"))
        #expect(
            try after.lines().map { $0["records"].value as? NSArray }
                == before.lines().map { $0["records"].value as? NSArray })
        #expect(try await tool.shell("'\(oldTool)' verify store").errors.contains("has storage format 2"))
    }

    @Test func itsParticipantsReplicaKeepsSyncingAcrossTheMigration() async throws {
        let (tool, _) = try await oldStore()
        func share(_ root: String) async throws {
            let made = try await tool.shell(
                "'\(oldTool)' share store Chats --user ann --root \(root) --invite bo --read-write --json")
            let link = try #require(try made.lines().first?["link"].string)
            #expect(try await tool.shell("'\(oldTool)' accept store \(link) --user bo").status == 0)
        }
        for root in ["n1", "n2"] { try await share(root) }
        let token = try await tool.shell("'\(oldTool)' credential store user bo").output.trimmingCharacters(
            in: .newlines)
        var served = try await Served(tool.scratch.storeURL, program: oldTool)
        func sync() async throws -> [String] {
            let outcome = try await tool.shell(
                "'\(programs ?? "")/device' phone http://127.0.0.1:\(served.port) \(token)")
            #expect(outcome.status == 0, "\(outcome.errors)")
            return outcome.output.split(separator: "\n").map(String.init).sorted()
        }
        #expect(try await sync() == ["n1", "n2"])
        await served.stop()
        try await share("n3")
        _ = try await tool.shell("'\(oldTool)' share store Chats --user ann --root n1 --stop")

        served = try await Served(tool.scratch.storeURL, port: served.port)
        #expect(try await sync() == ["n2", "n3"])
        let zone = try tool.scratch.open().chats
        try await zone.save(note("new", parent: "n3"))
        try await zone.stopSharing(#require(try zone.shares().first { $0.root == "n2" }))
        #expect(try await sync() == ["n3", "new"])
        await served.stop()
    }

    @Test func whatItLeftInTheMiddleOfACompactionIsTakenUp() async throws {
        let tool = try Tool()
        let outcome = try await tool.shell("'\(programs ?? "")/history'")
        try #require(outcome.status == 0, "\(outcome.errors)")
        let saved = SavedTexts(parsing: outcome.output)
        let store = try tool.scratch.open()
        let copy = try Store(at: tool.scratch.url.appendingPathComponent("copy"))
        try await copy.replay(
            String(contentsOf: tool.scratch.url.appendingPathComponent("export.jsonl"), encoding: .utf8))
        #expect(try await copy.chats.sortedRecords() == store.chats.sortedRecords())

        for each in [store, copy] {
            #expect(try each.verify().problems.isEmpty)
            #expect(try await each.chats.allChanges(since: saved.token("own")).map(\.id) == ["late", "n0"])
            let shared = each.sharedDatabase(for: "bo").zone(each.chats.id)
            let heard = try await shared.allChanges(since: saved.token("shared"))
            #expect(heard.contains { $0.id == "n0" && $0.record == nil } && heard.contains { $0.record?.id == "late" })
            let query = Query("Note", where: try Filter("rank >= 0"), sortedBy: [.ascending("rank")])
            let rest = try each.chats.records(matching: query, cursor: saved.cursor("cursor"))
            #expect(rest.records.map(\.id) == ["n97", "n98", "n99"])
        }
        await expectError(.changeTokenExpired) { try store.chats.changes(since: saved.token("early")) }
        let (dropped, left) = (
            Int(try saved.text("dropped")) ?? 0, try await store.chats.compact(before: .token(saved.token("own")))
        )
        #expect(dropped > 0 && left.eventCount > 0 && dropped + left.eventCount == 400)

        for user in ["ann", "bo"] {
            let replica = try Replica(
                at: tool.scratch.url.appendingPathComponent(user), transport: StoreTransport(store, user: user))
            #expect(try replica.status().pendingEditCount == 1)
            try await replica.sync()
            #expect(try store.chats.record(for: Record.ID("from-\(user)")).created?.user == user)
            #expect(try await replica.zone(store.chats.id).records().map(\.id) == store.chats.sortedRecords().map(\.id))
        }
        #expect(try store.verify().problems.isEmpty)
    }

    /// With 450 records in ann's zone, and her token.
    private func oldStore() async throws -> (Tool, token: String) {
        let (tool, operations) = (try Tool(), (0..<450).map { operation("create", "n\($0)") })
        let made = try await tool.shell(
            "'\(oldTool)' modify store Chats --user ann >/dev/null && '\(oldTool)' credential store user ann",
            input: Data(batch(operations.joined(separator: ",")).utf8))
        try #require(made.status == 0, "\(made.errors)")
        return (tool, made.output.trimmingCharacters(in: .newlines))
    }
}
