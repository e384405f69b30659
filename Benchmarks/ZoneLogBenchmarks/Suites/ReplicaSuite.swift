#if Benchmarks
import Foundation
import ZoneLogReplica

/// A new device, against the same records under a history and one ten times as long.
enum ReplicaSuite {
    static func run(_ session: Session) async throws {
        let settings = session.settings
        var sides: [ZoneLogSide] = []
        for length in [settings.events / 10, settings.events] {
            sides.append(try await session.makeStore(events: length, records: settings.records / 10))
        }

        /// From an empty directory to a synced replica.
        func newDevices(backfills: Bool) -> [() async throws -> Int] {
            sides.map { side in
                {
                    let replica = try Replica(
                        at: session.url(UUID().uuidString), transport: StoreTransport(side.store, user: "ann"),
                        options: Replica.Options(backfills: backfills))
                    defer { replica.close() }
                    try await replica.sync()
                    let count = try replica.zone(side.zones[0].id).records().count
                    if backfills { try requireAgreement("replica", count, side.zones[0].recordCount()) }
                    return backfills ? count : min(40, count)
                }
            }
        }
        let first = try await race("replica-first", runs: 4 * settings.runs, newDevices(backfills: false))
        let full = try await race("replica-full", runs: settings.runs, newDevices(backfills: true))
        session.report.add("replica-first/10x", first.seconds[1], first.seconds[0], unit: "s", target: .atMost(1.3))
        let rates = full.seconds.map { Double(full.answer) / $0 }
        session.report.add("replica-full/10x", rates[1], rates[0], unit: "records/s")
        try await ChatSuite.run(session)
    }
}
#endif
