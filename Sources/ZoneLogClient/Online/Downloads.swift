import Foundation
import ZoneLogBytes
import ZoneLogFiles
import ZoneLogModel

extension ReplicaZone {
    /// Copies an asset to a file, which appears only once it is whole. It needs no network if the device has the asset.
    public func download(_ asset: Asset, to file: URL) async throws {
        try await download(asset, to: file) { _ in }
    }

    /// The same, with the share that is done, from 0 to 1. A download that was cut off goes on from where it stopped.
    public func download(_ asset: Asset, to file: URL, progress: @escaping @Sendable (Double) -> Void) async throws {
        try await replica.withFile(of: asset, in: id, progress: progress) { try await FileAccess.copy($0, to: file) }
        replica.store.cache.trim(afterAdding: 0)
    }

    /// The replica's own file of an asset, downloaded if need be. Read it soon and never change it, as it may be evicted.
    public func file(for asset: Asset, progress: @escaping @Sendable (Double) -> Void = { _ in }) async throws -> URL {
        try await replica.withFile(of: asset, in: id, progress: progress) { $0 }
    }

    /// The same, or nil if that would take the network.
    public func cachedFile(for asset: Asset) throws -> URL? {
        if let staged = replica.assets.file(of: asset) { return staged }
        let file = try replica.cachePlace(of: asset, in: id).file
        return replica.store.cache.noteUse(of: file) ? URL(fileURLWithPath: file) : nil
    }
}

extension Replica {
    func withFile<Output>(
        of asset: Asset, in zone: ZoneID, progress: @escaping @Sendable (Double) -> Void,
        _ body: (URL) async throws -> Output
    ) async throws -> Output {
        func finish(with file: URL) async throws -> Output {
            let output = try await body(file)
            progress(1)
            return output
        }
        if let output = try await assets.keeping({ () -> Output? in
            guard let staged = assets.file(of: asset) else { return nil }
            return try await finish(with: staged)
        }) {
            return output
        }
        let (remote, file) = try cachePlace(of: asset, in: zone)
        return try await store.cache.claiming(file) {
            if !store.cache.noteUse(of: file) {
                defer { store.cache.trim(afterAdding: remote.size) }
                try await transport.download(
                    remote, from: zone, resumingAt: file + AssetCache.unfinishedSuffix, progress: progress)
                guard rename(file + AssetCache.unfinishedSuffix, file) == 0 else {
                    throw ReplicaDirectory.failure(to: "make", file)
                }
            }
            return try await finish(with: URL(fileURLWithPath: file))
        }
    }

    /// The asset as the server knows it, and where the cache would have it.
    fileprivate func cachePlace(of asset: Asset, in id: ZoneID) throws -> (remote: Asset, file: String) {
        guard Asset.isValid(id: asset.id), asset.size >= 0 else {
            throw ZoneLogError(
                .assetNotAvailable, "The asset has not been saved yet. Take it from the record that the save returns.")
        }
        return try store.read { transaction in
            let zone = try id.owner == nil ? nil : transaction.zoneRow(id)
            let remote = try zone.map { try transaction.serverAsset(for: asset, in: $0) } ?? asset
            return (remote, store.cache.file(for: remote, of: zone?.number ?? 0))
        }
    }
}
