import ZoneLogBytes

extension Record {
    /// A version that a server has stored, for a transport to return.
    /// - Throws: `invalidArguments` if no store could have made it.
    public init(
        type: String, name: String, parent: ID?, changeTag: String, fields: [String: Value], created: Stamp,
        modified: Stamp
    ) throws {
        guard let tag = UInt64(changeTag, radix: StoredRecord.tagRadix) else {
            throw ZoneLogError(.invalidArguments, "The change tag \(Names.quoted(changeTag)) is not one of ZoneLog's.")
        }
        try self.init(
            checking: ID(name), type: type, parent: parent, tag: tag, created: created, modified: modified,
            fields: fields.sorted { $0.key.bytesPrecede($1.key) }.map { ($0.key, $0.value) })
    }

    package init(
        checking id: ID, type: String, parent: ID?, tag: UInt64, created: Stamp, modified: Stamp,
        fields: [(key: String, value: Value?)]
    ) throws {
        for case let name? in [id.name, parent?.name, created.user, created.device, modified.user, modified.device] {
            try Names.validate(name, as: "name of a record, user or device")
        }
        try Names.validateIdentifier(type, as: "record type")
        let encoded = try EncodedFields.encode(checking: fields.filter { $0.value != nil }, of: id)
        self.init(
            StoredRecord(
                id: id, type: type, parent: parent, tag: tag, created: created, modified: modified, fields: encoded))
    }
}
