/// One ordered map of byte strings in a store. Keys are 1 to 511 bytes.
package struct Table: Sendable {
    /// The table's place in its layout's list.
    let index: Int
    let name: String
    /// Whether each row gets a checksum of its key and value. Without one, the caller checks its own bytes.
    let isChecksummed: Bool

    package init(index: Int, name: String, isChecksummed: Bool = true) {
        self.index = index
        self.name = name
        self.isChecksummed = isChecksummed
    }
}

/// What a store must hold to be opened: its kind, the version of its format, and its tables.
package struct Layout: Sendable {
    let kind: String
    let version: Int
    let tables: [Table]

    package init(kind: String, version: Int, tables: [Table]) {
        self.kind = kind
        self.version = version
        self.tables = tables
    }
}
