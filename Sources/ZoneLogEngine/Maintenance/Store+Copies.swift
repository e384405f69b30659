import Foundation

extension Store {
    /// Copies the store as of one moment to a missing or empty directory, while writes go on. It blocks.
    ///
    /// The copy has nothing that was erased or deleted for good, is private to its owner, and appears only once it is
    /// synced and verified. It has no query indexes either: its queries build them again.
    /// - Returns: The copy's verification, which has no problems.
    /// - Throws: `serviceUnavailable` if an asset is erased, compacted or purged meanwhile.
    @discardableResult
    public func backUp(to directory: URL, progress: (Int) -> Void = { _ in }) throws -> Verification {
        try reach(.acknowledged)
        return try engine.state.backUp(to: directory.filePath(), progress: progress)
    }

    /// Checks every checksum, those of assets too, and that no event is missing. It rebuilds the derived tables
    /// elsewhere, and compares them.
    ///
    /// It blocks, and holds one snapshot throughout, so a busy store's file grows meanwhile. Damage to LMDB's own pages
    /// can crash the process, which is why `zonelog verify` calls this in a child.
    /// - Parameter progress: Called with the events checked so far.
    public func verify(progress: (Int) -> Void = { _ in }) throws -> Verification {
        try engine.state.verify(progress: progress)
    }

    /// Rebuilds every derived table from the log, in one transaction. Other writes wait for it.
    /// - Throws: `storeDamaged`, having changed nothing, if the log itself is damaged.
    public func repair() async throws {
        try await engine.changeCache { _, cache in try cache.repair() }
        engine.watchers.wakeAll()
    }
}
