import Foundation
import Testing
import ZoneLog

@Suite struct FeedTests {
    @Test func aFetchWithoutATokenReadsTheLiveRecordsAndNotTheirHistory() async throws {
        let fixture = try await Fixture()
        for round in 0..<1_000 {
            try await fixture.zone.modify(saving: notes(100, ["round": .int64(Int64(round))]), savePolicy: .changedKeys)
        }
        let page = try fixture.zone.changes()
        #expect(page.records.map { $0["round"] } == Array(repeating: 999, count: 100))
        #expect(page.eventsRead == 100)
        #expect(page.token.head == 100_000)
    }

    @Test func theTokenAtNowReadsNoHistory() async throws {
        let fixture = try await Fixture()
        let token = try await fixture.zone.modify(saving: notes(100, ["text": "needle"])).token
        fixture.store.close()
        try fixture.scratch.damage("needle")
        let zone = try fixture.scratch.open().privateDatabase(for: "ann").zone(named: "Chats")
        #expect(try zone.currentToken() == token)
        #expect(try zone.changes(since: token).changes.isEmpty)
        await expectError(.storeDamaged) { try zone.history() }
    }

    @Test func aRenamedChatStillComesBeforeItsMessages() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("chat", ["title": "old"]))
        try await fixture.zone.modify(saving: notes(500, parent: "chat"))
        try await fixture.zone.save(note("chat", ["title": "new"]), savePolicy: .changedKeys)
        let changes = try await fixture.zone.allChanges(limit: 50)
        #expect(changes.first?.record?["title"] == "new")
        #expect(Set(changes.map(\.id)).count == 501)
    }

    @Test func aParentMovedUnderANewerOneComesAfterThat() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("child", parent: "folder"), note("folder")])
        try await fixture.zone.modify(
            saving: [note("root"), note("shelf", parent: "root"), note("folder", parent: "shelf")],
            savePolicy: .changedKeys)
        let names = try await fixture.zone.allChanges(limit: 1).map(\.id.name)
        #expect(names.prefix(4) == ["root", "shelf", "folder", "child"])
    }

    @Test(arguments: [199, 200, 201, 400, 1_025], [1, 200])
    func pagingEndsWithEachRecordOnce(count: Int, limit: Int) async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: notes(count))
        let pages = try await fixture.zone.changePages(limit: limit).all()
        #expect(pages.flatMap(\.changes).map(\.id) == notes(count).map(\.id))
        #expect(pages.count == (count + limit - 1) / limit)
        #expect(zip(pages, pages.dropFirst()).allSatisfy { $0.token < $1.token && $0.moreComing && $0.digest == nil })
        #expect(pages.last?.digest == ZoneDigest(of: pages.flatMap(\.records)))
    }

    @Test(arguments: [0, 300])
    func theTokenAtNowGivesOnlyWhatFollows(existing: Int) async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: notes(existing))
        let now = try fixture.zone.currentToken()
        #expect(try await fixture.zone.allChanges(since: now).isEmpty)
        let saved = try await fixture.zone.save(note("new"))
        #expect(try await fixture.zone.allChanges(since: now) == [.saved(saved)])
    }

    @Test func pagingConvergesWhileSentAndUnsentRecordsChange() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: notes(60))
        var held: [Record.ID: Record] = [:]
        var round = 0
        for try await page in fixture.zone.changePages(limit: 7) {
            for change in page.changes { held[change.id] = change.record }
            guard round < 5 else { continue }
            try await fixture.zone.modify(
                saving: [note("n\(round)", ["v": 1]), note("n\(50 + round)", ["v": 1])],
                deleting: ["n\(5 + round)", "n\(55 + round)"], savePolicy: .changedKeys)
            round += 1
        }
        #expect(held.values.sorted { $0.id < $1.id } == (try fixture.zone.changes().records.sorted { $0.id < $1.id }))
        #expect(held.count == 50)
    }

    @Test func followingAFetchsTokenMissesNoWrite() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("counter", ["n": 0]))
        let writer = Task {
            for n in 1...100 {
                try await fixture.zone.save(note("counter", ["n": .int64(Int64(n))]), savePolicy: .allKeys)
            }
        }
        var fetches: [FetchResult] = []
        for _ in 0..<200 {
            fetches.append(try fixture.zone.records(for: ["counter"]))
            try await Task.sleep(for: .microseconds(200))
        }
        try await writer.value
        for fetch in fetches {
            let next = try fixture.zone.history(since: fetch.token, limit: 1).events.first?.change.record
            #expect(next?["n"]?.int64 ?? 101 == (fetch.records.first?["n"]?.int64 ?? -9) + 1)
        }
    }

    @Test func aRareTypeIsFoundInBoundedSteps() async throws {
        let fixture = try await Fixture()
        for batch in 0..<4 { try await fixture.zone.modify(saving: notes(9_000, prefix: "b\(batch)-")) }
        try await fixture.zone.save(note("rare", type: "Rare"))
        let pages = try await fixture.zone.changePages(recordTypes: ["Rare"]).all()
        #expect(pages.map(\.changes.count) == [0, 0, 0, 1])
        #expect(pages.allSatisfy { $0.eventsRead <= 10_000 && $0.digest == nil })
        let now = try fixture.zone.currentToken()
        #expect(
            try await fixture.zone.backfillPages(before: now, recordTypes: ["Rare"]).all().map(\.records.count) == [
                1, 0, 0, 0,
            ])
    }

    @Test func deletionsAreReportedByTheirNetEffect() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("again"))
        let token = try fixture.zone.currentToken()
        try await fixture.zone.modify(saving: [note("brief")], deleting: ["again"])
        try await fixture.zone.modify(saving: [note("again")], deleting: ["brief"])
        let page = try fixture.zone.changes(since: token)
        #expect(page.records.map(\.id) == ["again"])
        #expect(page.deletions.map(\.id) == ["brief"])
        #expect(page.deletions.map(\.type) == ["Note"])
        #expect(try fixture.zone.changes().deletions.isEmpty)
    }

    @Test func aFilteredFetchSeesTheDeletionOfANameReusedForAnotherType() async throws {
        let fixture = try await Fixture()
        let token = try await fixture.zone.modify(saving: [note("a")]).token
        try await fixture.zone.delete("a")
        try await fixture.zone.save(note("a", type: "Task"))
        #expect(try fixture.zone.changes(since: token, recordTypes: ["Note"]).deletions.map(\.id) == ["a"])
        #expect(try fixture.zone.changes(since: token, recordTypes: ["Note", "Task"]).deletions.isEmpty)
        #expect(try fixture.zone.changes(since: token).changes.map(\.record?.type) == ["Task"])
    }

    @Test func aPageEndsEarlyAtItsByteLimitAndAlwaysHoldsARecord() async throws {
        let fixture = try await Fixture { $0.limits.pageBytes = 2_500 }
        try await fixture.zone.modify(saving: notes(4, ["blob": .bytes(Data(count: 1_000))]))
        try await fixture.zone.save(note("big", ["blob": .bytes(Data(count: 9_000))]))
        #expect(try await fixture.zone.changePages().all().map(\.changes.count) == [2, 2, 1])
    }

    @Test func backfillGoesNewestFirstWithEachPagesAncestors() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("chat")] + notes(5, parent: "chat"))
        let token = try fixture.zone.currentToken()
        try await fixture.zone.modify(saving: [note("n3", ["v": 2])], deleting: ["n1"], savePolicy: .changedKeys)
        let pages = try await fixture.zone.backfillPages(before: token, limit: 3).all()
        #expect(pages.map { $0.records.map(\.id.name) } == [["chat", "n4", "n2"], ["chat", "n0"]])
    }

    @Test func historyKeepsCommitsWhole() async throws {
        let fixture = try await Fixture()
        var tokens: [ChangeToken] = []
        for (index, size) in [2, 1, 5, 1].enumerated() {
            let options = ModifyOptions(requestID: "r\(index)")
            tokens.append(
                try await fixture.zone.modify(saving: notes(size, prefix: "\(index)-"), options: options).token)
        }
        let pages = try await fixture.zone.historyPages(limit: 3).all()
        #expect(pages.map { $0.commits.map(\.events.count) } == [[2, 1], [5], [1]])
        #expect(pages.flatMap(\.events).map(\.sequence) == Array(1...9))
        let commits = pages.flatMap(\.commits)
        #expect(commits.map(\.token) == tokens)
        #expect(commits.map(\.requestID) == ["r0", "r1", "r2", "r3"])
        #expect(commits.allSatisfy { $0.stamp.user == "ann" && $0.stamp.device == "phone" })
        #expect(try fixture.zone.history(since: tokens[0], until: tokens[2]).events.map(\.sequence) == Array(3...8))
        await expectError(.invalidArguments, mentioning: "Swap") {
            try fixture.zone.history(since: tokens[2], until: tokens[0])
        }
    }

    @Test func desiredKeysLimitEveryRead() async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.save(note("a", ["x": 1, "y": 2, "z": 3]))
        let keys = ["z", "missing", "x", "x"]
        let records =
            try zone.changes(desiredKeys: keys).records + zone.records(for: ["a"], desiredKeys: keys).records
            + zone.backfill(before: zone.currentToken(), desiredKeys: keys).records
            + zone.history(desiredKeys: keys).events.compactMap(\.change.record)
        #expect(records.map(\.fields) == Array(repeating: ["x": 1, "z": 3], count: 4))
        #expect(try zone.record(for: "a", desiredKeys: []).fields.isEmpty)
    }
}
