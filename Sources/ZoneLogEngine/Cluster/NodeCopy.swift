import Foundation
import ZoneLogState

/// A store as its node handles it. It does not keep the store open, and its calls block.
package struct NodeCopy: Sendable {
    private weak let weakEngine: Engine?

    package init(of store: Store) {
        weakEngine = store.engine
    }

    package func place() throws -> LogPlace {
        try engine.state.read { try $0.place() }
    }

    /// Applies a stretch of the log in one transaction, beside the writer thread as another process would.
    /// - Parameter stretch: Is given the copy's place, and passes on the groups after it. It returns their mark, or nil if
    ///   there were none.
    package func follow(_ stretch: (LogPlace, _ apply: (CommitGroup) throws -> Void) throws -> LogPlace.Mark?) throws {
        var (zones, isUntidy): ([ZoneAddress], Bool) = ([], false)
        let number = try write { applier in
            let refusals = try engine.refusals
            let mark = try stretch(applier.tables.place()) { group in
                refusals.follow(group)
                try applier.apply(group)
            }
            guard let mark else { return }
            try applier.set(mark)
            (zones, isUntidy) = (applier.changedZones, try LocalCache(beside: applier).isUntidy())
        }
        try engine.writer.noteCommit(number, to: zones, isUntidy: isUntidy)
    }

    /// With a mark, no writer without the cluster can add to it.
    package func changeMark(from old: LogPlace.Mark?, to new: LogPlace.Mark?) throws {
        _ = try write { if try $0.tables.mark() == old { try $0.set(new) } }
    }

    /// As `StoreState.withCopyOfTables`.
    package func withCopyOfTables<Output>(_ body: (_ dataFile: String, LogPlace) throws -> Output) throws -> Output {
        let state = try engine.state
        return try translating { try state.withCopyOfTables(body) }
    }

    /// A process that was killed may have left one, with data that is erased later.
    package func removeUnfinishedSnapshot() throws {
        let state = try engine.state
        try state.replaceTables { _ in nil }
    }

    /// As `StoreState.replaceTables`.
    package func replaceTables(fetching fetch: (_ dataFile: String) throws -> LogPlace?) throws {
        let state = try engine.state
        try translating { try state.replaceTables(fetching: fetch) }
        // It may have passed over an erasure.
        try engine.refusals.removeAll()
        try engine.watchers.wakeAll()
    }

    /// The assets that an ordinary store keeps beside its tables, by name.
    package func assetFiles() throws -> [(name: String, path: String)] {
        let blobs = try engine.state.blobs
        return blobs.names(removingUnfinishedBefore: .now - Engine.uploadLifetime).map { ($0, blobs.file($0)) }
    }

    package func collectAssets() async throws {
        try await engine.collectAssets()
    }

    private var engine: Engine {
        get throws {
            guard let weakEngine else { throw ZoneLogError(.storeClosed, "The store is closed.") }
            return weakEngine
        }
    }

    private func write(_ body: (Applier) throws -> Void) throws -> Int? {
        let state = try engine.state
        return try translating { try state.write(onLockTimeout: { _ in }, body) }
    }
}
