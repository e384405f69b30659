import Foundation
import ZoneLogBytes

/// Bytes of any size that a record names, and that are stored beside the log.
public struct Asset: Hashable, Sendable, Codable, CustomStringConvertible {
    /// Random, and 32 hexadecimal digits. It is empty until the bytes have been stored.
    public let id: String
    /// In bytes. It is 0 until they have been stored.
    public let size: Int
    /// Stands for the contents: equal bytes have equal checksums.
    public let checksum: UInt64
    /// Where a save is to read the bytes from.
    package let source: URL?

    /// A file that is copied into the store when its record is saved.
    public init(fileURL: URL) {
        (id, size, checksum, source) = ("", 0, 0, fileURL)
    }

    /// One that a server has stored, for a transport to return.
    public init(id: String, size: Int, checksum: UInt64) {
        (self.id, self.size, self.checksum, source) = (id, size, checksum, nil)
    }

    public var description: String {
        source.map { "<file \(Names.quoted($0.lastPathComponent))>" } ?? "<asset of \(size) bytes>"
    }

    /// The checksum is the hash of each chunk in turn, seeded with the one before.
    package static var chunkSize: Int { 256 << 10 }

    package static func randomID() -> String {
        UInt64.random(in: 0...UInt64.max).hexadecimal + UInt64.random(in: 0...UInt64.max).hexadecimal
    }

    /// An ID becomes a file's name, so nothing else will do.
    package static func isValid(id: String) -> Bool {
        id.utf8.count == 32 && id.utf8.allSatisfy { (48...57).contains($0) || (97...102).contains($0) }
    }

    var flaw: String? {
        Self.isValid(id: id) && (0..<1 << 48).contains(size)
            ? nil : "is not an asset that was uploaded or read from a record."
    }

    var encoded: ByteString {
        var writer = ByteString()
        writer.varint(size)
        writer.fixed(checksum)
        writer.append(source?.absoluteString ?? id)
        return writer
    }

    init(from reader: inout ByteReader) throws(MalformedBytes) {
        let (size, checksum) = (try reader.varint(), try reader.fixed64())
        self.init(id: reader.rest.string, size: size, checksum: checksum)
    }
}

extension Value {
    /// The asset that this is, or those in its list.
    public var assets: [Asset] { asset.map { [$0] } ?? list?.compactMap(\.asset) ?? [] }

    package func mappingAssets(_ transform: (Asset) throws -> Asset) rethrows -> Value {
        if let list, list.kind == .asset {
            return .list(List(try list.map { try $0.mappingAssets(transform) }, of: .asset))
        }
        return try asset.map { .asset(try transform($0)) } ?? self
    }
}

extension EncodedFields {
    package static func assets(in bytes: ByteView) throws(MalformedBytes) -> [Asset] {
        var (fields, assets): (EncodedFields, [Asset]) = (EncodedFields(bytes), [])
        while let field = try fields.next() {
            if field.type & ~Value.listFlag == Value.Kind.asset.code { assets += try field.value().assets }
        }
        return assets
    }
}

extension Asset {
    private enum CodingKeys: CodingKey { case id, size, checksum, source }

    public func encode(to encoder: any Encoder) throws {
        guard CodingUserInfoKey.isInModel.flatMap({ encoder.userInfo[$0] }) == nil else {
            throw ZoneLogError(
                .invalidArguments,
                "An asset inside another value would not be uploaded or kept. Make it a property of the model.")
        }
        var keyed = encoder.container(keyedBy: CodingKeys.self)
        try keyed.encode(id, forKey: .id)
        try keyed.encode(size, forKey: .size)
        try keyed.encode(checksum, forKey: .checksum)
        try keyed.encodeIfPresent(source, forKey: .source)
    }
}

extension CodingUserInfoKey {
    /// Set while a model's property is being made into JSON text.
    static var isInModel: CodingUserInfoKey? { CodingUserInfoKey(rawValue: "ZoneLog.isInModel") }
}
