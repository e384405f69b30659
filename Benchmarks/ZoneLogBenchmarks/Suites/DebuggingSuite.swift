#if Benchmarks
import Foundation
import ZoneLog

/// Rehearsal and a revert, on one history and on ten times the events and records.
enum DebuggingSuite {
    private static var damagedCount: Int { 400 }

    static func run(_ session: Session) async throws {
        let (events, records) = (session.settings.events, session.settings.records)
        let sides = [
            try await session.makeStore(events: events, records: records),
            try await session.makeStore(events: events / 10, records: records / 10),
        ]
        let (large, small) = (try await rehearse(sides[0].store), try await rehearse(sides[1].store))
        session.report.addRates(
            "rehearse/replay", count: events, [large.seconds, try await replay(sides[0].store, in: session)],
            unit: "events/s", atLeast: 1)
        // It remembers the parents that it has met, up to a limit. So this has the same records, and only more history.
        let long = try await rehearse(session.makeStore(events: events, records: records / 10, suffix: "-long").store)
        session.report.add("rehearse-memory/10x", long.heap, small.heap, unit: "B", target: .atMost(1.3))

        var times: [[Double]] = [[], []]
        for _ in 0..<max(5, session.settings.runs) {
            for (index, side) in sides.enumerated() { times[index].append(try await revertDamage(in: side.zones[0])) }
        }
        session.report.add("revert/10x", times[0].median, times[1].median, unit: "s", target: .atMost(1.5))
    }

    /// The rules of `RuleSuite`, and one that refuses each deletion, so that the heap is sampled all the way.
    private static func rehearse(_ store: Store) async throws -> (seconds: Double, heap: Double) {
        let refusing = try Rule(name: "keep", recordType: "Message", operations: [.delete], require: "$user != $owner")
        let rehearsal = Rehearsal(rules: try RuleSuite.rules() + [refusing])
        var (heap, count, result) = (HeapGauge(), 0, Rehearsal.Result?.none)
        let time = try await seconds {
            result = try store.rehearse(rehearsal) { _ in
                if count % 16 == 0 { heap.sample() }
                count += 1
            }
        }
        var deletions = 0
        for try await commit in store.playback() { deletions += commit.changes.count { $0.after == nil } }
        try requireAgreement("rehearse/replay", deletions, result?.refusalsByRule["keep"])
        return (time, Double(heap.peak))
    }

    private static func replay(_ store: Store, in session: Session) async throws -> Double {
        let file = session.url("export")
        try Data().write(to: file)
        let output = try FileHandle(forWritingTo: file)
        try store.export { try output.write(contentsOf: $0) }
        let (input, copy) = (try FileHandle(forReadingFrom: file), try Store(at: session.url("copy")))
        return try await seconds { try await copy.replay { try input.read(upToCount: 1 << 16) } }
    }

    /// One commit blanks half of some messages and deletes the others.
    private static func revertDamage(in zone: Zone) async throws -> Double {
        let victims = try zone.changes(since: nil, recordTypes: ["Message"], limit: damagedCount).records
        let damage = try await zone.modify(
            victims.enumerated().map { index, record in
                var blank = record
                blank["text"] = ""
                return index % 2 == 0 ? .save(blank) : .delete(record.id)
            })
        let time = try await seconds { try await zone.planRevert(of: .token(damage.token)).apply() }
        try requireAgreement(
            "revert/10x", victims.map(\.fields), zone.records(for: victims.map(\.id)).records.map(\.fields))
        return time
    }
}
#endif
