import Foundation
import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogReplica

func rule(
    _ require: String, on operations: Set<Rule.Operation> = [.create, .update, .delete], named name: String = "r",
    message: String? = nil
) throws -> Rule {
    try Rule(name: name, recordType: "Note", operations: operations, require: require, message: message)
}

@Suite struct RuleTests {
    static let verdicts: [String: Bool] = [
        "$new.n == 2 AND $old.n == 1": true, "$new.n > $old.n": true, "$new.n < 2.5 && 1.5 < $new.n": true,
        "$new.x == 3": true, "$new.big > 9007199254740992.0": true, "n == 2": true, "$new.n BETWEEN {3, 4}": false,
        "$new.n == 1 OR $new.n == 2 AND FALSEPREDICATE": false, "NOT ($new.n == 1 || $new.n == 3)": true,
        "$new.text == 'Café'": true, "$new.text == 'café'": false, "$new.text == 'Cafe\\u0301'": false,
        "$new.text ==[cd] 'CAFE'": true, "$new.text BEGINSWITH 'Ca'": true, "$new.text.length == 4": true,
        "$new.blob.length == 2": true, "$new.blob == $old.blob": true, "$new.place == $old.place": false,
        "$new.none == nil": true, "$new.none != 1": true, "$new.none < 1 OR $new.none >= 1": false,
        "$new.none.length <= 9": false, "$new.none == $old.none": true, "$new.n != nil": true, "$new.n == '2'": false,
        "$new.tags.@count == 2": true, "$new.tags CONTAINS $user": true, "$user IN $new.tags": true,
        "ALL $old.tags IN $new.tags": true, "ALL $new.tags IN $old.tags": false, "ANY $new.tags BEGINSWITH 'b'": true,
        "NONE $new.tags == 'bo'": false, "$new.tags == {'ann', 'bo'}": true, "$new.text CONTAINS 'a'": false,
        "$old.creatorUserRecordID == $user AND $user == $owner": true, "$new.createdUserRecordName == 'ann'": true,
        "$new.#creatorUserRecordID == 'mallory'": true, "$new.creatorUserRecordID == 'mallory'": false,
        "$new.chat == $parent AND $parent.recordType == 'Chat' AND $parent.locked == 0": true,
        "$new.modificationDate >= $old.creationDate": true, "$roles.@count == 0": true, "$new.recordID == 'a'": true,
    ]

    @Test func eachConditionMeansWhatTheDocsSay() async throws {
        let fixture = try await Fixture()
        let place = { Value.location(Location(latitude: $0, longitude: 0)) }
        try await fixture.zone.save(note("chat", type: "Chat", ["locked": false]))
        let old = note("a", parent: "chat", ["n": 1, "tags": ["bo"], "blob": .bytes(Data([1, 2])), "place": place(1)])
        let new = note(
            "a",
            [
                "n": 2, "x": 3.0, "big": 9_007_199_254_740_993, "text": "Café", "tags": ["ann", "bo"],
                "place": place(2),
                "chat": .reference(to: "chat"), "creatorUserRecordID": "mallory",
            ])
        for (require, holds) in Self.verdicts {
            try await fixture.store.setRules([])
            try await fixture.zone.save(old, savePolicy: .replace)
            try await fixture.store.setRules([rule(require)])
            let result = try await fixture.zone.modify(
                saving: [new], savePolicy: .changedKeys, options: ModifyOptions(isAtomic: false))
            #expect(result.errors.map(\.rule) == (holds ? [] : ["r"]), "\(require)")
        }
    }

