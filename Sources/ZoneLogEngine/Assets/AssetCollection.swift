import Foundation
import ZoneLogCommit
import ZoneLogStorage

extension Store {
    /// Removes the bytes that no kept version of any record names, and uploads that no save has named within a day.
    ///
    /// Compaction and erasure do this themselves, uploading does it once an hour, and a purge removes its zone's assets.
    /// - Returns: How many assets it removed.
    @discardableResult
    public func collectAssets() async throws -> Int {
        try await engine.collectAssets()
    }
}

extension Engine {
    static var uploadLifetime: TimeInterval { 86_400 }

    /// The file gets its name only once a commit has claimed it, and loses it only under the write lock. So no
    /// collection can take one that a save is about to name.
    func publish(_ writer: BlobDirectory.Writer, as asset: Asset, for user: String, in zone: ZoneID) async throws {
        try await write(for: .user(user)) {
            try $0.tables.refuseIfBeingErased(user)
            return Decision(
                upkeep: [.upload(Upload(asset: asset, user: user, zone: zone, time: try $0.now()))], output: ())
        }
        do { try await offThePool { try writer.publish() } } catch {
            // Or its claim would take up the user's quota for a day.
            await withdraw([asset])
            throw error
        }
    }

    /// Removes those of a modify's own uploads that it did not save, since nobody else knows of them.
    func withdraw(_ assets: [Asset]) async {
        // In a task of its own, as the modify may have been cancelled. Whatever this misses is collected later.
        _ = await Task {
            let waiting = try read { tables in
                try assets.map(\.id).filter { try tables.uploads.upload(of: $0) != nil }
            }
            guard !waiting.isEmpty else { return }
            try await write { _ in Decision(upkeep: waiting.map { .collection(assetID: $0) }, output: ()) }
            _ = try await removeFiles(among: waiting)
        }.result
    }

    /// In a cluster, one node does this for all.
    func collectAssetsIfDue() async {
        guard node == nil else { return }
        let isDue = lastAssetCollection.withLock { last in
            guard last.map({ .now - $0 > .seconds(3_600) }) ?? true else { return false }
            last = .now
            return true
        }
        if isDue { _ = try? await collectAssets() }
    }

    @discardableResult
    func collectAssets() async throws -> Int {
        let names = try await offThePool { [blobs = state.blobs] in
            let local = blobs.names(removingUnfinishedBefore: Date() - Self.uploadLifetime)
            return try (blobs.remote?.names() ?? local).filter(Asset.isValid)
        }
        guard !names.isEmpty else { return 0 }
        // This commits first. Were its files gone and it then failed, a save could still name them.
        try await write { context in
            let oldest = try context.now().date - Self.uploadLifetime
            let stale = try context.tables.uploads.all().filter { $0.time.date < oldest }
            return Decision(upkeep: stale.map { .collection(assetID: $0.asset.id) }, output: ())
        }
        return try await removeFiles(among: names)
    }

    func removeFiles(among names: [String]) async throws -> Int {
        var count = 0
        for start in stride(from: 0, to: names.count, by: 1_000) {
            let unused = try read { tables in
                try names[start...].prefix(1_000).filter { try !tables.needsFile(of: $0) }
            }
            guard !unused.isEmpty else { continue }
            if let remote = state.blobs.remote {
                // No writer can wait for these. Only a replay claims a name again once it has been given up.
                try await offThePool { try unused.forEach(remote.remove) }
                count += unused.count
                continue
            }
            count += try await changeCache { [blobs = state.blobs] context, _ in
                let names = try unused.filter { try !context.tables.needsFile(of: $0) }
                for name in names { blobs.remove(name) }
                return names.count
            }
        }
        return count
    }
}
