import Foundation
import ZoneLogBytes
import ZoneLogFiles
import ZoneLogModel

extension ReplicaTransport {
    /// Downloads it whole, and passes on the part that is wanted.
    public func download(
        _ asset: Asset, from zone: ZoneID, startingAt offset: Int, receive: @Sendable (Data) async throws -> Void
    ) async throws {
        let copy = URL.temporaryDirectory.appendingPathComponent("zonelog-" + UUID().uuidString)
        defer { unlink(copy.path) }
        try await download(asset, from: zone, to: copy)
        var start = 0
        for try await chunk in try FileAccess(reading: copy).chunks {
            if start + chunk.count > offset { try await receive(chunk.dropFirst(max(0, offset - start))) }
            start += chunk.count
        }
    }

    /// Adds what a file lacks of an asset, and checks the whole. If it throws, the file is fit to go on from.
    func download(
        _ asset: Asset, from zone: ZoneID, resumingAt path: String, progress: @escaping @Sendable (Double) -> Void
    ) async throws {
        let output = try FileAccess(appendingTo: path)
        let done = Locked(output.size)
        if output.size < asset.size || asset.size == 0 {
            try await download(asset, from: zone, startingAt: output.size) { chunk in
                let total = done.withLock { exchange(&$0, with: $0 + chunk.count) } + chunk.count
                guard total <= asset.size else {
                    throw ZoneLogError(.networkFailure, "The server sent more than the asset. Try again.")
                }
                try await Lanes.blocking { try output.write(chunk) }
                if total < asset.size { progress(Double(total) / Double(asset.size)) }
            }
        }
        let whole = try FileAccess(reading: URL(fileURLWithPath: path))
        guard whole.size >= asset.size else {
            throw ZoneLogError(.networkFailure, "The server did not send the whole asset. Try again.")
        }
        guard whole.size == asset.size, try await whole.checksum() == asset.checksum else {
            unlink(path)
            throw ZoneLogError(.networkFailure, "The asset that arrived fails its checksum. Try again.")
        }
        try await Lanes.blocking { try FileAccess.sync(path) }
    }
}
