import ZoneLogBytes

/// One encoded version of a record. `docs/storage-format.md` gives the layout.
///
/// Its bytes have passed their checksum or were just encoded, so its accessors do not throw. Were they malformed
/// all the same, they would read as empty.
@usableFromInline package struct StoredRecord: Sendable {
    package static var tagRadix: Int { 36 }

    @usableFromInline package let bytes: ByteSlice

    @inlinable package init(_ bytes: ByteSlice) {
        self.bytes = bytes
    }

    /// - Parameter fields: Encoded fields, or for a deletion the name of its cause.
    package init(
        id: Record.ID, type: String, parent: Record.ID?, tag: UInt64, created: Stamp, modified: Stamp,
        fields: ByteString
    ) {
        var texts = ByteArena()
        var writer = ByteString(capacity: 64 + id.name.utf8.count + (parent?.name.utf8.count ?? 0) + fields.count)
        fields.withView { fields in
            LentRecord(
                name: texts.copy(id.name), type: texts.copy(type), parent: texts.copy(parent?.name ?? ""),
                fields: fields,
                created: created.lent(from: &texts), modified: modified.lent(from: &texts)
            ).encode(tag: tag, into: &writer)
        }
        withExtendedLifetime(texts) {}
        bytes = writer.finish()
    }

    /// Lent for as long as this record lives.
    package var header: RecordHeader { RecordHeader(verified: bytes.view) }

    /// Inlined so that a literal key's bytes are known to the compiler.
    @inlinable @inline(__always) func value(for key: String) -> Value? {
        let record = bytes.view
        return key.withView { Self.value(for: $0, in: record) }
    }

    @usableFromInline static func value(for key: ByteView, in record: ByteView) -> Value? {
        try? EncodedFields.value(for: key, in: RecordHeader.fields(of: record))
    }

    var allValues: [String: Value] {
        var values: [String: Value] = [:]
        var fields = EncodedFields(header.fields)
        while let field = try? fields.next() { values[field.key.string] = try? field.value() }
        return values
    }
}

/// The parts of an encoded record, as views of its bytes.
package struct RecordHeader {
    package private(set) var tag: UInt64 = 0
    package private(set) var time: Instant = Instant(microseconds: 0)
    package private(set) var name: ByteView = .empty
    package private(set) var type: ByteView = .empty
    /// Empty where there is none.
    package private(set) var parent: ByteView = .empty
    package private(set) var fields: ByteView = .empty
    private var authors: ByteView = .empty

    private init() {}

    /// Bytes that are malformed all the same read as empty.
    package init(verified record: ByteView) {
        self = (try? RecordHeader(record)) ?? RecordHeader()
    }

    package init(_ record: ByteView) throws(MalformedBytes) {
        tag = try record.integer(at: 0)
        time = Instant(microseconds: try record.integer(at: 8))
        fields = try Self.fields(of: record)
        var reader = ByteReader(try record.slice(from: 18, count: record.count - fields.count - 18))
        name = try reader.counted()
        type = try reader.counted()
        parent = try reader.counted()
        authors = reader.rest
    }

    /// The same record without fields, under another tag.
    package func bare(tag: UInt64) -> RecordHeader {
        var header = self
        (header.tag, header.fields) = (tag, .empty)
        return header
    }

    /// Skips straight to the fields.
    package static func fields(of record: ByteView) throws(MalformedBytes) -> ByteView {
        try record.dropFirst(18 + Int(record.integer(at: 16, as: UInt16.self)))
    }

    package var changeTag: String { String(tag, radix: StoredRecord.tagRadix) }
    package var id: Record.ID { Record.ID(name.string) }
    package var parentID: Record.ID? { parent.isEmpty ? nil : Record.ID(parent.string) }

    package var modified: Stamp { Stamp(stamps.modified) }
    package var created: Stamp { Stamp(stamps.created) }

    /// An absent device is empty.
    package typealias LentStamp = (instant: Instant, user: ByteView, device: ByteView)

    package var stamps: (created: LentStamp, modified: LentStamp) {
        var reader = ByteReader(authors)
        let modified: LentStamp = (time, (try? reader.counted()) ?? .empty, (try? reader.counted()) ?? .empty)
        let createdAt = Instant(microseconds: time.microseconds &- ((try? reader.signedVarint()) ?? 0))
        guard !reader.isAtEnd else { return ((createdAt, modified.user, modified.device), modified) }
        return ((createdAt, (try? reader.counted()) ?? .empty, (try? reader.counted()) ?? .empty), modified)
    }
}

extension Stamp {
    package func lent(from arena: inout ByteArena) -> RecordHeader.LentStamp {
        (instant, arena.copy(user), arena.copy(device ?? ""))
    }

    fileprivate init(_ lent: RecordHeader.LentStamp) {
        self.init(at: lent.instant, user: lent.user.string, device: lent.device.isEmpty ? nil : lent.device.string)
    }
}
