import Foundation
import Testing
import ZoneLog

struct PlaybackTests {
    private func projection(of playback: Playback) async throws -> [ZoneID: RandomHistory.State] {
        var zones: [ZoneID: RandomHistory.State] = [:]
        for try await commit in playback {
            if commit.deletesZone { zones[commit.zoneID] = nil }
            for change in commit.changes {
                #expect(zones[commit.zoneID]?[change.id] == change.before)
                zones[commit.zoneID, default: [:]][change.id] = change.after
            }
        }
        return zones
    }

    @Test(arguments: seeds(count: 4, inFull: 20))
    func aStoreAndItsExportRebuildTheSameProjection(seed: UInt64) async throws {
        let history = try await RandomHistory(seed: seed)
        try await history.share(nil)
        try await history.fixture.database.createZone(named: "Gone").save(note("a"))
        try await history.write(commits: 30)
        try await history.fixture.database.deleteZone(named: "Gone")
        let (middle, id) = (history.past[15], history.zone.id)
        #expect(
            try await projection(of: history.store.playback(.init(zoneID: id, until: .token(middle.token)))) == [
                id: middle.state
            ])
        for compacts in [false, true] {
            if compacts { try await history.zone.compact(before: .token(middle.token)) }
            let (file, expected) = (
                history.fixture.scratch.url.appending(path: "export"), [id: try await history.state()]
            )
            try history.store.exported().write(to: file, atomically: true, encoding: .utf8)
            #expect(try await projection(of: history.store.playback()) == expected)
            #expect(try await projection(of: Playback(export: file)) == expected)
        }
        await expectError(.changeTokenExpired) {
            try await projection(of: history.store.playback(.init(since: .time(day(0)))))
        }
    }

    @Test func importedHistoryThatWasCompactedIsNotPlayedInPart() async throws {
        let fixture = try await Fixture()
        for number in 0..<3 {
            try await fixture.zone.modify(saving: [note("n\(number)")], options: ModifyOptions(time: day(number)))
        }
        try await fixture.zone.delete("n0")
        try await fixture.zone.compact(before: .token(fixture.zone.currentToken()))
        await expectError(.changeTokenExpired) {
            try await projection(of: fixture.store.playback(.init(until: .time(day(1)))))
        }
    }

    @Test func aDateThatIsNotANumberIsNoPoint() async throws {
        let (fixture, point) = (try await Fixture(), Point.time(Date(timeIntervalSince1970: .nan)))
        try await fixture.zone.save(note("a"))
        await expectError(.invalidArguments) { try await projection(of: fixture.store.playback(.init(since: point))) }
        await expectError(.invalidArguments) { try fixture.store.exported(ExportOptions(until: point)) }
    }

    @Test func aPacedOneWaitsForEachCommitsTime() async throws {
        let fixture = try await Fixture()
        for number in [0, 1, 1_000] {
            try await fixture.zone.modify(saving: [note("n\(number)")], options: ModifyOptions(time: day(number)))
        }
        var commits = fixture.store.playback(.init(speed: 86_400 * 10)).makeAsyncIterator()
        #expect(try await [commits.next(), commits.next()].map { $0?.stamp.time } == [day(0), day(1)])
        // The third is 100 seconds away.
        let waiting = Task { [commits] in
            var rest = commits
            return try await rest.next()
        }
        waiting.cancel()
        await #expect(throws: CancellationError.self) { try await waiting.value }
        await expectError(.invalidArguments) { try await projection(of: fixture.store.playback(.init(speed: 0))) }
        await expectError(.invalidArguments) {
            try await projection(of: fixture.store.playback(.init(since: .sequence(1))))
        }
    }

    @Test(arguments: seeds(count: 4, inFull: 20))
    func aFilterKeepsJustTheEventsThatMatch(seed: UInt64) async throws {
        let history = try await RandomHistory(seed: seed)
        try await history.share(nil)
        try await history.write(commits: 40)
        let all = try await history.store.playback().reduce(into: []) { all, commit in
            all += commit.changes.map { (commit.stamp, $0) }
        }
        for _ in 0..<30 {
            let filter = HistoryFilter(
                user: history.random.pick([nil, "ann", "bo"]), device: history.random.pick([nil, nil, "beta"]),
                recordTypes: history.random.pick([nil, nil, ["Other"]]),
                changedKeys: history.random.pick([nil, ["a"], ["b", "owner"]]),
                recordID: history.random.pick([nil, nil, "r1"]))
            let expected = all.filter { stamp, change in
                filter.user ?? stamp.user == stamp.user && filter.device ?? stamp.device == stamp.device
                    && filter.recordTypes?.contains(change.type) != false && filter.recordID ?? change.id == change.id
                    && filter.changedKeys?.contains { change.before?[$0] != change.after?[$0] } != false
            }
            #expect(
                try await history.zone.historyPages(matching: filter, limit: 3).all().flatMap(\.events).map(\.sequence)
                    == expected.map(\.1.sequence))
        }
    }
}
