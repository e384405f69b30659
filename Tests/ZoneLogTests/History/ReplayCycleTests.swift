import Foundation
import Testing
import ZoneLog

@Suite struct ReplayCycleTests {
    /// "c" is its own parent, its child's in the same commit, or that of a child which the store already has.
    @Test(arguments: ["c", "d", "b"], [false, true])
    func aCycleOfParentsIsRefused(parent: String, isResumed: Bool) async throws {
        let (original, scratch) = (try await Fixture(), try Scratch())
        try await original.zone.modify(saving: [note("x"), note("c"), note("a", parent: "c"), note("b", parent: "a")])
        try await original.zone.modify(saving: [note("c", parent: "x"), note("d", parent: "c")], savePolicy: .allKeys)
        let export = edited(try original.store.exported(), replacing: #""parent":"x""#, with: #""parent":"\#(parent)""#)
        let copy = try scratch.open()
        if isResumed { try await copy.replay(export, until: .sequence(4)) }
        await expectError(.invalidArguments, mentioning: "Line 9", #""c" its own ancestor"#) {
            try await copy.replay(export)
        }
        #expect(try copy.chats.currentToken().head == 4 && copy.verify().problems.isEmpty)
    }

    @Test(arguments: 0...6) func parentsThatSwapPlacesReplayHoweverCompacted(horizon: Int) async throws {
        let (original, scratch) = (try await Fixture(), try Scratch())
        try await original.zone.modify(saving: [note("a"), note("b", parent: "a"), note("c", parent: "b")])
        var root = try original.zone.record(for: "b")
        root.parent = nil
        try await original.zone.modify(saving: [note("a", parent: "c"), root], savePolicy: .allKeys)
        try await original.zone.save(note("b", ["n": 1]), savePolicy: .allKeys)
        try await original.zone.compact(before: .sequence(horizon))
        let copy = try scratch.open()
        try await copy.replay(original.store.exported())
        #expect(try await copy.chats.sortedRecords().map(\.parent) == ["c", nil, "b"])
    }
}
