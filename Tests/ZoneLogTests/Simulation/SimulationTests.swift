import Foundation
import Testing

@Suite struct SimulationTests {
    static let runs = seeds(count: 8, inFull: 50)

    /// In turn, since each run holds a store open.
    private func tally(of seeds: [UInt64]) async throws -> [String: Int] {
        var tally: [String: Int] = [:]
        for seed in seeds {
            let world = try Simulation(seed: seed)
            do {
                try await world.run(steps: 300)
            } catch {
                Issue.record("Replay with: ZONELOG_SEED=\(seed) swift test --filter SimulationTests")
                throw error
            }
            tally.merge(world.tally, uniquingKeysWith: +)
        }
        return tally
    }

    @Test func theStoreAgreesWithTheModel() async throws {
        // In three rows, or it would run on alone long after the other tests.
        let tally = try await withThrowingTaskGroup(of: [String: Int].self) { rows in
            for row: UInt64 in 0..<3 { rows.addTask { try await self.tally(of: Self.runs.filter { $0 % 3 == row }) } }
            return try await rows.reduce([:]) { $0.merging($1, uniquingKeysWith: +) }
        }
        guard Self.runs.count >= 100 else { return }
        for occurrence in [
            "serverRecordChanged", "unknownItem", "referenceViolation", "serverRejectedRequest", "invalidArguments",
            "limitExceeded", "permissionFailure",
            "retry",
            "cascade", "converged", "page ran over", "restored", "compacted", "compaction stopped", "erasure",
            "alreadyShared", "guest wrote", "guest refused", "guest converged", "guest lost the zone", "replay",
            "mirror caught up", "past read", "zoneRecreated", "shared in a batch", "guest held several shares",
            "old token at the head", "old token behind", "follower agreed", "upload collected", "user erased",
        ] {
            #expect(tally[occurrence, default: 0] >= 10, "The runs hardly reach: \(occurrence)")
        }
    }
}
