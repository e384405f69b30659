import Foundation
import ZoneLogBytes
import ZoneLogFiles
import ZoneLogModel

/// Keeps a copy of each file that the app saves, for as long as an edit names it.
final class StagedAssets: Sendable {
    private struct State {
        var users: Int = 0
        var mayHaveFiles: Bool = true
    }

    private let store: LocalStore
    private let state: Locked<State> = Locked(State())

    init(in store: LocalStore) {
        self.store = store
    }

    var mayHaveFiles: Bool { state.withLock(\.mayHaveFiles) }

    /// No file is swept until `body` has returned.
    func keeping<Output>(_ body: () async throws -> Output) async rethrows -> Output {
        state.withLock { $0.users += 1 }
        defer { state.withLock { $0.users -= 1 } }
        return try await body()
    }

    /// Copies the records' files, and passes on records that name the copies.
    func staging<Output>(_ records: [Record], then save: ([Record]) async throws -> Output) async throws -> Output {
        try await keeping {
            var staged = records
            for index in records.indices where records[index].hasFilesToUpload {
                state.withLock { $0.mayHaveFiles = true }
                staged[index] = try await records[index].replacingFiles(with: copy)
            }
            return try await save(staged)
        }
    }

    /// Nil if it has no copy.
    func file(of asset: Asset) -> URL? {
        let path = store.directory.stagedFolder + "/" + asset.id
        return Asset.isValid(id: asset.id) && access(path, F_OK) == 0 ? URL(fileURLWithPath: path) : nil
    }

    /// The copies that an edit names, and that have yet to be uploaded.
    func unsent(by edit: Edit, in zone: ZoneRow, _ transaction: Transaction) throws -> [Asset] {
        try edit.delta.assets.filter { try file(of: $0) != nil && transaction.serverAsset(for: $0, in: zone) == $0 }
    }

    func upload(_ asset: Asset, to zone: ZoneRow, by send: (URL, ZoneID) async throws -> Asset) async throws {
        try await keeping {
            guard let file = file(of: asset) else { return }
            let uploaded = try await send(file, zone.id)
            guard (uploaded.size, uploaded.checksum) == (asset.size, asset.checksum), Asset.isValid(id: uploaded.id)
            else {
                // Trying again would never mend the device's own copy.
                guard try await FileAccess(reading: file).checksum() == asset.checksum else {
                    throw ZoneLogError(
                        .invalidArguments, "This device's copy of the asset is damaged. Save the file again.")
                }
                throw ZoneLogError(.networkFailure, "The asset was damaged on its way to the server.")
            }
            try await store.write { [cache = store.cache] transaction, _ in
                guard try transaction.latest(zone) != nil else { return }
                try transaction.sql.run("REPLACE INTO uploaded VALUES (?, ?, ?)", zone.number, asset.id, uploaded.id)
                let cached = cache.file(for: uploaded, of: zone.number)
                if link(file.path, cached) == 0 { _ = cache.noteUse(of: cached) }
            }
            store.cache.trim(afterAdding: asset.size)
        }
    }

    /// Removes the copies that no edit names.
    func sweep() throws {
        try state.withLock { state in
            guard state.mayHaveFiles, state.users == 0 else { return }
            let (files, folder) = (
                try ReplicaDirectory.names(in: store.directory.stagedFolder), store.directory.stagedFolder
            )
            let named = try files.isEmpty ? [] : Set(store.read { try $0.assetsOfEdits() }.map(\.id))
            for name in files where !named.contains(name) { unlink(folder + "/" + name) }
            state.mayHaveFiles = files.contains(where: named.contains)
        }
    }

    private func copy(_ source: URL) async throws -> Asset {
        let (input, id, folder) = (try FileAccess(reading: source), Asset.randomID(), store.directory.stagedFolder)
        let file = URL(fileURLWithPath: folder + "/" + id)
        try await FileAccess.write(input.chunks, size: input.size, to: file)
        try await Lanes.blocking { for path in [file.path, folder] { try FileAccess.sync(path) } }
        let copy = try FileAccess(reading: file)
        return Asset(id: id, size: copy.size, checksum: try await copy.checksum())
    }
}

extension Record {
    /// With each `Asset(fileURL:)` among its edits made into one that has an ID.
    func replacingFiles(with store: (URL) async throws -> Asset) async throws -> Record {
        var record = self
        for case (let key, let value?) in edits.fields where value.assets.contains(where: { $0.source != nil }) {
            var stored: [URL: Asset] = [:]
            for file in Set(value.assets.compactMap(\.source)) { stored[file] = try await store(file) }
            record[key] = value.mappingAssets { $0.source.flatMap { stored[$0] } ?? $0 }
        }
        return record
    }
}

extension Transaction {
    /// An asset that was saved here has another ID once it is uploaded.
    func serverAsset(for asset: Asset, in zone: ZoneRow) throws -> Asset {
        try sql.first("SELECT servers FROM uploaded WHERE zone = ? AND own = ?", zone.number, asset.id) {
            Asset(id: $0.bytes(0).string, size: asset.size, checksum: asset.checksum)
        } ?? asset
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
        try sql.run("DELETE FROM uploaded WHERE zone = ? AND own = ?", zone.number, asset.id)
    }
}
