import ZoneLogStorage

/// The assets that no save has named yet.
package struct UploadTable {
    let transaction: Transaction

    package func upload(of id: String) throws -> Upload? {
        try transaction.value(for: ByteString(utf8: id), in: .uploads).map { try Self.upload(id: id, $0) }
    }

    package func all() throws -> [Upload] {
        try transaction.rows(of: .uploads) { try Self.upload(id: $0.key.string, $0.value) }
    }

    private static func upload(id: String, _ row: ByteView) throws -> Upload {
        var reader = ByteReader(row)
        return try Upload(id: id, from: &reader)
    }
}

struct UploadWriter {
    let transaction: WriteTransaction

    func add(_ upload: Upload) throws {
        var row = ByteString()
        upload.encode(into: &row)
        try transaction.put(row, for: ByteString(utf8: upload.asset.id), in: .uploads)
    }

    func remove(_ id: String) throws {
        try transaction.delete(ByteString(utf8: id), in: .uploads)
    }
}
