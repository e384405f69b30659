import Foundation
import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// An asset's bytes, a chunk at a time. Each chunk has passed its checksum.
public struct AssetBytes: AsyncSequence, Sendable {
    private let open: @Sendable () throws -> BlobDirectory.Reader

    package init(open: @escaping @Sendable () throws -> BlobDirectory.Reader) {
        self.open = open
    }

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(open: open)
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let open: @Sendable () throws -> BlobDirectory.Reader
        fileprivate var reader: BlobDirectory.Reader?

        public mutating func next() async throws -> Data? {
            try Task.checkCancellation()
            let reader = try reader ?? open()
            self.reader = reader
            return try await offThePool { try reader.next() }
        }
    }
}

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

    /// Reads an asset that a record names, now or, for the zone's owner, in any version that is kept.
    /// - Throws: When iterated, `assetNotAvailable` if there is no such record that this user can see.
    public func bytes(of asset: Asset) -> AssetBytes {
        AssetBytes {
            try read { zone in
                let access = try engine.access(of: author, to: zone)
                guard try (zone.source ?? zone).holds(asset, for: access), let reader = try engine.openIfKept(asset)
                else { throw ZoneLogError.unavailable(asset) }
                return reader
            }
        }
    }

    /// Copies an asset to a file, which appears only once it is whole, and replaces any that is there.
    /// - Parameter progress: Called with the share that is done, from 0 to 1.
    public func download(_ asset: Asset, to file: URL, progress: (Double) -> Void = { _ in }) async throws {
        try await FileAccess.write(bytes(of: asset), size: asset.size, to: file, progress: progress)
    }

    /// Copies all of a record's assets into a directory, each named by its ID.
    /// - Parameter progress: Called with the share of the record's bytes that is done, from 0 to 1.
    /// - Returns: The files, by field.
    public func downloadAssets(of record: Record, into directory: URL, progress: (Double) -> Void = { _ in })
        async throws -> [String: [URL]]
    {
        let fields = record.fields.mapValues(\.assets).filter { !$0.value.isEmpty }
        let total = Double(max(1, fields.values.joined().reduce(0) { $0 + $1.size }))
        var done = 0.0
        for asset in fields.values.joined() {
            guard Asset.isValid(id: asset.id) else { throw ZoneLogError.unavailable(asset) }
            try await download(asset, to: directory.appendingPathComponent(asset.id)) {
                progress((done + $0 * Double(asset.size)) / total)
            }
            done += Double(asset.size)
        }
        if done == 0 { progress(1) }
        return fields.mapValues { $0.map { directory.appendingPathComponent($0.id) } }
    }

    /// Stores the files that a batch's records name.
    /// - Returns: The batch with those assets, and with them nameless, as a retry would have them too.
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
                return .save(copy, policy: policy)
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
        let writer = try await offThePool { [engine] in try engine.blobs.create(name) }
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
        return try engine.read { transaction in
            if !createsZone || isShared {
                try engine.access(of: author, to: reader(in: transaction)).requireUploading()
            }
            guard let quota = engine.limits.userBytes, let owner = id.owner else { return .max }
            let waiting = try transaction.uploads().filter {
                $0.user.hasSameBytes(as: author.user) && $0.zone.owner?.hasSameBytes(as: owner) == true
            }
            return waiting.reduce(quota) { $0 - $1.asset.size }
        }
    }
}

extension ZoneReader {
    /// Whether a save here names the asset, and is one that the user may read.
    func holds(_ asset: Asset, for access: Access) throws -> Bool {
        guard Asset.isValid(id: asset.id) else { return false }
        let readsHistory = (try? access.requireHistory(of: address.id)) != nil
        var isHeld = false
        try transaction.forEachUse(of: asset.id) { use in
            guard use.zone == state.number, use.asset == asset else { return true }
            let record = try event(at: use.sequence).header()
            isHeld = try readsHistory || (head(of: record.id)?.sequence == use.sequence && access.canSee(record))
            return !isHeld
        }
        return isHeld
    }
}

extension ZoneLogError {
    static func unavailable(_ asset: Asset, in id: Record.ID? = nil) -> ZoneLogError {
        ZoneLogError(
            .assetNotAvailable,
            "The zone has no \(asset) that you can use. It may have been collected: upload it again, or fetch its record again.",
            recordID: id)
    }
}
