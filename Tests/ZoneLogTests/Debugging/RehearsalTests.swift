import Foundation
import Testing
import ZoneLogReplica

struct RehearsalTests {
    /// A change as a rule sees it.
    private struct Sight {
        let old: Record?, new: Record?, parent: Record?, user: String
    }

    private static let cases: [(operations: Set<Rule.Operation>, require: String, holds: @Sendable (Sight) -> Bool)] = [
        ([.create, .update], "$new.a != 3", { $0.new?["a"] != 3 }),
        (
            [.update], "$old.b == $new.b OR $old.creatorUserRecordID == $user",
            { $0.old?["b"] == $0.new?["b"] || $0.old?.created?.user == $0.user }
        ),
        ([.create, .update, .delete], "$parent.b != 2", { $0.parent?["b"] != 2 }),
        ([.delete], "$old.a != 1 OR $user == $owner", { $0.old?["a"] != 1 || $0.user == "ann" }),
    ]

    private static func rules() throws -> [Rule] {
        try cases.enumerated().map {
            try Rule(name: "\($0)", recordType: "Note", operations: $1.operations, require: $1.require)
        }
    }

    /// It refuses to undercut the record `r0` as it was before the commit.
    private static let validator: @Sendable (inout Review) throws -> Void = { review in
        let floor = try review.record(for: "r0")?["a"]?.int64
        for change in review.changes where floor == 4 && change.record?["b"] == 0 {
            review.refuse(change, because: "Too low")
        }
    }

    private func write(_ history: RandomHistory) async throws {
        for _ in 0..<4 {
            try await history.write(commits: 15)
            try? await history.share(history.random.pick(RandomHistory.names))
        }
    }

    @Test(arguments: seeds(count: 8, inFull: 30))
    func aStoresOwnRulesFindNothing(seed: UInt64) async throws {
        let history = try await RandomHistory(seed: seed) { $0.validator = Self.validator }
        try await history.store.setRules(Self.rules())
        try await write(history)
        let result = try history.store.rehearse(Rehearsal(rules: Self.rules(), validator: Self.validator)) {
            Issue.record("\($0)")
        }
        #expect(result.commitCount == history.past.count - 1 && result.refusalsByRule.count == 4)
    }

    @Test(arguments: seeds(count: 8, inFull: 30))
    func newRulesFindWhatAModelFinds(seed: UInt64) async throws {
        let history = try await RandomHistory(seed: seed)
        var roots: [Int: Set<Record.ID>] = [:]
        for _ in 0..<60 {
            if history.random.chance(15) { try? await history.share(history.random.pick(RandomHistory.names)) }
            roots[history.past.count] = try Set(history.zone.shares().compactMap(\.root))
            try await history.write(commits: 1)
        }
        var expected: [String] = []
        for (index, commit) in try history.zone.history(limit: 10_000).commits.enumerated() {
            let (before, after, user) = (history.past[index].state, history.past[index + 1].state, commit.stamp.user)
            var refusedByValidator: [String] = []
            for event in commit.events where event.change.deletion?.cause == nil {
                let (id, old, new) = (event.change.id, before[event.change.id], event.change.record)
                func refusal(_ operation: Rule.Operation, new: Record?, parent: Record?) -> Int? {
                    let parent = user == "bo" && roots[index + 1]?.contains(id) == true ? nil : parent
                    return Self.cases.firstIndex {
                        (new ?? old)?.type == "Note" && $0.operations.contains(operation)
                            && !$0.holds(Sight(old: old, new: new, parent: parent, user: user))
                    }
                }
                var rule = refusal(
                    new == nil ? .delete : old == nil ? .create : .update, new: new,
                    parent: (new ?? old)?.parent.flatMap { after[$0] })
                if let old, let owner = new?["owner"], owner != old["owner"] {
                    rule = rule ?? refusal(.delete, new: nil, parent: old.parent.flatMap { after[$0] ?? before[$0] })
                }
                if let rule {
                    expected.append("\(event.sequence) \(id.name) \(user) \(rule)")
                } else if before["r0"]?["a"] == 4 && new?["b"] == 0 {
                    refusedByValidator.append("\(event.sequence) \(id.name) \(user) Too low")
                }
            }
            expected += refusedByValidator
        }
        var found: [String] = []
        let result = try history.store.rehearse(
            Rehearsal(rules: Self.rules(), zoneID: history.zone.id, validator: Self.validator)
        ) {
            found.append("\($0.sequence) \($0.recordID.name) \($0.stamp.user) \($0.rule ?? $0.message)")
        }
        #expect(found == expected && !found.isEmpty)
        #expect(result.refusalsByRule.values.reduce(result.refusalsByValidator, +) == found.count)
    }

    @Test func thePublicDatabaseGoesByTheRolesThatAreGiven() async throws {
        let fixture = try await Fixture()
        let rules = [
            try Rule(
                name: "staff", recordType: "Note", operations: [.create],
                require: "'staff' IN $roles OR $user == $owner")
        ]
        try await fixture.store.setRules(rules)
        try await fixture.store.publicDatabase(for: "bo", roles: ["staff"]).defaultZone.save(note("a"))
        try await fixture.store.publicDatabaseAsOperator().defaultZone.modify(saving: [note("b"), note("c")])
        try await fixture.store.publicDatabaseAsOperator().defaultZone.erase("c")
        var rehearsal = Rehearsal(rules: rules)
        #expect(try fixture.store.rehearse(rehearsal).refusalsByRule == ["staff": 1])
        rehearsal.roles["bo"] = ["staff"]
        let result = try fixture.store.rehearse(rehearsal)
        #expect(result.refusalsByRule == ["staff": 0] && result.erasedCount == 2)
    }
}
