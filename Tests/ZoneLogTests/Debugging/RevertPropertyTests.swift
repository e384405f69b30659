import Foundation
import Testing
import ZoneLogReplica

struct RevertPropertyTests {
    private struct Killed: Error {}

    /// Odd seeds have room for so few items in a commit that most reverts take several.
    private func history(_ seed: UInt64) async throws -> (RandomHistory, devices: [Replica]) {
        let history = try await RandomHistory(seed: seed) { $0.limits.modifyItems = seed % 2 == 1 ? 4 : 100 }
        try await history.share(nil)
        try await history.write(commits: 25)
        let devices = try ["ann", "bo"].map {
            try Replica(
                at: history.fixture.scratch.url.appending(path: $0), transport: StoreTransport(history.store, user: $0))
        }
        try await expectConvergence(of: devices, in: history)
        return (history, devices)
    }

    private func expectConvergence(of devices: [Replica], in history: RandomHistory) async throws {
        for device in devices {
            try await device.sync()
            #expect(try await device.chats.records() == history.zone.sortedRecords())
        }
        try await history.remember()
    }

    /// It is stopped after some commits, and planned again.
    /// - Returns: The first plan, or nil where more records need each other than a commit has room for.
    private func revert(in history: RandomHistory, by plan: () throws -> Revert) async throws -> Revert? {
        let first: Revert
        do { first = try plan() } catch ZoneLogError.Code.limitExceeded { return nil }
        var next = first
        for _ in 0..<20 {
            do {
                try await next.apply { _ in if history.random.chance(30) { throw Killed() } }
                break
            } catch is Killed {
                next = try plan()
            }
        }
        return first
    }

    @Test(arguments: seeds(count: 10, inFull: 40))
    func revertingAllSinceAPointGivesItsStateAndIsItselfReverted(seed: UInt64) async throws {
        let (history, devices) = try await history(seed)
        for _ in 0..<4 {
            let (then, now) = (history.random.pick(history.past), try #require(history.past.last))
            for goal in [then, now] {
                let plan = try await revert(in: history) { try history.zone.planRevert(since: .token(goal.token)) }
                guard let plan else { continue }
                #expect(plan.leftovers.isEmpty)
                let (found, wanted) = (
                    try await RandomHistory.contents(of: history.state()), RandomHistory.contents(of: goal.state)
                )
                for id in RandomHistory.names { try #require(found[id] == wanted[id]) }
                try await expectConvergence(of: devices, in: history)
            }
            try await history.write(commits: 3)
        }
        #expect(try history.store.verify().problems.isEmpty)
        let scratch = try Scratch()
        let copy = try scratch.open()
        try await copy.replay(history.store.exported())
        #expect(try await copy.chats.sortedRecords() == history.zone.sortedRecords() && copy.verify().problems.isEmpty)
    }

    @Test(arguments: seeds(count: 10, inFull: 40))
    func aRevertChangesNothingThatAnotherCommitWroteLater(seed: UInt64) async throws {
        let (history, devices) = try await history(seed)
        for _ in 0..<6 {
            let (start, end) = (history.random.pick(history.past).token, try history.zone.currentToken())
            let (device, before) = (history.random.pick(["beta", "tablet", "phone"]), try await history.state())
            func plan() throws -> Revert {
                try history.zone.planRevert(since: .token(start), until: .token(end), device: device)
            }
            // By record and key, whether the last commit to change it is one of those to undo. "" is its being there.
            var isTheirs: [Record.ID: [String: Bool]] = [:]
            var deleted: RandomHistory.State = [:]
            var touched: Set<Record.ID> = []
            for try await commit in history.store.playback(.init(zoneID: history.zone.id, since: .token(start))) {
                for change in commit.changes {
                    // One that a revert has brought back has not been written anew.
                    let old =
                        change.before ?? deleted[change.id].flatMap { $0.created == change.after?.created ? $0 : nil }
                    var keys = change.before?.created == change.after?.created ? [] : [""]
                    if let new = change.after {
                        keys +=
                            RandomHistory.keys.filter { old?[$0] != new[$0] }
                            + (old?.parent == new.parent ? [] : ["parent"])
                    }
                    deleted[change.id] = change.before
                    if keys.contains("") {
                        touched.remove(change.id)
                    } else if commit.stamp.device != device && !keys.isEmpty {
                        touched.insert(change.id)
                    }

                    for key in keys { isTheirs[change.id, default: [:]][key] = commit.stamp.device == device }
                }
            }
            let preview = try? await plan().differences.all().joined()
            guard let first = try await revert(in: history, by: plan) else { continue }
            let after = try await history.state()
            for id in RandomHistory.names {
                let (old, new, theirs) = (before[id], after[id], isTheirs[id] ?? [:])
                guard let old, let new, old.created == new.created else {
                    // What another deleted stays away, and only a record that nobody else has changed goes.
                    #expect(
                        new == nil || theirs[""] == true || (old == nil && new?.created != deleted[id]?.created),
                        "\(id)")
                    #expect(old == nil || (theirs[""] == true && !touched.contains(id)), "\(id)")
                    continue
                }
                for key in RandomHistory.keys + ["parent"]
                where key == "parent" ? old.parent != new.parent : old[key] != new[key] {
                    #expect(theirs[key] == true, "\(key) of \(id)")
                }
            }
            var foreseen = before
            for difference in try #require(preview) { foreseen[difference.change.id] = difference.change.record }
            #expect(RandomHistory.contents(of: foreseen) == RandomHistory.contents(of: after), "\(first.leftovers)")
            try await expectConvergence(of: devices, in: history)
            try await history.write(commits: 3)
        }
        #expect(try history.store.verify().problems.isEmpty)
    }
}
