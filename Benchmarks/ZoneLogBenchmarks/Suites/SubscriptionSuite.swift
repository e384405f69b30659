#if Benchmarks
import ZoneLog

/// The same lone writes in two stores, one of which has subscriptions on other zones. A host follows both.
enum SubscriptionSuite {
    static func run(_ session: Session) async throws {
        let userCount = max(2, session.settings.events / 1_000)
        let sides = [try await ZoneLogSide(at: session.url("with")), try await ZoneLogSide(at: session.url("without"))]
        for (side, perUser) in zip(sides, [10, 0]) {
            try await withThrowingDiscardingTaskGroup { group in
                for user in 0..<userCount {
                    group.addTask {
                        let database = side.store.privateDatabase(for: "user-\(user)")
                        let zone = try await database.createZone(named: "Chats")
                        for number in 0..<perUser {
                            try await database.save(
                                .query(
                                    id: "s\(number)", Query("Message", where: .equal("author", "user-\(number)")),
                                    in: zone.id))
                        }
                    }
                }
            }
        }
        let hosts = try sides.map { try $0.store.notifications() }.map { stream in
            Task { try await stream.first { _ in true } }
        }
        defer { for host in hosts { host.cancel() } }

        var workload = Workload(events: 2_000, records: 500)
        let chats = workload.chats()
        for side in sides { try await side.write(chats) }
        var rates = RateLog()
        for run in 0..<6 * session.settings.runs {
            Status.show("subscriptions", done: run, of: 6 * session.settings.runs)
            let events = workload.extraEvents(count: max(8, min(100, session.settings.events / 1_000)))
            try await rates.time(count: events.count, sides.map { side in { try await side.write(shares: [events]) } })
        }
        try requireAgreement("the writes", sides[0].changes(from: .thorough), sides[1].changes(from: .thorough))
        session.report.add(
            "write-subscriptions/none", 1 / rates.median(0), 1 / rates.median(1), unit: "s", target: .atMost(1.1))
    }
}
#endif
