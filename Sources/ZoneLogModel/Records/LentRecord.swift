import ZoneLogBytes

/// A version of a record that may have yet to be encoded, in bytes that are lent.
package struct LentRecord {
    package let name: ByteView
    package let type: ByteView
    /// Empty for none.
    package var parent: ByteView
    /// Encoded, or for a deletion the name of its cause.
    package var fields: ByteView
    package var created: RecordHeader.LentStamp
    package var modified: RecordHeader.LentStamp

    package init(
        name: ByteView, type: ByteView, parent: ByteView, fields: ByteView, created: RecordHeader.LentStamp,
        modified: RecordHeader.LentStamp
    ) {
        (self.name, self.type, self.parent, self.fields) = (name, type, parent, fields)
        (self.created, self.modified) = (created, modified)
    }

    package init(_ header: RecordHeader) {
        (name, type, parent, fields) = (header.name, header.type, header.parent, header.fields)
        (created, modified) = header.stamps
    }

    /// As a `StoredRecord`, into an empty string.
    package func encode(tag: UInt64, into writer: inout ByteString) {
        writer.fixed(tag)
        writer.fixed(modified.instant.microseconds)
        writer.fixed(UInt16(0))
        writer.counted(name)
        writer.counted(type)
        writer.counted(parent)
        writer.counted(modified.user)
        writer.counted(modified.device)
        writer.signedVarint(modified.instant.microseconds &- created.instant.microseconds)
        // Most records are only ever saved by their creator, who is then left out.
        if created.user != modified.user || created.device != modified.device {
            writer.counted(created.user)
            writer.counted(created.device)
        }
        writer.overwrite(at: 16, with: UInt16(truncatingIfNeeded: writer.count - 18))
        writer.append(fields)
    }
}
