import Foundation
import Testing
import ZoneLogReplica

struct LiveQueryTests {
    @Test func onlyAWriteThatCanTouchTheAnswerRunsItAgain() async throws {
        let rig = try await Rig(.inProcess)
        let phone = try rig.device("phone").replica
        let zone = try await phone.createZone(named: "Chats")
        func message(_ name: String, in chat: Record.ID) -> Record {
            note(name, type: "Message", owned(by: chat).merging(["text": "Hi", "likes": 0]) { $1 })
        }
        try await zone.modify(saving: [note("a"), note("b")] + (0..<5).map { message("a\($0)", in: "a") })
        var live = zone.observe(Message.self, where: .equal("owner", Record.ID("a")), newest: 2).makeAsyncIterator()
        var count = phone.observeCount(matching: Query("Message")).makeAsyncIterator()
        #expect(try await live.next()?.map(\.id) == ["a4", "a3"])
        #expect(try await count.next() == 5)

        try await zone.save(message("b0", in: "b"))
        try await zone.update("a0", .increment("likes"))
        try await zone.update("a", .increment("count"))
        try await zone.delete("b")
        try await phone.defaultZone.save(message("elsewhere", in: "a"))
        #expect(try live.nextIfChanged() == nil && live.runCount == 1)
        #expect(try count.nextIfChanged() == 6)

        try await zone.set("a4", ["unknown": 1])
        try await phone.sync()
        #expect(try live.nextIfChanged() == nil)
        try await zone.update("a3", .increment("likes"))
        #expect(try live.nextIfChanged()?.map(\.likes) == [0, 1])

        try await rig.store.chats.save(note("holder", parent: "a"))
        try await zone.delete("a")
        #expect(try live.nextIfChanged()?.isEmpty == true)
        try await phone.sync()
        #expect(try live.nextIfChanged()?.map(\.id) == ["a4", "a3"])
        try await phone.deleteZone(named: "Chats")
        #expect(try await live.next()?.isEmpty == true)
        phone.close()
        #expect(try await live.next() == nil)
    }

    @MainActor @Test func aViewsValueFollowsItsQuery() async throws {
        let rig = try await Rig(.inProcess)
        let zone = try rig.device("phone").replica.defaultZone
        let (shown, broken) = (LiveValue(zone.observe(Message.self)), LiveValue(zone.observe(Query("no type"))))
        try await zone.save(Message(id: "a", text: "Hi"))
        try await eventually { @Sendable in
            await MainActor.run { shown.value?.map(\.text) == ["Hi"] && broken.error != nil }
        }
    }

    @Test func aQueryWithItsIndexReadsNoMoreThanItsPage() async throws {
        let rig = try await Rig(.inProcess)
        try await rig.store.chats.modify(
            saving: (0..<2_500).map { note("n\($0)", ["chat": .int64($0 % 5), "text": .string("word\($0 % 500)")]) })
        let phone = try rig.device("phone").replica
        try await phone.sync()
        let queries = [
            Query("Note", where: .equal("chat", 1), sortedBy: [.descending("creationDate")]),
            Query("Note", where: .anyWord(of: "WORD7")),
            Query("Note", where: .text("text", beginsWith: "word499")),
        ]
        for query in queries {
            #expect(try phone.chats.recordsRead(for: query, limit: 10) == 2_500)
            try await eventually { try phone.chats.recordsRead(for: query, limit: 10) <= 11 }
        }
    }

