#if Benchmarks
import ZoneLog

/// The same batches, written to a store with three rules that each save has to pass, and to one with none.
enum RuleSuite {
    private static let requirements: [(operations: Set<Rule.Operation>, require: String)] = [
        ([.update, .delete], "$old.creatorUserRecordID == $user OR $user == $owner"),
        ([.create, .update], "$new.text.length <= 4000 AND $parent.locked != 1"),
        ([.create, .update], "$old == nil OR $new.sentAt >= $old.sentAt"),
    ]

    static func rules() throws -> [Rule] {
        try requirements.enumerated().map {
            try Rule(name: "rule-\($0)", recordType: "Message", operations: $1.operations, require: $1.require)
        }
    }

    static func run(_ session: Session) async throws {
        let settings = session.settings
        let sides = [try await ZoneLogSide(at: session.url("ruled")), try await ZoneLogSide(at: session.url("free"))]
        try await sides[0].store.setRules(rules())
        var workload = Workload(events: settings.events / 2, records: settings.records / 2)
        let chats = workload.chats()
        for side in sides { try await side.write(shares: chats.shares(for: 64)) }
        var (times, count): ([Double], Int) = ([0, 0], 0)
        while case let batches = workload.nextBatches(count: settings.sliceSize / 4), !batches.isEmpty {
            Status.show("rules-write", done: count, of: settings.events / 2)
            // Whichever goes second finds the batches in the processor's cache.
            for index in Bool.random() ? [0, 1] : [1, 0] {
                times[index] += try await seconds { try await sides[index].write(batches: batches) }
            }
            count += batches.joined().count
        }
        try requireAgreement("the final state", sides[0].changes(from: .thorough), sides[1].changes(from: .thorough))
        session.report.addRates("rules-write/none", count: count, times, unit: "events/s", atLeast: 0.85)
    }
}
#endif
