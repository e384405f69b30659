import Foundation
import Testing
import ZoneLog
import ZoneLogBytes

struct RetentionTests {
    private let clock = Locked(day(0))

    private func fixture() async throws -> Fixture {
        try await Fixture { [clock] options in
            options.clock = { clock.withLock { $0 } }
            options.compactionStep = 1
        }
    }

    private func save(_ text: String, in zone: Zone, onDay number: Int) async throws {
        clock.withLock { $0 = day(number) }
        try await zone.save(note("n", ["text": .string(text)]), savePolicy: .allKeys)
    }

    @Test func historyGoesAsItAges() async throws {
        let fixture = try await fixture()
        try await save("FIRST", in: fixture.zone, onDay: 1)
        let early = try fixture.zone.currentToken()
        try await save("SECOND", in: fixture.zone, onDay: 2)
        try await save("THIRD", in: fixture.zone, onDay: 10)
        let late = try fixture.zone.currentToken()
        let job = Task { await fixture.store.keepHistory(for: .seconds(5)) { Issue.record($0) } }

        try await eventually { try !fixture.store.exported().contains("FIRST") }
        #expect(try fixture.store.exported().contains("SECOND"))
        await expectError(.changeTokenExpired) { try fixture.zone.changes(since: early) }

        clock.withLock { $0 = day(11) }
        try await eventually { try !fixture.store.exported().contains("SECOND") }
        job.cancel()
        await job.value
        #expect(try fixture.zone.changes(since: late).changes.isEmpty)
        #expect(try fixture.zone.record(for: "n")["text"] == "THIRD")
        #expect(try fixture.store.verify().problems.isEmpty)
    }

    @Test func itReachesEveryZoneAndThenLeavesTheWriterAlone() async throws {
        let fixture = try await fixture()
        try await withThrowingDiscardingTaskGroup { group in
            for number in 0..<230 {
                group.addTask {
                    let zone = try await fixture.store.privateDatabase(for: "user\(number)").createZone(named: "Z")
                    for text in ["OLD", "NEW"] { try await save(text, in: zone, onDay: 1) }
                }
            }
        }
        try await fixture.zone.modify(saving: notes(1_100, ["text": "OLD"]))
        try await fixture.database.deleteZone(named: "Chats")

        try await fixture.store.dropHistory(before: day(2), finishingEarlierWork: false)
        let export = try fixture.store.exported()
        #expect(!export.contains("OLD") && export.components(separatedBy: "NEW").count == 231)

        await fixture.store.settle()
        let writes = fixture.store.writerLoad.upkeep[.compaction]
        try await fixture.store.dropHistory(before: day(3), finishingEarlierWork: false)
        #expect(writes != nil && fixture.store.writerLoad.upkeep[.compaction] == writes)
    }

    @Test func itFinishesACompactionThatWasStopped() async throws {
        let fixture = try await fixture()
        try await fillWithOldVersions(fixture.zone)
        let stopped = Task {
            try await fixture.zone.compact(before: .time(day(1))) { _ in withUnsafeCurrentTask { $0?.cancel() } }
        }
        await #expect(throws: CancellationError.self) { try await stopped.value }
        let before = try fixture.database.bytesOfHistory()

        try await fixture.store.dropHistory(before: day(1), finishingEarlierWork: true)
        #expect(try fixture.database.bytesOfHistory() < before)
        #expect(try await fixture.zone.compact(before: .time(day(1))).eventCount == 0)
    }

    @Test func aPurgeMayOvertakeACompaction() async throws {
        let fixture = try await fixture()
        try await fillWithOldVersions(fixture.zone)
        let isFirstStep = Locked(true)
        let compaction = Task(executorPreference: fixture.store.lanes["test"]) {
            try await fixture.zone.compact(before: .time(day(1))) { _ in
                guard isFirstStep.withLock({ exchange(&$0, with: false) }) else { return }
                let done = DispatchSemaphore(value: 0)
                Task.detached {
                    defer { done.signal() }
                    try await fixture.database.purgeZone(named: "Chats")
                }
                done.wait()
            }
        }
        _ = try await compaction.value
        await expectError(.userDeletedZone) { try fixture.zone.currentToken() }
        #expect(try fixture.store.verify().problems.isEmpty)
    }

    @Test func serveKeepsHistoryForAsLongAsItIsTold() async throws {
        let fixture = try await fixture()
        try await save("ANCIENT", in: fixture.zone, onDay: 1)
        try await save("OLD", in: fixture.zone, onDay: 2)
        clock.withLock { $0 = .now }
        for text in ["RECENT", "LATEST"] {
            try await fixture.zone.save(note("n", ["text": .string(text)]), savePolicy: .allKeys)
        }
        let served = try await Served(fixture.scratch.storeURL, options: ["--keep-history", "30d"])
        try await eventually { try !fixture.store.exported().contains("ANCIENT") }
        #expect(await served.stop() == 0)
        #expect(try fixture.store.exported().contains("RECENT"))
    }

    @Test(arguments: ["90", "6m", "0d", "-1d", "1.5h", "d", "", "36501d", "99999999999999999999s"])
    func aBadAgeIsRefused(age: String) async throws {
        let tool = try Tool()
        let outcome = try await tool.run("serve", "store", "--port", "0", "--keep-history", age)
        #expect(outcome.status == 2 && outcome.errors.contains("--keep-history takes a whole number and s, min"))
        #expect(!FileManager.default.fileExists(atPath: tool.scratch.storeURL.path))
    }

    /// They take several steps to sweep.
    private func fillWithOldVersions(_ zone: Zone) async throws {
        for version in 0..<5 {
            let text = String(repeating: "\(version)", count: 20_000)
            try await zone.modify(saving: notes(20, ["text": .string(text)]), savePolicy: .allKeys)
        }
    }
}
