import Foundation
import ZoneLog
import ZoneLogBytes

/// Files of any size go up and come down a part at a time, and only the part that fails is tried again.
extension Bucket {
    /// What it takes to get a file back, and know that it is whole.
    struct Receipt: Sendable {
        let size: Int
        var checksum: UInt64 = 0

        /// S3 takes 10,000 parts at most.
        fileprivate var parts: [Range<Int>] {
            let length = max(8 << 20, size / 10_000 + 1)
            return stride(from: 0, to: max(1, size), by: length).map { $0..<min(size, $0 + length) }
        }

        fileprivate mutating func add(_ part: Data) {
            checksum = part.withView { XXH64.hash($0, seed: checksum) }
        }
    }

    @discardableResult
    func upload(file path: String, as key: String) throws -> Receipt {
        let file = try FileAccess(reading: URL(fileURLWithPath: path))
        var receipt = Receipt(size: file.size)
        func read(_ part: Range<Int>) throws -> Data {
            try Task.checkCancellation()
            let bytes = try file.read(upTo: part.count) ?? Data()
            guard bytes.count == part.count else {
                throw ZoneLogError(.storageFailure, "\(path) was cut short while it was read.")
            }
            receipt.add(bytes)
            return bytes
        }
        let parts = receipt.parts
        guard parts.count > 1 else {
            try put(key, read(parts[0]))
            return receipt
        }
        let id = try XMLTexts(call("POST", key, query: ["uploads": ""], body: Data()).body)["UploadId"].first ?? ""
        do {
            let list = try zip(1..., parts).map { number, part in
                let tag = try call("PUT", key, query: ["partNumber": "\(number)", "uploadId": id], body: read(part))
                    .entityTag
                return "<Part><PartNumber>\(number)</PartNumber><ETag><![CDATA[\(tag ?? "")]]></ETag></Part>"
            }
            let body = Data("<CompleteMultipartUpload>\(list.joined())</CompleteMultipartUpload>".utf8)
            try call("POST", key, query: ["uploadId": id], body: body, idleSeconds: 300)
        } catch {
            _ = try? call("DELETE", key, query: ["uploadId": id])
            throw error
        }
        return receipt
    }

    func download(_ key: String, with expected: Receipt, to path: String) throws {
        var receipt = Receipt(size: expected.size)
        do {
            try Data().write(to: URL(fileURLWithPath: path))
            let file = try FileHandle(forWritingTo: URL(fileURLWithPath: path))
            for part in expected.parts {
                guard let bytes = try get(key, range: part) else {
                    throw ZoneLogError(.storeDamaged, "\(name) lacks \(key).")
                }
                receipt.add(bytes)
                try file.write(contentsOf: bytes)
            }
        } catch let error as CocoaError {
            throw ZoneLogError(.storageFailure, "Could not write \(path) (\(error.localizedDescription)).")
        }
        guard receipt.checksum == expected.checksum else {
            throw ZoneLogError(.storeDamaged, "\(key) in \(name) fails its checksum.")
        }
    }
}
