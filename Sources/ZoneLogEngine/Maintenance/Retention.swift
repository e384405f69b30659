import Foundation
import ZoneLogState

extension Store {
    /// Compacts what is older than `age`, now and again and again, until the task is cancelled or the store closes.
    /// In a cluster, one node does so at a time.
    package func keepHistory(for age: Duration, reportError: @escaping @Sendable (any Error) -> Void) async {
        await onOneNode(as: "retention") { await keepDroppingHistory(olderThan: age, reportError: reportError) }
    }

    private func keepDroppingHistory(olderThan age: Duration, reportError: @Sendable (any Error) -> Void) async {
        let pause = min(max(age / 10, .seconds(1)), .seconds(3_600))
        await withTaskExecutorPreference(lanes["retention"]) {
            var mayBeUnfinished = true
            repeat {
                do {
                    let time = engine.options.clock() - age / .seconds(1)
                    try await dropHistory(before: time, finishingEarlierWork: mayBeUnfinished)
                    mayBeUnfinished = false
                } catch {
                    if Task.isCancelled || (error as? ZoneLogError)?.code == .storeClosed { return }
                    mayBeUnfinished = true
                    reportError(error)
                }
            } while (try? await Task.sleep(for: pause)) != nil
        }
    }

    /// As `compact(before:)`, but a zone with nothing new to drop costs the writer nothing.
    /// - Parameter finishingEarlierWork: Also sweeps each zone that has been compacted, in case that was stopped.
    package func dropHistory(before time: Date, finishingEarlierWork: Bool) async throws {
        var (compaction, hasWorked) = (Compaction(engine: engine), false)
        var nextPage: ByteString? = []
        while let start = nextPage {
            let (due, next) = try engine.read { [options = engine.options] tables in
                let page = try tables.zones.page(from: start, limit: Compaction.zonesAtOnce)
                let context = DecisionContext(tables: tables, options: options)
                let due = try page.zones.filter { id, _ in
                    guard !id.isView else { return false }
                    let zone = ZoneAddress(id)
                    return try !context.decideHorizons(of: zone, at: .time(time)).commits.isEmpty
                        || finishingEarlierWork && tables.zones.incarnations(of: zone).contains { $0.horizon != .start }
                }
                return (due, page.next)
            }
            let small = due.filter { $0.state.head <= Compaction.smallZone }.map(\.id)
            try await compaction.run(onEach: small[...], before: time)
            for zone in due where zone.state.head > Compaction.smallZone {
                try await compaction.run(on: ZoneAddress(zone.id), before: .time(time)) { _ in }
            }
            (nextPage, hasWorked) = (next, hasWorked || !due.isEmpty)
        }
        if hasWorked { try await engine.collectAssets() }
    }
}
