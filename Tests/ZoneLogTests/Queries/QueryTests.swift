import Foundation
import Testing
import ZoneLog

@Suite struct QueryTests {
    @Test func allOfATypeComesNewestFirstWithTwoKeysFiftyAtATime() async throws {
        let fixture = try await Fixture()
        for number in 0..<120 {
            try await fixture.zone.modify(
                saving: [note("w\(number)", ["genre": "Pop", "comments": "", "audio": .bytes(Data(count: 9))])],
                options: .init(time: day(number)))
        }
        let query = Query("Note", where: try Filter("TRUEPREDICATE"), sortedBy: [.descending(.creationDate)])
        let pages = fixture.zone.queryPages(matching: query, desiredKeys: ["genre", "comments"], limit: 50)
        #expect(try await pages.all().map(\.records.count) == [50, 50, 20])
        let records = try await pages.records.reduce(into: []) { $0.append($1) }
        #expect(records.map(\.id.name) == (0..<120).reversed().map { "w\($0)" })
        #expect(records.allSatisfy { $0.fields.keys.sorted() == ["comments", "genre"] })
    }

    @Test func aHostThatLiftsTheLimitOnPagesCanAskForAllAtOnce() async throws {
        let fixture = try await Fixture { $0.limits.pageRecords = .max }
        try await fixture.zone.modify(saving: notes(3))
        #expect(try fixture.zone.records(matching: Query("Note"), limit: .max).records.count == 3)
        try await fixture.zone.buildIndexes(for: Query("Note"))
        #expect(try fixture.zone.records(matching: Query("Note"), limit: .max).records.count == 3)
    }

    @Test(.timeLimit(.minutes(5))) func aQueryStartsItsOwnIndexAndThenReadsOnlyItsPage() async throws {
        let fixture = try await Fixture()
        for chat in 0..<10 {
            try await fixture.zone.modify(saving: notes(300, prefix: "\(chat)-", ["chat": .reference(to: "c\(chat)")]))
        }
        #expect(try fixture.store.statistics().tableBytes["entries"] == 0)
        let query = Query("Note", where: .equal("chat", Record.ID("c3")), sortedBy: [.descending(.creationDate)])
        let scanned = try fixture.zone.records(matching: query, limit: 50)
        #expect(scanned.plan.isScan && scanned.plan.recordsRead == 3_000)
        while try fixture.zone.records(matching: query).plan.isScan { try await Task.sleep(for: .milliseconds(20)) }
        for cursor in [nil, scanned.cursor] {
            let plan = try fixture.zone.records(matching: query, limit: 50, cursor: cursor).plan
            #expect(plan.recordsRead <= 52 && plan.indexRowsRead <= 53)
        }
        try await fixture.database.deleteZone(named: "Chats")
        #expect(try fixture.store.statistics().tableBytes["entries"] == 0)
    }

    @Test func thePlannerTakesTheNarrowerIndexOrTheOrderWhenMostMatch() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(
            saving: (0..<4_000).map { note("n\($0)", ["kind": "common", "rank": .int64(Int64($0))]) })
        for (predicate, choice) in [
            ("kind == 'common' AND rank < 5", "Note(rank, name)"), ("rank >= 5", "Note(name), in order"),
        ] {
            let query = Query("Note", where: try Filter(predicate))
            try await fixture.zone.buildIndexes(for: query)
            let plan = try fixture.zone.records(matching: query, limit: 10).plan
            #expect(plan.description.contains(choice) && plan.recordsRead < 20, "\(plan)")
        }
    }

    @Test(arguments: [false, true]) func aQueryAcrossZonesHasOneOrder(isIndexed: Bool) async throws {
        let fixture = try await Fixture { $0.buildsIndexes = false }
        for name in ["B", "A", "_defaultZone"] {
            try await fixture.database.createZone(named: name).modify(saving: [
                note("same", ["rank": 1]), note("own" + name, ["rank": name == "A" ? 2 : 0]),
            ])
        }
        try await fixture.store.privateDatabase(for: "bob").defaultZone.save(note("hidden", ["rank": 1]))
        let query = Query("Note", sortedBy: [.descending("rank")])
        if isIndexed { try await fixture.database.buildIndexes(for: query) }
        for limit in [1, 2, 200] {
            let pages = try await fixture.database.queryPages(matching: query, limit: limit).all()
            let found = pages.flatMap { zip($0.zoneIDs, $0.records).map { "\($0.name)/\($1.id.name)" } }
            #expect(
                found == ["A/ownA", "A/same", "B/same", "_defaultZone/same", "B/ownB", "_defaultZone/own_defaultZone"])
            #expect(try pages.last?.token == fixture.database.currentToken())
        }
    }

    @Test func followingAQuerysTokenMissesNoWrite() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: notes(40))
        let writer = Task { for record in notes(60, prefix: "a") { try await fixture.zone.save(record) } }
        let pages = try await fixture.zone.queryPages(matching: Query("Note"), limit: 1).all()
        try await writer.value
        let followed = try await fixture.zone.allChanges(since: pages.last?.token)
        #expect(Set(pages.flatMap(\.records).map(\.id) + followed.map(\.id)).count == 100)
    }

    @Test func theFirstMatchIsFoundEvenIfItDidNotLast() async throws {
        let fixture = try await Fixture()
        for (number, balance) in [5, 3, -1, 4, -2, 6].enumerated() {
            try await fixture.zone.modify(
                saving: [note("a", ["balance": .int64(Int64(balance))])], savePolicy: .allKeys,
                options: .init(time: day(number)))
        }
        let query = Query("Note", where: .less("balance", than: 0))
        #expect(try await fixture.zone.firstCommit(matching: query)?.stamp.time == day(2))
        #expect(try await fixture.zone.firstCommit(matching: query, since: .time(day(5))) == nil)
        await expectError(.invalidArguments, mentioning: "already") {
            try await fixture.zone.firstCommit(matching: query, since: .time(day(2))) as Any
        }
    }

    @Test func erasedTextIsInNoIndexOfABackup() async throws {
        let (fixture, backup) = (try await Fixture(), try Scratch())
        try await fixture.zone.modify(
            saving: [note("s", ["text": .string((0..<3_000).map { "needle\($0)" }.joined(separator: " "))])]
                + notes(500, ["text": "zebra mouse"]))
        try await fixture.zone.buildIndexes(for: Query("Note", where: .anyWord(of: "zebra")))
        try await fixture.zone.erase("s")
        try fixture.store.backUp(to: backup.storeURL)
        #expect(try !backup.fileContains("needle"))
        #expect(
            try backup.open().chats.records(matching: Query("Note", where: .anyWord(of: "zebra"))).records.count == 200)
    }
}
