import Foundation

/// Everything but this entry point is behind the package's `Benchmarks` trait, so that only `make bench` needs the
/// baselines.
@main
enum Bench {
    static func main() async {
        #if Benchmarks
        do {
            try await run(Settings(parsing: CommandLine.arguments.dropFirst()))
        } catch {
            Status.note("zonelog-bench: \(error)")
            exit(error is Settings.Mistake ? 2 : 1)
        }
        #else
        print("This build has no benchmarks. Run: make bench")
        exit(2)
        #endif
    }

    #if Benchmarks
    static let suites: [(name: String, run: @Sendable (Session) async throws -> Void)] = [
        ("one-zone", OneZoneSuite.run), ("zones", ManyZonesSuite.run), ("scaling", ScalingSuite.run),
        ("cold", ColdSuite.run), ("export", ExportSuite.run), ("queries", QuerySuite.run), ("assets", AssetSuite.run),
        ("subscriptions", SubscriptionSuite.run), ("groups", GroupSuite.run), ("replica", ReplicaSuite.run),
        ("rules", RuleSuite.run), ("debugging", DebuggingSuite.run), ("upkeep", UpkeepSuite.run),
        ("growth", GrowthSuite.run),
        ("profile", ProfileSuite.run),
    ]

    private static func run(_ settings: Settings) async throws {
        if settings.wantsHelp { return print(Settings.help) }
        let report = Report(asJSON: settings.asJSON)
        if let store = settings.store {
            try await OwnStoreSuite.run(on: store, settings: settings, report: report)
        } else {
            // Growth takes as long as all the others, and the last is for a profiler, so they run only when named.
            for suite in suites
            where settings.only?.contains(suite.name) ?? !["growth", "profile"].contains(suite.name) {
                let session = try Session(settings: settings, report: report)
                defer { session.removeFiles() }
                try await suite.run(session)
            }
        }
        report.finish()
    }
    #endif
}
