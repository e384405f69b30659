import Foundation
import ZoneLogStorage

extension Zone {
    /// Stores a stream of bytes for a record of this zone to name. If no save does within a day, they are collected.
    ///
    /// For a file, put `Asset(fileURL:)` in the record instead.
    /// - Parameter progress: Called with the bytes stored so far.
    public func upload<Chunks: AsyncSequence>(_ chunks: Chunks, progress: (Int) -> Void = { _ in }) async throws
        -> Asset where Chunks.Element == Data
    {
        var iterator = chunks.makeAsyncIterator()
        return try await upload(progress: progress) { try await iterator.next() }
    }

    /// Stores the files that a batch's records name.
    /// - Returns: The batch with those assets, and the same with their IDs zeroed, which a retry's batch will equal.
    func uploadingFiles(of items: [Modification], options: ModifyOptions, uploaded: inout [Asset]) async throws -> (
        stored: [Modification], anonymous: [Modification]
    ) {
        var (stored, anonymous) = (items, items)
        for (index, item) in items.enumerated() {
            guard case .save(let record, let policy) = item.action, record.hasFilesToUpload else { continue }
            let files = Set(record.edits.fields.values.flatMap { $0?.assets.compactMap(\.source) ?? [] })
            let total = Double(max(1, try files.reduce(0) { try $0 + FileAccess(reading: $1).size }))
            var (assets, done): ([URL: Asset], Int) = ([:], 0)
            for file in files {
                let input = try FileAccess(reading: file)
                let asset = try await upload(expecting: input.size, createsZone: options.createsZone) {
                    options.progress?(record.id, min(1, Double(done + $0) / total))
                } from: {
                    try await offThePool { try input.read(upTo: BlobDirectory.chunkSize) }
                }
                uploaded.append(asset)
                (assets[file], done) = (asset, done + asset.size)
            }
            if done == 0 { options.progress?(record.id, 1) }
            func replacing(_ transform: (Asset) -> Asset) -> Modification {
                var copy = record
                for (key, value) in record.edits.fields {
                    copy[key] = value?.mappingAssets { $0.source.flatMap { assets[$0] }.map(transform) ?? $0 }
                }
                return .save(copy, savePolicy: policy, applying: item.operations)
            }
            stored[index] = replacing { $0 }
            anonymous[index] = replacing {
                Asset(id: String(repeating: "0", count: 32), size: $0.size, checksum: $0.checksum)
            }
        }
        return (stored, anonymous)
    }

    private func upload(
        expecting size: Int = 0, createsZone: Bool = false, progress: (Int) -> Void, from next: () async throws -> Data?
    ) async throws -> Asset {
        await engine.collectAssetsIfDue()
        let room = try roomToUpload(createsZone: createsZone)
        func requireRoom(for size: Int) throws {
            guard size <= engine.limits.assetBytes else {
                throw ZoneLogError.overLimit(
                    "assetBytes", of: engine.limits.assetBytes, "The asset has at least \(size) bytes", "Split it.")
            }
            guard size <= room else { throw ZoneLogError.overQuota }
        }
        try requireRoom(for: size)
        let name = Asset.randomID()
        let writer = try await offThePool { [engine] in try engine.state.blobs.create(name) }
        while let chunk = try await next() {
            try Task.checkCancellation()
            try requireRoom(for: writer.size + chunk.count)
            try await offThePool { try writer.append(chunk) }
            progress(writer.size)
        }
        // A stream that is cancelled may just end.
        try Task.checkCancellation()
        let asset = Asset(id: name, size: writer.size, checksum: try await offThePool { try writer.finish() })
        try await engine.publish(writer, as: asset, for: author.user, in: id)
        return asset
    }

    /// Throws what an upload would before its first byte.
    package func checkUpload() throws {
        _ = try roomToUpload(createsZone: false)
    }

    /// The quota is judged by the save, which may free as much as it takes. This only bounds what can wait for one.
    private func roomToUpload(createsZone: Bool) throws -> Int {
        _ = try address()
        guard !author.isAnonymous else { throw ZoneLogError.notSignedIn }
        return try engine.read { tables in
            if !createsZone || isShared {
                try access(to: reader(in: tables)).requireUploading()
            }
            guard let quota = engine.limits.userBytes, author.hasQuota else { return .max }
            let waiting = try tables.uploads.all().filter {
                $0.user.hasSameBytes(as: author.user) && ($0.zone.owner ?? "").hasSameBytes(as: id.owner ?? "")
            }
            // Even an empty one takes a file and a row.
            return waiting.reduce(quota) { $0 - max(512, $1.asset.size) }
        }
    }
}
