import Foundation
import Testing
import ZoneLog

@Suite struct ExportTests {
    let original: Fixture
    let copy: Store
    private let scratch: Scratch

    init() async throws {
        original = try await Fixture { $0.clock = { day(9) } }
        scratch = try Scratch()
        copy = try scratch.open()
        try await original.zone.modify(
            saving: [note("chat"), note("m", parent: "chat", owned(by: "chat"))],
            options: .init(requestID: "r", time: day(1)))
        try await original.zone.modify(
            saving: [note("odd\u{FEFF}", awkwardFields().merging(["bom": "\u{FEFF}x"]) { $1 })],
            options: .init(time: day(2)))
        try await original.zone.modify(deleting: ["chat"], options: .init(time: day(3)))
    }

    @Test func aReplayLosesNothingAndAcceptsTheOriginalsTokens() async throws {
        try await original.store.publicDatabase(for: "bob").defaultZone.save(note("p"))
        let export = try original.store.exported()
        try await copy.replay(export)
        #expect(try copy.exported() == export)
        #expect(try copy.chats.history().events.map(\.change) == original.zone.history().events.map(\.change))
        #expect(
            try copy.chats.changes(since: original.zone.token(at: .sequence(3))).deletions.map(\.cause) == [
                "chat", nil,
            ])
        #expect(try copy.privateDatabase(for: "ann").changes(since: original.database.currentToken()).changes.isEmpty)
        let retry = try await copy.chats.modify(
            saving: [note("chat"), note("m", parent: "chat", owned(by: "chat"))],
            options: .init(requestID: "r", time: day(1)))
        #expect(retry.token.head == 2)
    }

    @Test func aLongerExportAddsOnlyWhatIsMissingUntilTheyDiverge() async throws {
        try await copy.replay(original.store.exported(.init(until: .time(day(1)))))
        let result = try await copy.replay(original.store.exported())
        #expect(result.skippedCount == 3 && result.commitCount == 3 && result.eventCount == 3)
        try await copy.chats.save(note("mine"))
        try await original.zone.save(note("theirs"))
        await expectError(.invalidArguments, mentioning: "Line 13", "diverged", "Chats", "event 6") {
            try await copy.replay(original.store.exported())
        }
    }

    @Test(arguments: 0..<4) func untilRecoversADeletedZone(form: Int) async throws {
        let token = try original.zone.token(at: .sequence(2))
        try await original.database.deleteZone(named: "Chats")
        let point = [.token(token), .sequence(2), Point.time(day(1) + 5), .sequence(2)][form]
        let export = try original.store.exported(.init(zoneID: original.zone.id, until: form == 3 ? point : nil))
        try await copy.replay(export, until: form == 3 ? nil : point)
        #expect(try await copy.chats.names() == ["chat", "m"])
        #expect(try copy.chats.currentToken() == token)
    }

    @Test func aPointThatIsNotInTheExportIsRefused() async throws {
        let other = try await original.database.createZone(named: "Other")
        try await other.save(note("x"))
        await expectError(.invalidArguments, mentioning: "several") {
            try original.store.exported(.init(until: .sequence(99)))
        }
        await expectError(.invalidArguments, mentioning: "not a point") {
            try original.store.exported(.init(zoneID: original.zone.id, until: .token(other.currentToken())))
        }
        try await original.zone.compact(before: .time(day(2)))
        for point in [Point.time(day(0)), .time(day(1)), .sequence(2)] {
            await expectError(.changeTokenExpired, mentioning: "earliest point left is event 3") {
                try original.store.exported(.init(zoneID: original.zone.id, until: point))
            }
        }
    }

    @Test func everyCutEditOrRemovalIsRefusedLeavingWholeCommits() async throws {
        let lines = try original.store.exported().split(separator: "\n").map(String.init)
        let wholeEvents = [0, 0, 0, 0, 0, 0, 2, 2, 2, 3, 3, 3, 5]
        try #require(lines.count == wholeEvents.count)
        for index in lines.indices {
            let (before, after) = (Array(lines[..<index]), Array(lines[(index + 1)...]))
            let edited = lines[index].replacingOccurrences(of: "{\"kind", with: "{\"a\":1,\"kind")
            let damaged = [
                before + [edited] + after, before + [String(lines[index].dropLast(30))], before + after, before,
            ]
            for (variant, text) in damaged.enumerated() {
                let scratch = try Scratch()
                let store = try scratch.open()
                let error = await expectError(.invalidArguments) {
                    try await store.replay(text.joined(separator: "\n"))
                }
                #expect(variant > 1 || error?.message.hasPrefix("Line \(index + 1): ") == true)
                #expect((try? store.chats.currentToken().head) ?? 0 == wholeEvents[index])
            }
        }
    }

    /// The next megabyte is read while the last is written, and must not be applied if that fails.
    @Test func aLargeReplayStopsAtItsFirstFailure() async throws {
        let (original, copy) = (try await Fixture(), try Scratch())
        let store = try copy.open()
        try await store.replay(original.store.exported())
        let text = Value.string(String(repeating: "x", count: 600_000))
        for record in notes(8, ["text": text]) { try await original.zone.save(record) }
        let export = try original.store.exported()

        struct Unplugged: Error {}
        var unread: Data? = Data(export.utf8.prefix(3_100_000))
        await #expect(throws: Unplugged.self) {
            try await store.replay { try unread.take() ?? { throw Unplugged() }() }
        }
        #expect(try store.chats.recordCount() == 4)

        try await store.chats.save(note("stranger"))
        await expectError(.invalidArguments, mentioning: "diverged", "at event 5", "applied before it: 0") {
            try await store.replay(export)
        }
        #expect(try store.chats.recordCount() == 5)
    }

    @Test func aNewerExportIsRefusedAndOtherLineEndingsAreNot() async throws {
        let export = try original.store.exported()
        await expectError(.incompatibleStore, mentioning: "Line 1", "version 2") {
            try await copy.replay(export.replacingOccurrences(of: "\"version\":1", with: "\"version\":2"))
        }
        #expect(
            try await copy.replay("\u{FEFF}" + export.replacingOccurrences(of: "\n", with: "\r\n\r\n")).eventCount == 5)
    }

    @Test(.timeLimit(.minutes(5))) func aPacedReplayLetsAWatcherSeeOneCommitAtATime() async throws {
        let export = try original.store.exported()
        try await copy.replay(export, until: .sequence(0))
        let replay = Task { try await copy.replay(export, speed: 1) }
        var pages = copy.chats.watch(since: try copy.chats.token(at: .sequence(0))).makeAsyncIterator()
        #expect(try await pages.next()?.token.head == 2)
        replay.cancel()
        await #expect(throws: CancellationError.self) { try await replay.value }
        #expect(try copy.chats.currentToken().head == 2)
    }

    @Test func redactionKeepsStructureAndSizesAndNoWords() async throws {
        let names = (0..<300).map { String($0, radix: 36) } + ["secret é😀\n名"]
        let secrets: [String: Value] = [
            "text": "secret", "list": ["secret", "ünï"], "place": .location(Location(latitude: 51.507, longitude: 0)),
            "n": 7,
        ]
        let zone = try await original.store.privateDatabase(for: "secret", device: "secret").createZone(named: "secret")
        try await zone.modify(
            saving: [note("secret")]
                + names.map { note($0, parent: "secret", secrets.merging(owned(by: "secret")) { $1 }) },
            options: .init(requestID: "secret"))
        try await zone.delete("secret")
        let export = try original.store.exported(.init(zoneID: zone.id, redacts: true))
        #expect(!export.contains("secret") && !export.contains("51.507"))
        #expect(try original.store.exported(.init(zoneID: zone.id, redacts: true)) != export)

        try await copy.replay(export)
        #expect(try copy.verify().problems.isEmpty)
        let events = try #require(copy.zones().first).history(limit: 1_000).events
        let records = events.compactMap(\.change.record).dropFirst()
        #expect(records.map(\.id.name.utf8.count) == names.map(\.utf8.count))
        #expect(Set(records.map(\.id)).count == names.count)
        #expect(
            Set(
                records.flatMap { [$0.parent, $0["owner"]?.reference?.target] }
                    + events.compactMap(\.change.deletion?.cause)) == [events[0].change.id])
        #expect(Set(records.map { $0["text"] }) == [records[1]["list"]?.list?[0]])
        #expect(records[1]["list"]?.list?.map(\.string?.utf8.count) == [6, 5] && records[1]["n"] == 7)
    }
}
