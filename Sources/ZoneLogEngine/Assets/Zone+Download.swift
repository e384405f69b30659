import Foundation
import ZoneLogStorage

/// An asset's bytes, a chunk at a time. Each chunk has passed its checksum.
public struct AssetBytes: AsyncSequence, Sendable {
    private let open: @Sendable () throws -> BlobDirectory.Reader

    package init(open: @escaping @Sendable () throws -> BlobDirectory.Reader) {
        self.open = open
    }

    package func limited(to range: Range<Int>) -> AssetBytes {
        AssetBytes {
            let reader = try open()
            reader.keep(only: range)
            return reader
        }
    }

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(open: open)
    }

    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let open: @Sendable () throws -> BlobDirectory.Reader
        fileprivate var reader: BlobDirectory.Reader?

        public mutating func next() async throws -> Data? {
            try Task.checkCancellation()
            if reader == nil { reader = try await offThePool(open) }
            return try await offThePool { [reader] in try reader?.next() }
        }
    }
}

extension Zone {
    /// Reads an asset that a record names, now or, for the zone's owner, in any version that is kept.
    /// - Throws: When iterated, `assetNotAvailable` if there is no such record that this user can see.
    public func bytes(of asset: Asset) -> AssetBytes {
        AssetBytes {
            try read(ifBehind: { _ in true }) { zone in
                let access = try self.access(to: zone)
                guard try (zone.view?.source ?? zone).holds(asset, for: access),
                    let reader = try engine.state.openIfKept(asset)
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
}
