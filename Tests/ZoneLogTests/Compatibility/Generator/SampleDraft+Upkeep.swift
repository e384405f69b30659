import Foundation
import Testing
import ZoneLog

@testable import ZoneLogState

/// The upkeep that the samples have had, and that which was stopped partway.
extension SampleDraft {
    private var unfinished: Zone { ann.zone(named: "Unfinished") }

    func writeUsersToErase() async throws {
        for user in ["eve", "fay"] {
            try await store.privateDatabase(for: user).createZone(named: "Diary").save(note("entry"))
            try await store.publicDatabase(for: user, roles: ["Editor"]).defaultZone
                .save(note(user == "eve" ? "kept" : "doomed", type: "Notice"))
        }
        try saved.keep(await store.eraseUser("eve", keepingContributions: true).alias, as: "alias")
    }

    func writeZoneToLeaveUnfinished() async throws {
        try await ann.createZone(named: unfinished.id.name)
        // Each of these takes a block of the log, and so a step of compaction.
        for number in 0..<9 {
            let padding = Value.bytes(Data(repeating: UInt8(number), count: 600))
            try await unfinished.save(note("rewritten", type: "Draft", ["padding": padding]), savePolicy: .changedKeys)
        }
        try await unfinished.modify(saving: (0..<12).map { note("d\($0)", type: "Draft", ["rank": .int64($0)]) })
    }

    func stopACompactionAndAnErasure() async throws {
        log.left.withLock { $0 = 4 }
        await expectError(.networkFailure) { try await unfinished.compact(before: .sequence(8)) }
        log.left.withLock { $0 = 2 }
        await expectError(.networkFailure) { try await store.eraseUser("fay") }
        log.left.withLock { $0 = .max }
    }

    func stopBuildingAnIndex() async throws {
        try await unfinished.buildIndexes(for: Query("Draft", sortedBy: [.descending("creationDate")]))
        await expectError(.storeClosed) {
            try await unfinished.buildIndexes(for: SampleContent.topDrafts) { [store] _ in store.close() }
        }
        try open()
    }

    /// Leaves a merge of the write buffer after its first step, and most of a dropped index as debris. An open store would finish both.
    func stopTidying() throws {
        let state = try StoreState(
            path: url.appendingPathComponent("store").path, mapSize: 1 << 30, createsIfMissing: false, bufferLimit: 8)
        defer { state.close() }
        let merge = try #require(try state.beginMerge(ifFull: false))
        _ = try state.write(onLockTimeout: { _ in }) { applier in
            #expect(try LocalCache(beside: applier).step(merge, for: .seconds(1)))
            let zone = try #require(applier.tables.indexes.indexedZones().first { !$1.allSatisfy(\.isReady) })
            try applier.indexes.drop(of: zone.keys, where: \.isReady)
        }
    }
}
