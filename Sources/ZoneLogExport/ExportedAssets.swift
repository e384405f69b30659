import Foundation
import ZoneLogCommit
import ZoneLogEngine
import ZoneLogWire

/// Writes each asset's bytes, a chunk to a line, before the first commit that names it.
struct AssetExport {
    let store: Store
    let redacts: Bool
    /// Each that has been written, as it was written.
    private(set) var written: [String: Asset] = [:]

    /// A redacted asset is zeros, and so has another checksum.
    func exported(_ asset: Asset) -> Asset {
        written[asset.id] ?? asset
    }

    mutating func writeAssets(of commit: PlannedCommit, to lines: inout ExportLineWriter) throws {
        for asset in try commit.records?.assets() ?? [] where written[asset.id] == nil {
            let next = redacts ? nil : try store.chunks(of: asset)
            var (offset, zerosChecksum): (Int, UInt64) = (0, 0)
            repeat {
                let chunk = try next?() ?? Data(count: min(asset.size - offset, Asset.chunkSize))
                if redacts && !chunk.isEmpty { zerosChecksum = chunk.withView { XXH64.hash($0, seed: zerosChecksum) } }
                try lines.line("asset") { json in
                    json.member("id", asset.id)
                    json.member("size", asset.size)
                    json.member("offset", offset)
                    json.member("bytes", chunk.base64EncodedString())
                }
                offset += chunk.count
            } while offset < asset.size
            written[asset.id] = redacts ? Asset(id: asset.id, size: asset.size, checksum: zerosChecksum) : asset
        }
    }
}

/// One line of an asset's bytes.
struct AssetChunk {
    let id: String
    let size: Int
    let offset: Int
    let bytes: Data

    init(_ line: JSONObject) throws {
        (id, size, offset) = (
            try line.requiredString("id"), try line.count("size"), try line.count("offset")
        )
        guard Asset.isValid(id: id) else { throw line.error(at: "id", "must be 32 hexadecimal digits.") }
        guard let bytes = Data(base64Encoded: try line.requiredString("bytes")),
            offset + bytes.count <= size
        else {
            throw line.error(at: "bytes", "must be base64, and within the asset's size.")
        }
        self.bytes = bytes
    }
}
