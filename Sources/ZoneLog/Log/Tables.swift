import ZoneLogStorage

// `docs/storage-format.md` describes the rows.

extension Table {
    /// The truth: each zone's events, in blocks. Each event has its own checksum.
    static let log: Table = Table(index: 0, name: "log", isChecksummed: false)
    /// The truth: the order of all commits, and the life of each zone.
    static let journal: Table = Table(index: 1, name: "journal")
    /// The truth: how much of each zone's history is gone.
    static let horizons: Table = Table(index: 7, name: "horizons")

    // The rest are derived from those.
    static let zones: Table = Table(index: 2, name: "zones")
    static let heads: Table = Table(index: 3, name: "heads", bufferedBy: { $0 })
    static let feed: Table = Table(index: 4, name: "feed")
    static let links: Table = Table(index: 5, name: "links", bufferedBy: ZoneKeys.linkGroup)
    static let requests: Table = Table(index: 6, name: "requests", bufferedBy: { $0 })

    static let schema: Table = Table(index: 8, name: "schema")
    static let entries: Table = Table(index: 9, name: "entries")
    static let shares: Table = Table(index: 11, name: "shares")
    static let assets: Table = Table(index: 12, name: "assets")
    static let subscriptions: Table = Table(index: 13, name: "subscriptions")

    /// Which indexes this copy of the store keeps, and which ones queries have needed. Losing it loses no data.
    static let catalog: Table = Table(index: 10, name: "catalog")
    /// Assets that no save has named yet. Losing it loses no saved data.
    static let uploads: Table = Table(index: 14, name: "uploads")
    /// Who may call `zonelog serve`. It is outside the log, so that no export has it.
    static let credentials: Table = Table(index: 15, name: "credentials")

    static let derived: [Table] = [
        .zones, .heads, .feed, .links, .requests, .schema, .entries, .shares, .assets, .subscriptions,
    ]
}

extension Layout {
    static func store(bufferLimit: Int = defaultBufferLimit) -> Layout {
        Layout(
            kind: "ZoneLog", version: 1,
            tables: [
                .log, .journal, .zones, .heads, .feed, .links, .requests, .horizons, .schema, .entries, .catalog,
                .shares, .assets, .subscriptions, .uploads, .credentials,
            ],
            bufferLimit: bufferLimit)
    }
}
