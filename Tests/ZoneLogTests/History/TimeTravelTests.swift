import Foundation
import Testing
import ZoneLog

@Suite struct TimeTravelTests {
    /// Day n sets `count` to n, and day 4 also changes the title.
    func counter(days: Int = 10) async throws -> Fixture {
        let fixture = try await Fixture()
        for number in 1...days {
            let record = note("a", ["count": .int64(Int64(number)), "title": number < 4 ? "old" : "new", "fixed": 1])
            try await fixture.zone.modify(
                saving: [record, note("day\(number)")], savePolicy: .allKeys, options: .init(time: day(number)))
        }
        return fixture
    }

    @Test func aPointMeansTheLastCommitThatEndedByIt() async throws {
        let fixture = try await counter()
        let points: [(Point, Int)] = [
            (.time(day(3)), 6), (.time(day(3) - 0.000_001), 4), (.time(.distantPast), 0), (.time(.distantFuture), 20),
            (.sequence(7), 6),
            (.sequence(.max), 20), (.token(try fixture.zone.history(limit: 4).token), 4),
        ]
        for (point, sequence) in points { #expect(try fixture.zone.snapshot(at: point).sequence == sequence) }
        for point in [Point.sequence(-1), .time(Date(timeIntervalSince1970: .nan))] {
            await expectError(.invalidArguments) { try fixture.zone.snapshot(at: point) }
        }
    }

    @Test func readingOneRecordOrADiffTouchesNoOtherHistory() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("a", ["v": 1]))
        try await fixture.zone.modify(saving: [note("x"), note("y", ["text": "needle"]), note("z")])
        try await fixture.zone.save(note("a", ["v": 2]), savePolicy: .allKeys)
        fixture.store.close()
        try fixture.scratch.damage("needle")
        let zone = try fixture.scratch.open().chats
        #expect(try zone.snapshot(at: .sequence(1)).record(for: "a")["v"] == 1)
        #expect(
            try await zone.differences(since: .sequence(4), until: .sequence(5)).all().joined().map { $0.old?["v"] }
                == [1])
        #expect(try await zone.historyPages(of: "a").all().flatMap(\.events).map(\.sequence) == [1, 5])
    }

    @Test func blameNamesTheSaveThatLastChangedEachField() async throws {
        let fixture = try await counter()
        let blame = try fixture.zone.snapshot(at: .time(day(8))).blame("a")
        #expect(blame.fields.mapValues(\.stamp.time) == ["count": day(8), "title": day(4), "fixed": day(1)])
        try await fixture.zone.compact(before: .time(day(2)))
        let after = try fixture.zone.snapshot(at: .time(day(8))).blame("a")
        #expect(after.fields.filter(\.value.mayBeOlder).mapValues(\.stamp.time) == ["fixed": day(2)])
    }

    @Test func bisectFindsEveryCommitInFewSteps() async throws {
        let fixture = try await counter(days: 33)
        for target in 1...34 {
            var steps = 0
            let commit = try await fixture.zone.bisect { snapshot in
                steps += 1
                return (try? snapshot.record(for: "a"))?["count"]?.int64 ?? 0 >= target
            }
            #expect(commit?.stamp.time == (target <= 33 ? day(target) : nil))
            #expect(steps <= 8)
        }
        await expectError(.invalidArguments, mentioning: "already") {
            try await fixture.zone.bisect { _ in true } as Any
        }
    }

    @Test(.timeLimit(.minutes(5))) func aZonesHistoryCanBeFollowedForOneType() async throws {
        let fixture = try await counter(days: 2)
        var pages = try fixture.zone.watchHistory(since: fixture.zone.currentToken(), recordTypes: ["Chat"])
            .makeAsyncIterator()
        try await fixture.zone.modify(saving: [note("other"), note("chat", type: "Chat")])
        #expect(try await pages.next()?.events.map(\.change.record?.id) == ["chat"])
    }

    @Test(.timeLimit(.minutes(5))) func aRecordsHistoryCanBeFollowed() async throws {
        let fixture = try await counter(days: 2)
        var pages = fixture.zone.watchHistory(of: "a").makeAsyncIterator()
        #expect(try await pages.next()?.events.count == 2)
        let writer = Task {
            try await fixture.zone.save(note("other"))
            try await fixture.zone.delete("a")
        }
        #expect(try await pages.next()?.events.map(\.change.deletion?.id) == ["a"])
        try await writer.value
    }
}
