import Foundation
import Testing
import ZoneLogBytes
import ZoneLogReplica

struct TokenProviderTests {
    @Test func aRefusedTokenPausesSyncAndIsAskedForAgain() async throws {
        try await Site.run { site in
            let (answer, asked) = (Locked<String?>("wrong"), Locked(0))
            let transport = WebTransport(url: try #require(URL(string: site.server.url)), user: "ann") {
                asked.withLock { $0 += 1 }
                guard let token = answer.withLock({ $0 }) else { throw CocoaError(.userCancelled) }
                return token
            }
            let phone = try Replica(at: site.fixture.scratch.url.appendingPathComponent("phone"), transport: transport)
            try await phone.defaultZone.save(note("a"))
            await expectError(.authenticationFailed) { try await phone.sync() }
            #expect(asked.withLock { $0 } == 2)

            let run = Task { try await phone.run() }
            try await eventually { asked.withLock { $0 } >= 6 }
            answer.withLock { $0 = nil }
            try await eventually { try phone.status().error?.message.contains("provider") == true }
            #expect(try phone.status().pendingEditCount == 1 && phone.rejectedEdits().isEmpty)
            answer.withLock { $0 = site.tokens["ann"] }
            try await eventually { try phone.status().pendingEditCount == 0 }
            let count = asked.withLock { $0 }
            try await phone.sync()
            #expect(asked.withLock { $0 } == count)
            phone.close()
            try await run.value
        }
    }

    @Test(arguments: [true, false]) func anotherUsersTokenIsNotKept(theyHaveAZone: Bool) async throws {
        try await Site.run { site in
            if theyHaveAZone { try await site.fixture.store.privateDatabase(for: "bo").createZone(named: "Bo's") }
            let answers = Locked([site.tokens["ann"], site.tokens["bo"]])
            let transport = WebTransport(url: try #require(URL(string: site.server.url)), user: "ann") {
                answers.withLock { $0.popLast() ?? nil } ?? ""
            }
            let phone = try Replica(at: site.fixture.scratch.url.appendingPathComponent("phone"), transport: transport)
            try await phone.sync()
            #expect(try answers.withLock(\.isEmpty) && phone.zones().allSatisfy { $0.id.owner == "ann" })

            let mistaken = try Replica(
                at: site.fixture.scratch.url.appendingPathComponent("other"),
                transport: WebTransport(
                    url: #require(URL(string: site.server.url)), user: "ann", token: #require(site.tokens["bo"])))
            await expectError(.authenticationFailed) { try await mistaken.publicZone.save(note("a")) }
            await expectError(.unknownItem, mentioning: "share") { try await phone.acceptShare(link: "junk") }
        }
    }
}
