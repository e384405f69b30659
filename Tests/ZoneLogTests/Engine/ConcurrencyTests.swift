import Foundation
import Testing
import ZoneLog

/// `make test-threads` runs this under the thread sanitizer.
struct ConcurrencyTests {
    /// What one follower was given, in order.
    typealias Recording = [(changes: [RecordChange], token: ChangeToken?, digest: ZoneDigest?)]

    @Test(arguments: seeds(count: 2))
    func theFeedKeepsItsPromisesAmidWritersReadersAndCompaction(seed: UInt64) async throws {
        let fixture = try await Fixture { ($0.bufferLimit, $0.compactionStep, $0.indexingStep) = (64, 1, 8) }
        let (zone, second) = (fixture.zone, try fixture.scratch.open().chats)
        let followers = [1, 3, 50].map { limit in
            Task { try await Self.follow(limit == 3 ? second : zone, limit: limit) }
        }
        let upkeep = [Self.read, Self.compact].map { job in
            Task { while (try? zone.record(for: "end")) == nil { try await job(zone) } }
        }
        let tokens = try await withThrowingTaskGroup(of: [ChangeToken].self) { group in
            for writer in 0..<6 as Range<UInt64> {
                group.addTask { try await Self.write(to: writer == 0 ? second : zone, seed: seed * 10 + writer) }
            }
            return try await group.reduce([], +)
        }
        try await zone.save(note("end"))
        for job in upkeep { try await job.value }
        #expect(try tokens.count > 200 && Set(tokens).count == tokens.count && zone.earliestToken().head > 0)

        let truth = try await zone.sortedRecords()
        for follower in followers {
            #expect(Self.replay(try await follower.value).values.sorted { $0.id < $1.id } == truth)
        }
        #expect(try fixture.store.verify().problems.isEmpty)
    }

    /// Checks that tokens rise, parents come first, no version goes back, and each digest holds.
    static func replay(_ recording: Recording) -> [Record.ID: Record] {
        var (held, last): ([Record.ID: Record], ChangeToken?) = ([:], nil)
        var everHeld: Set<Record.ID> = []
        for page in recording {
            guard let token = page.token else {
                (held, everHeld, last) = ([:], [], nil)
                continue
            }
            #expect(last.map { $0 < token } ?? true)
            last = token
            for change in page.changes {
                if let record = change.record {
                    #expect(record.parent.map(everHeld.contains) ?? true)
                    #expect(held[record.id]?.modified?.time ?? .distantPast <= record.modified?.time ?? .distantPast)
                    everHeld.insert(record.id)
                }
                held[change.id] = change.record
            }
            #expect(page.digest ?? ZoneDigest(of: held.values) == ZoneDigest(of: held.values))
        }
        return held
    }

    /// A page without a token marks where it had to start again.
    static func follow(_ zone: Zone, limit: Int) async throws -> Recording {
        var recording: Recording = []
        while true {
            do {
                var hasSeenEnd = false
                for try await page in zone.watch(limit: limit) {
                    recording.append((Array(page.changes), page.token, page.digest))
                    hasSeenEnd = hasSeenEnd || page.records.contains { $0.id == "end" }
                    if hasSeenEnd && !page.moreComing { return recording }
                }
            } catch ZoneLogError.Code.changeTokenExpired {
                recording.append(([], nil, nil))
            }
        }
    }

    /// Each commit sets both of a pair to one number, or deletes a tree.
    static func write(to zone: Zone, seed: UInt64) async throws -> [ChangeToken] {
        var (random, tokens): (SeededRandom, [ChangeToken]) = (SeededRandom(state: seed), [])
        for _ in 0..<60 {
            let (chat, number) = (Record.ID("chat\(random.int(0...7))"), Value.int64(Int64(random.int(0...1 << 40))))
            guard random.chance(85) else {
                try await zone.delete(chat)
                continue
            }
            let pair = notes(
                2, prefix: "\(chat.name).\(random.int(0...3)).", parent: chat,
                owned(by: chat).merging(["n": number]) { $1 })
            tokens.append(try await zone.modify(saving: pair + [note(chat.name)], savePolicy: .replace).token)
        }
        return tokens
    }

    @Sendable static func read(_ zone: Zone) async throws {
        let numbers = try zone.records(matching: Query("Note", where: .greater("n", than: -1)), limit: 1_000).records
            .map { $0["n"] }
        #expect(Dictionary(grouping: numbers) { $0 }.values.allSatisfy { $0.count == 2 })
        try await Task.sleep(for: .milliseconds(1))
    }

    @Sendable static func compact(_ zone: Zone) async throws {
        try await zone.compact(before: .sequence(max(zone.earliestToken().head, zone.currentToken().head - 40)))
        try await Task.sleep(for: .milliseconds(5))
    }
}