    /// The server answers for a zone that is sent each edit at once, while the device sends its own only now and then.
    @Test(.serialized, arguments: seeds(count: 2, inFull: 5))
    func queriesAndLiveQueriesGiveTheServersAnswers(seed: UInt64) async throws {
        var generator = QueryGenerator(random: SeededRandom(state: seed))
        let (rig, twin) = (try await Rig(.inProcess), try await Fixture())
        let phone = try rig.device("phone").replica
        let zoneNames = ["Chats", "More"]
        for database in [rig.store.privateDatabase(for: "ann"), twin.database] {
            for name in zoneNames {
                let zone = try await database.createZone(named: name)
                try await zone.modify(saving: (0..<3).map { note("root\($0)", type: "Root") })
                try await zone.modify(
                    saving: ["Note", "Other"].map {
                        note("teacher\($0)", type: $0, ["number": 0.5, "lastModifiedUserRecordID": 0.5])
                    })
            }
        }
        try await phone.sync()
        func edit(_ count: Int) async throws {
            let (name, isLocal) = (generator.random.pick(zoneNames), generator.random.chance(60))
            if !isLocal { try await phone.sync() }
            for id in Set((0..<count).map { _ in generator.name() }).sorted().map({ Record.ID($0) }) {
                let record = generator.random.chance(20) ? nil : generator.record(named: id.name)
                for zone in [twin.database.zone(named: name)]
                    + (isLocal ? [] : [rig.store.privateDatabase(for: "ann").zone(named: name)])
                {
                    try await zone.modify([record.map { .save($0, savePolicy: .replace) } ?? .delete(id)])
                }
                guard isLocal else { continue }
                guard let record else {
                    try await phone.zone(named: name).delete(id)
                    continue
                }
                var edited = try phone.zone(named: name).recordIfPresent(for: id) ?? record
                for key in Set(edited.fields.keys).union(record.fields.keys) { edited[key] = record[key] }
                edited.parent = record.parent
                try await phone.zone(named: name).save(edited)
            }
            if !isLocal { try await phone.sync() }
        }
        func text(_ records: some Sequence<Record>) -> [String] { records.map(\.description) }
        for _ in 0..<8 { try await edit(20) }

        var (answered, spared) = (0, 0)
        for _ in 0..<30 {
            let tests = (0..<generator.random.pick([0, 1, 1, 1, 2, 2])).map { _ in generator.test() }
            let sorts = (0..<generator.random.pick([0, 1, 1, 2])).map { _ in generator.sort().key }
            let query = Query(
                "Note",
                where: try Filter(
                    (["TRUEPREDICATE"] + tests.map(\.predicate)).joined(separator: " AND "),
                    arguments: tests.flatMap(\.arguments)), sortedBy: sorts)
            // The twin's dates are its own, so only the real server can answer for those.
            let needsRealServer = (query.filter.tests.compactMap(\.key) + sorts.map(\.key)).contains {
                [.creationDate, .modificationDate].contains($0.possibleSystem)
            }
            let (isAcrossZones, limit) = (generator.random.chance(40), generator.random.pick([1, 3, 10, 200]))
            let source: any RecordSource = isAcrossZones ? phone : phone.chats
            if generator.random.chance(70) { try await source.buildIndexes(for: query) }
            var (live, shown) = (source.observe(query, limit: limit).makeAsyncIterator(), [String]())
            for _ in 0..<3 {
                try await edit(2)
                if needsRealServer { try await phone.sync() }
                let database = needsRealServer ? rig.store.privateDatabase(for: "ann") : twin.database
                let truth = try text(
                    (isAcrossZones
                        ? database.records(matching: query, limit: 1_000)
                        : database.zone(named: "Chats").records(matching: query, limit: 1_000)).records)
                var (paged, cursor): ([String], QueryCursor?) = ([], nil)
                repeat {
                    let page = try source.page(matching: query, limit: max(3, limit), cursor: cursor)
                    (paged, cursor) = (paged + text(page), try page.cursor.map { try QueryCursor($0.description) })
                } while cursor != nil
                shown = try live.nextIfChanged().map(text) ?? shown
                try #require(
                    paged == truth && (try source.count(matching: query)) == truth.count,
                    "ZONELOG_SEED=\(seed): \(query)")
                try #require(shown == Array(truth.prefix(limit)), "ZONELOG_SEED=\(seed): \(query)")
                if !truth.isEmpty { answered += 1 }
            }
            spared += 3 - live.runCount
        }
        #expect(answered > 25 && spared > 5)
        #expect(try phone.rejectedEdits().isEmpty)
    }

    @Test func oneThatStartsAfterCloseEnds() async throws {
        let rig = try await Rig(.inProcess)
        let phone = try rig.device("phone").replica
        phone.close()
        var live = phone.observe(Query("Note")).makeAsyncIterator()
        #expect(try await live.next() == nil)
    }
}
