import ZoneLogBytes

/// A write that was turned away. It has none of what the write held.
public struct RefusedWrite: Sendable {
    /// Who tried, from which device, and when.
    public let stamp: Stamp
    /// Nil for a write that was not a modify.
    public let zoneID: ZoneID?
    /// Nil where the call was refused as a whole.
    public let recordID: Record.ID?
    /// That of the error which its caller got.
    public let code: ZoneLogError.Code
    /// The rule that refused it, if one did.
    public let rule: String?

    /// A name may be the very thing that was wrong, and so of any length.
    func encode(into writer: inout ByteString) {
        writer.signedVarint(stamp.instant.microseconds)
        for text in [stamp.user, code.description, stamp.device, zoneID?.name, zoneID?.owner, recordID?.name, rule] {
            writer.string(text.map { String(decoding: $0.utf8.prefix(Names.maximumBytes), as: UTF8.self) })
        }
    }
}

extension RefusedWrite {
    init(from reader: inout ByteReader) throws {
        let (time, user, code) = try (Instant(microseconds: reader.signedVarint()), reader.string(), reader.string())
        let texts = try (0..<5).map { _ in try reader.optionalString() }
        self.init(
            stamp: Stamp(at: time, user: user, device: texts[0]),
            zoneID: texts[1].map { ZoneID(name: $0, owner: texts[2]) },
            recordID: texts[3].map { Record.ID($0) }, code: ZoneLogError.Code(code), rule: texts[4])
    }
}
