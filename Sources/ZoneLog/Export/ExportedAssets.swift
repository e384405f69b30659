import Foundation
import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage
import ZoneLogWire

/// Writes each asset's bytes, a chunk to a line, before the first commit that names it.
struct AssetExport {
    private let engine: Engine
    private let redacts: Bool
    /// Each that has been written, as it was written.
    private var written: [String: Asset] = [:]

    init(engine: Engine, redacts: Bool) {
        self.engine = engine
        self.redacts = redacts
    }

    /// A redacted asset is zeros, and so has another checksum.
    func exported(_ asset: Asset) -> Asset {
        written[asset.id] ?? asset
    }

    mutating func writeAssets(of commit: PlannedCommit, to lines: inout ExportLineWriter) throws {
        for asset in try commit.assets() where written[asset.id] == nil {
            let reader = redacts ? nil : try engine.openForCopying(asset)
            var (offset, zerosChecksum): (Int, UInt64) = (0, 0)
            repeat {
                let chunk = try reader?.next() ?? Data(count: min(asset.size - offset, BlobDirectory.chunkSize))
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

/// Stores the assets of an export as uploads, which its commits then name.
struct AssetReplay {
    let engine: Engine
    private var current: (id: String, writer: BlobDirectory.Writer)?

    init(engine: Engine) {
        self.engine = engine
    }

    mutating func add(_ chunk: AssetChunk) async throws {
        if chunk.offset == 0 {
            // One that a kept save names is whole already. Any other might be collected before its commit comes.
            let isKept = try engine.read { try $0.isInUse(asset: chunk.id) }
            current = isKept ? nil : (chunk.id, try await offThePool { [engine] in try engine.blobs.create(chunk.id) })
        }
        guard let (id, writer) = current else { return }
        guard id == chunk.id, writer.size == chunk.offset else {
            throw ZoneLogError(.invalidArguments, "This is not the next part of asset \(id).")
        }
        try await offThePool { try writer.append(chunk.bytes) }
        guard writer.size == chunk.size else { return }
        current = nil
        let asset = Asset(id: id, size: chunk.size, checksum: try await offThePool { try writer.finish() })
        try await engine.publish(writer, as: asset, for: "", in: ZoneID(name: "", owner: nil))
    }
}

extension PlannedCommit {
    func assets() throws -> [Asset] {
        guard case .records(_, let records) = content else { return [] }
        return try records.events.flatMap {
            $0.kind == .save ? try EncodedFields.assets(in: $0.record.header.fields) : []
        }
    }
}
