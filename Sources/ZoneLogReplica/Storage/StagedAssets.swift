import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogStorage

/// Keeps a copy of each file that the app saves, for as long as an edit names it.
final class StagedAssets: Sendable {
    private struct State {
        var savesUnderWay: Int = 0
        var mayHaveFiles: Bool = true
    }

    private let store: LocalStore
    private let state: Locked<State> = Locked(State())

    init(in store: LocalStore) {
        self.store = store
    }

    /// Copies the records' files, and keeps them from being swept until `save` has returned.
    func staging<Output>(_ records: [Record], then save: ([Record]) async throws -> Output) async throws -> Output {
        state.withLock { $0.savesUnderWay += 1 }
        defer { state.withLock { $0.savesUnderWay -= 1 } }
        var staged = records
        for (index, record) in records.enumerated() where record.hasFilesToUpload {
            state.withLock { $0.mayHaveFiles = true }
            for case (let key, let value?) in record.edits.fields {
                var copies: [URL: Asset] = [:]
                for file in Set(value.assets.compactMap(\.source)) { copies[file] = try await copy(file) }
                staged[index][key] = value.mappingAssets { $0.source.flatMap { copies[$0] } ?? $0 }
            }
        }
        return try await save(staged)
    }

    func contains(_ asset: Asset) -> Bool {
        Asset.isValid(id: asset.id) && store.blobs.contains(asset.id)
    }

    func write(_ asset: Asset, to file: URL) async throws {
        let bytes = AssetBytes { [store] in try store.blobs.read(asset.id, size: asset.size, checksum: asset.checksum) }
        try await FileAccess.write(bytes, size: asset.size, to: file)
    }

    /// Uploads it, unless that has been done.
    func upload(_ asset: Asset, to zone: ZoneRow, by transport: any ReplicaTransport) async throws {
        guard contains(asset), try store.read({ try $0.serverAsset(for: asset, in: zone) }) == asset else { return }
        // One sync runs at a time, so one name will do, and a crash leaves at most one behind.
        let file = URL(fileURLWithPath: store.path + "/upload")
        defer { try? FileManager.default.removeItem(at: file) }
        try await write(asset, to: file)
        let uploaded = try await transport.upload(file, to: zone.id)
        guard (uploaded.size, uploaded.checksum) == (asset.size, asset.checksum) else {
            throw ZoneLogError(.networkFailure, "The asset was damaged on its way to the server.")
        }
        try await store.write { transaction, _ in
            guard try transaction.latest(zone) != nil else { return }
            try transaction.put(uploaded.id.withView(ByteString.init), for: zone.key(asset.id), in: .uploaded)
        }
    }

    /// Removes the copies that no edit names.
    func sweep() throws {
        try state.withLock { state in
            guard state.mayHaveFiles, state.savesUnderWay == 0 else { return }
            let edits = try store.read {
                try $0.rows(of: .outbox) { try Edit(row: $0.value) } + $0.rejections().map(\.edit)
            }
            let named = Set(edits.flatMap { $0.local.fields.values.flatMap(\.assets) }.map(\.id))
            let files = store.blobs.names(removingUnfinishedBefore: .distantFuture)
            for name in files where !named.contains(name) { store.blobs.remove(name) }
            state.mayHaveFiles = files.contains(where: named.contains)
        }
    }

    private func copy(_ file: URL) async throws -> Asset {
        try await offThePool { [store] in
            let (input, id) = (try FileAccess(reading: file), Asset.randomID())
            let writer = try store.blobs.create(id)
            while let chunk = try input.read(upTo: BlobDirectory.chunkSize) { try writer.append(chunk) }
            let asset = Asset(id: id, size: writer.size, checksum: try writer.finish())
            try writer.publish()
            return asset
        }
    }
}

extension Transaction {
    /// An asset that was saved here has another ID once it is uploaded.
    func serverAsset(for asset: Asset, in zone: ZoneRow) throws -> Asset {
        guard Asset.isValid(id: asset.id), let id = try value(for: zone.key(asset.id), in: .uploaded) else {
            return asset
        }
        return Asset(id: id.string, size: asset.size, checksum: asset.checksum)
    }

    func withServerAssets(_ record: Record, in zone: ZoneRow) throws -> Record {
        var mapped = record
        for (key, value) in record.fields where !value.assets.isEmpty {
            mapped[key] = try value.mappingAssets { try serverAsset(for: $0, in: zone) }
        }
        return mapped
    }
}

extension WriteTransaction {
    func forgetUpload(of asset: Asset, in zone: ZoneRow) throws {
        try delete(zone.key(asset.id), in: .uploaded)
    }
}
