import ZoneLogStorage

/// The state as one transaction sees it. It can only be read, and what it lends lasts as long as that transaction.
package struct Tables {
    let transaction: Transaction
    private let schemaCache: Locked<StoredSchema>?

    init(_ transaction: Transaction, schemaCache: Locked<StoredSchema>? = nil) {
        (self.transaction, self.schemaCache) = (transaction, schemaCache)
    }

    package var journal: JournalTable { JournalTable(transaction: transaction) }
    package var horizons: HorizonTable { HorizonTable(transaction: transaction) }
    package var zones: ZoneTable { ZoneTable(transaction: transaction) }
    var heads: HeadTable { HeadTable(transaction: transaction) }
    package var links: LinkTable { LinkTable(transaction: transaction) }
    package var receipts: ReceiptTable { ReceiptTable(transaction: transaction) }
    package var schemas: SchemaTable { SchemaTable(transaction: transaction) }
    package var shares: ShareTable { ShareTable(transaction: transaction) }
    package var views: ViewTable { ViewTable(transaction: transaction) }
    package var subscriptions: SubscriptionTable { SubscriptionTable(transaction: transaction) }
    package var assets: AssetTable { AssetTable(transaction: transaction) }
    package var uploads: UploadTable { UploadTable(transaction: transaction) }
    package var credentials: CredentialTable { CredentialTable(transaction: transaction) }
    package var bookmarks: BookmarkTable { BookmarkTable(transaction: transaction) }
    package var userErasures: UserErasureTable { UserErasureTable(transaction: transaction) }
    package var indexes: IndexTable { IndexTable(transaction: transaction) }
    package var accounts: AccountTable { AccountTable(transaction: transaction) }
    var debris: DebrisTable { DebrisTable(transaction: transaction) }
    package var mirrors: Mirrors { Mirrors(tables: self) }

    /// Throws unless the zone exists.
    package func reader(of zone: ZoneAddress) throws -> ZoneReader {
        ZoneReader(zone, state: try zones.require(zone), in: self)
    }

    package func schema() throws -> StoredSchema { try schemas.stored(cache: schemaCache) }
    package func needsFile(of id: String) throws -> Bool { try assets.isInUse(id) || uploads.upload(of: id) != nil }
    package func bytesInUse() throws -> Int { try transaction.bytesInUse() }
    package func usesMore(than size: Int) throws -> Bool { try transaction.usesMore(than: size) }
    package func bytesByTable() throws -> [String: Int] { try transaction.bytesByTable() }
    /// Of the last write that a reader can see, by any process. It is local to this file, so it must not be stored.
    package var transactionNumber: Int { transaction.number }
    /// As `Transaction.withBudget(of:_:)`.
    package func withBudget<Output>(of steps: Int, _ body: () throws -> Output) throws -> Output {
        try transaction.withBudget(of: steps, body)
    }
    /// For work that reads no row.
    package func spend(_ steps: Int) throws { try transaction.spend(steps) }
    /// Lends bytes of the caller's own for as long as the transaction lasts.
    package func keep(_ bytes: ByteSlice) -> ByteView { transaction.keep(bytes) }
}
