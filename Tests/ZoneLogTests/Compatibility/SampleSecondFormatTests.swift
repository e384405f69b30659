import Foundation
import Testing
import ZoneLogHTTP
import ZoneLogReplica

/// What format 2's samples hold that format 1's do not.
@Suite(.enabled(if: Samples.suitThisMachine), .timeLimit(.minutes(5)))
struct SampleSecondFormatTests {
    let samples: Samples
    let store: Store
    let own: (String) -> Zone

    init() throws {
        samples = try Samples(format: 2)
        store = try samples.openStore(at: day(0) + 3_600)
        own = store.privateDatabase(for: "ann", device: "phone").zone(named:)
    }

    @Test func itsRulesStillJudgeAndItsReceiptStillNamesOne() async throws {
        #expect(try store.rules() == [Rule](json: SampleContent.rules.utf8))
        let (zone, request) = (own("Counted"), SampleContent.countingRequest)
        let before = try zone.currentToken()
        let items = try await zone.modify(request.items, options: request.options).items
        guard case .saved(let tally) = items[0], case .failed(let refusal) = items[1] else { throw CancellationError() }
        #expect(try tally["count"] == 2 && refusal.rule == "modest" && zone.currentToken() == before)
        let error = await #expect(throws: ZoneLogError.self) {
            try await zone.save(note("new", type: "Tally", ["count": 12]))
        }
        #expect(error?.rule == "modest")
    }

    @Test func aStoppedCompactionFinishes() async throws {
        #expect(try await own("Unfinished").compact(before: .sequence(8)).eventCount == 4, "3 of the 7 had gone")
        #expect(try store.verify().problems.isEmpty)
    }

    @Test func aHalfBuiltIndexIsNotReadUntilItIsFinished() async throws {
        let zone = own("Unfinished")
        try await zone.modify(saving: [note("late", type: "Draft", ["rank": 20])], deleting: ["d11"])
        let scanned = try zone.records(matching: SampleContent.topDrafts)
        #expect(scanned.plan.isScan && scanned.records.map(\.id) == ["d9", "d10", "late"])

        try await zone.buildIndexes(for: SampleContent.topDrafts)
        let page = try zone.records(matching: SampleContent.topDrafts)
        #expect(try !page.plan.isScan && page.records == scanned.records && store.verify().problems.isEmpty)
    }

    @Test func aStoppedErasureFinishesAndAnEarlierOneStands() async throws {
        let board = store.publicDatabase(for: nil).defaultZone
        #expect(try board.record(for: "kept").created?.user == samples.saved().text("alias"))
        #expect(try store.users().filter(\.isBeingErased).map(\.name) == ["fay"])
        #expect(try await store.eraseUser("fay").deletedCount == 1)
        #expect(try Set(store.users().map(\.name)).isDisjoint(with: ["eve", "fay"]))
        #expect(try store.verify().problems.isEmpty)
    }

    @Test func itKeepsItsBookmarkAndWhenACredentialExpires() throws {
        let saved = try samples.saved()
        #expect(try store.bookmark(named: "webhook") == saved.token("notification"))
        let id = try Credentials.id(of: saved.text("credential-expiring"))
        let credential = try #require(store.credentials().first { $0.id == id })
        let lifetime = try #require(credential.expiry).microseconds - credential.created.microseconds
        #expect(credential.user == "cy" && abs(lifetime - 86_400_000_000) < 2_000_000)
    }

    @Test func itsReplicaKeepsItsTransactionSharesAndCachedAsset() async throws {
        let replica = try samples.openReplica(of: store)
        let zone = replica.zone(named: "Counted")
        #expect(try zone.records(matching: SampleContent.tallies).map { $0["count"] } == [3, 0])
        let (held, shares) = (try replica.zone(named: "Family").shares(), try own("Family").shares())
        #expect(held.map(\.link) == shares.map(\.link) && held.map(\.participants) == shares.map(\.participants))
        let file = try zone.cachedFile(for: #require(zone.record(for: "tally")["chart"]?.asset))
        #expect(try Data(contentsOf: #require(file)) == Data("A cached asset".utf8))

        let before = try own("Counted").currentToken()
        try await replica.sync()
        #expect(try own("Counted").history(since: before).commits.map(\.events.count) == [2])
        #expect(try own("Counted").record(for: "tally")["count"] == 3)
    }
}