    @Test(arguments: [
        ("$new.n == ", 11, "the end"), ("$usr == 'a'", 1, "Did you mean user?"), ("$user == admin", 10, "quotes"),
        ("user == $owner", 1, "$user"), ("$new.chat.title == 'a'", 11, "reference"), ("$new.n < nil", 8, "nil"),
        ("$new.n IN 1", 8, "list"), ("$new.n BETWEEN {1}", 8, "two"), ("$new.n == %@", 11, "arguments"),
        ("self CONTAINS 'a'", 1, "validator"), ("$new.n ==[x] 1", 10, "modifier"), ("($new.n == 1", 13, "\")\""),
        ("$new.recordChangeTag == 1", 6, "tag"), ("$old.n == 1", 1, "no $old"), ("", 1, "the end"),
        ("$new.n LIKE 'a'", 8, "validator"),
    ])
    func aMistakeNamesItsRuleAndColumn(require: String, column: Int, advice: String) async {
        await expectError(.invalidArguments, mentioning: "\"slip\"", "Column \(column):", advice) {
            try rule(require, on: [.create], named: "slip")
        }
    }

    @Test func theOperationIsWhatWouldHappenAndACascadeIsNotJudged() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("chat", type: "Chat"), note("a", owned(by: "chat"))])
        try await fixture.store.setRules([
            rule("FALSEPREDICATE", on: [.update], named: "u"),
            rule("FALSEPREDICATE", on: [.delete], named: "d", message: "Keep it."),
        ])
        let items: [Modification] = [
            .save(note("a"), savePolicy: .replace), .save(note("b"), savePolicy: .changedKeys), .delete("c"),
        ]
        let error = await expectError(.permissionFailure, mentioning: "\"u\"", "update") {
            try await fixture.zone.modify(items)
        }
        #expect(error?.itemErrors.map(\.code) == [.permissionFailure, .batchRequestFailed, .batchRequestFailed])
        for _ in 0..<2 {
            let result = try await fixture.zone.modify(
                items, options: ModifyOptions(isAtomic: false, requestID: "once"))
            #expect(result.errors.map(\.rule) == ["u"] && result.savedRecords.map(\.id) == ["b"])
        }
        #expect(await expectError(.permissionFailure) { try await fixture.zone.delete("a") }?.message == "Keep it.")
        try await fixture.zone.delete("chat")
        try await fixture.zone.erase("b")
        #expect(try fixture.zone.recordCount() == 0)
    }

    @Test func givingARecordAnOwnerIsJudgedAsItsDeletion() async throws {
        let gains = Locked<Set<Record.ID>>([])
        let fixture = try await Fixture { options in
            options.validator = { review in
                let ids = review.changes.filter(\.gainsOwner).map(\.id)
                gains.withLock { $0.formUnion(ids) }
            }
        }
        try await fixture.store.setRules([rule("$old.kept != 1", on: [.delete], named: "keep")])
        let kept = owned(by: "chat").merging(["kept": 1]) { $1 }
        try await fixture.zone.modify(saving: [note("chat"), note("bait"), note("a", kept), note("b")])
        let theft = await expectError(.permissionFailure) {
            try await fixture.zone.save(note("a", owned(by: "bait")), savePolicy: .changedKeys)
        }
        #expect(theft?.rule == "keep" && theft?.message.contains("give a new owner to the record") == true)
        try await fixture.zone.modify(
            saving: [note("a", ["friend": .reference(to: "bait")]), note("b", owned(by: "bait"))],
            savePolicy: .changedKeys)
        try await fixture.zone.delete("bait")
        #expect(try await fixture.zone.names() == ["chat", "a"] && gains.withLock { $0 } == ["b"])
    }

    @Test(arguments: ["$user IN $parent.members", "$user IN[c] $parent.members", "ANY $parent.members == $user"])
    func aParentsLongListIsJudgedOffTheWriter(require: String) async throws {
        let threads = Locked<[pthread_t]>([])
        let fixture = try await Fixture { $0.validator = { _ in threads.withLock { $0.append(pthread_self()) } } }
        let members = (0..<60_000).map { Value.string("u\($0)") }
        try await fixture.zone.modify(saving: [
            note("in", ["members": .list(Value.List(members + ["ann"], of: .string))]),
            note("out", ["members": .list(Value.List(members, of: .string))]),
        ])
        try await fixture.store.setRules([rule(require)])
        let result = try await fixture.zone.modify(
            saving: [note("a", parent: "in"), note("b", parent: "out"), note("c", parent: "in")],
            options: ModifyOptions(isAtomic: false))
        #expect(result.savedRecords.map(\.id) == ["a", "c"])
        // The first write, with no rules to judge it, was the writer's.
        #expect(threads.withLock { $0.count == 2 && $0[0] != $0[1] })
    }

    @Test func aParentIsAsTheBatchLeavesIt() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("open", ["locked": 0]), note("shut", ["locked": 1])])
        try await fixture.store.setRules([
            rule("$parent.locked != 1", named: "open"), rule("$new.bad == nil", named: "good"),
        ])
        func refusals(_ records: Record...) async throws -> [String] {
            try await fixture.zone.modify(
                saving: records, savePolicy: .changedKeys, options: ModifyOptions(isAtomic: false)
            )
            .errors.map { "\($0.recordID?.name ?? "") \($0.rule ?? "")" }
        }
        #expect(
            try await refusals(note("a", parent: "shut"), note("shut", ["locked": 0, "bad": 1])) == [
                "a open", "shut good",
            ])
        #expect(try await refusals(note("b", parent: "open"), note("open", ["locked": 1, "bad": 1])) == ["open good"])
        #expect(try await refusals(note("c", parent: "open"), note("open", ["locked": 1])) == ["c open"])
        #expect(try await refusals(note("d", parent: "shut"), note("shut", ["locked": 0])) == [])
    }

    @Test func aRefusalTellsAParticipantNothingHidden() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [
            note("secret", ["locked": 1]), note("root", parent: "secret"), note("anns", parent: "root"),
        ])
        let share = try await fixture.zone.setLinkPermission(.readWrite, of: fixture.zone.share("root"))
        try await fixture.store.sharedDatabase(for: "bo").acceptShare(link: share.link)
        try await fixture.store.setRules([
            rule("$parent.locked != 1 AND $new.parent != 'secret'", named: "open"),
            rule("$old.creatorUserRecordID == $user OR $user == $owner", on: [.delete], named: "own"),
        ])
        let bos = fixture.store.sharedDatabase(for: "bo").zone(fixture.zone.id)
        await expectError(.permissionFailure) { try await fixture.zone.update("root", .increment("n")) }
        #expect(try await bos.update("root", .increment("n"))["n"] == 1)
        #expect(await expectError(.permissionFailure) { try await bos.save(note("x", parent: "secret")) }?.rule == nil)
        #expect(await expectError(.permissionFailure) { try await bos.delete("anns") }?.rule == "own")
        try await bos.delete("secret")
        try await bos.modify(saving: [note("b1", parent: "root"), note("b2", parent: "root")])
        try await bos.delete("b1")
        try await fixture.zone.delete("b2")
        #expect(try await fixture.zone.names() == ["secret", "root", "anns"])
    }

    @Test func inThePublicDatabaseOnlyTheOperatorIsTheOwner() async throws {
        let fixture = try await Fixture()
        try await fixture.store.setRules([rule("$user == $owner OR 'Editor' IN $roles")])
        await expectError(.permissionFailure) {
            try await fixture.store.publicDatabase(for: "_operator").defaultZone.save(note("a"))
        }
        try await fixture.store.publicDatabase(for: "bo", roles: ["Editor"]).defaultZone.save(note("b"))
        try await fixture.store.publicDatabaseAsOperator().defaultZone.save(note("c"))
    }

    @Test(arguments: [32, 0]) func noInterleavingGetsACounterPastItsBound(decidingSteps: Int) async throws {
        let fixture = try await Fixture { $0.decidingSteps = decidingSteps }
        try await fixture.zone.save(note("seats"))
        try await fixture.store.setRules([rule("$new.taken <= 120")])
        let zones = [fixture.zone, try fixture.scratch.open().chats]
        let granted = try await withThrowingTaskGroup { group in
            for writer in 0..<50 {
                group.addTask {
                    var seats: [Int64?] = []
                    for _ in 0..<4 {
                        do {
                            seats.append(
                                try await zones[writer % 2].update("seats", .increment("taken"))["taken"]?.int64)
                        } catch ZoneLogError.Code.permissionFailure {}
                    }
                    return seats
                }
            }
            return try await group.reduce(into: [], +=)
        }
        #expect(granted.compactMap(\.self).sorted() == Array(1...120))
    }

    @Test func rulesAreLoggedAndNeverBindAReplay() async throws {
        let (fixture, copy) = (try await Fixture(), try Scratch())
        try await fixture.zone.save(note("before", ["n": 9]))
        let rules = [try rule("$new.n < 5 OR $user == 'cy'", message: "Fewer.")]
        try await fixture.store.setRules(rules)
        let (refused, once) = (
            [note("x", ["n": 9]), note("y", ["n": 1])], ModifyOptions(isAtomic: false, requestID: "r")
        )
        try await fixture.zone.modify(saving: refused, options: once)
        try await fixture.store.setSchema(environment: .production)
        await expectError(.invalidArguments, mentioning: "Two rules") {
            try await fixture.store.setRules(rules + rules)
        }

        let store = try copy.open { $0.validator = { _ in Issue.record("A replay was judged.") } }
        try await store.replay(fixture.store.exported())
        #expect(try store.rules() == rules && store.chats.recordCount() == 2 && store.verify().problems.isEmpty)
        #expect(try await store.chats.modify(saving: refused, options: once).errors.map(\.rule) == ["r"])
        #expect(try !fixture.store.exported(ExportOptions(redacts: true)).contains("$user"))
    }

    @Test func theWebAndAReplicaNameTheRule() async throws {
        try await ProxyRig.run { rig in
            try await rig.site.fixture.store.setRules([rule("$new.n == 1", named: "one", message: "Only one.")])
            let reply = try await rig.site.modify(#"{"operationType":"create","record":{"recordType":"Note"}}"#)[0]
            #expect(
                ["serverErrorCode", "rule", "reason"].map { reply[$0].string } == ["ACCESS_DENIED", "one", "Only one."])
            try await rig.phone.chats.save(note("a"))
            try await rig.phone.sync()
            #expect(try rig.phone.rejectedEdits().map { [$0.error.rule, $0.error.message] } == [["one", "Only one."]])
        }
    }

    static let file = """
        [{"name": "short", "recordType": "Note", "operations": ["create", "update"],
          "require": "$new.text.length <= 3", "message": "Too long."}]
        """

    @Test func theCommandPrintsWhatItTakes() async throws {
        let tool = try Tool()
        let saved =
            "\u{FEFF}" + Self.file.replacing("\n", with: "\r\n\r\n").replacing("create", with: "Create") + "\r\n"
        #expect(try await tool.run("rules", "store", "--import", "-", input: saved).output == "The store has 1 rule.\n")
        let printed = try await tool.run("rules", "store").output
        let asJSON = try await tool.run("rules", "store", "--json").output
        for (store, input) in [("second", printed), ("third", asJSON), ("fourth", Self.file)] {
            #expect(try await tool.run("rules", store, "--import", "-", "--json", input: input).output == asJSON)
        }
        let batch =
            #"{"operations":[{"operationType":"create","record":{"recordType":"Note","fields":{"text":{"value":"four"}}}}]}"#
        #expect(try await tool.run("modify", "store", "Z", input: batch).errors.contains("Too long."))

        for (good, bad, words) in [
            ("<= 3", "<= $usr", ["Line 2", "\"short\"", "Column 21"]),
            ("\"message\"", "\"mesage\"", ["\"short\"", "Did you mean message?"]),
            ("\"update\"", "\"edit\"", ["Line 1", "\"short\"", "create, update or delete"]), ("}]", "}", ["not valid"]),
        ] {
            let outcome = try await tool.run(
                "rules", "store", "--import", "-", input: Self.file.replacing(good, with: bad))
            #expect(outcome.status == 1 && words.allSatisfy(outcome.errors.contains), "\(outcome.errors)")
        }
        #expect(try await tool.run("rules", "store").output == printed)
    }
}
