import Foundation
import Testing

@Suite struct SimulationTests {
    /// `ZONELOG_SEED=17` replays one run, and `ZONELOG_SEEDS=5000` does more of them.
    static let seeds: [UInt64] = {
        let environment = ProcessInfo.processInfo.environment
        if let seed = environment["ZONELOG_SEED"].flatMap({ UInt64($0) }) { return [seed] }
        return Array(0..<(environment["ZONELOG_SEEDS"].flatMap { UInt64($0) } ?? 100))
    }()

    /// In turn, since each run holds a store open.
    @Test func theStoreAgreesWithTheModel() async throws {
        var tally: [String: Int] = [:]
        for seed in Self.seeds {
            let world = try Simulation(seed: seed)
            do {
                try await world.run(steps: 300)
            } catch {
                Issue.record("Replay with: ZONELOG_SEED=\(seed) swift test --filter SimulationTests")
                throw error
            }
            tally.merge(world.tally, uniquingKeysWith: +)
        }
        guard Self.seeds.count >= 100 else { return }
        for occurrence in [
            "serverRecordChanged", "unknownItem", "referenceViolation", "serverRejectedRequest", "invalidArguments",
            "limitExceeded",
            "retry",
            "cascade", "converged", "page ran over", "restored", "compacted", "compaction stopped", "erasure",
            "alreadyShared", "guest wrote", "guest refused", "guest converged", "guest lost the zone", "replay",
            "mirror caught up", "past read", "zoneRecreated",
        ] {
            #expect(tally[occurrence, default: 0] >= 10, "The runs hardly reach: \(occurrence)")
        }
    }
}
