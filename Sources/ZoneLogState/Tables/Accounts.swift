import ZoneLogStorage

/// What the store keeps for one user, in bytes.
package struct Usage: Equatable, Sendable {
    /// Live records, their assets, and subscriptions.
    package var held: Int
    /// Those and all their history.
    package var logged: Int

    package init(held: Int = 0, logged: Int = 0) {
        (self.held, self.logged) = (held, logged)
    }

    package var history: Int { logged &- held }

    package static func += (sum: inout Usage, more: Usage) {
        sum = Usage(held: sum.held &+ more.held, logged: sum.logged &+ more.logged)
    }

    package static prefix func - (usage: Usage) -> Usage { Usage(held: 0 &- usage.held, logged: 0 &- usage.logged) }
}

/// Every key starts with a zone's number, or with 0 for the whole store.
private enum AccountKey: UInt8 {
    case usage, refusals, subscriptions
    /// How many of a user's saves in a zone name an asset. It counts as logged once.
    case asset

    func prefix(in zone: Int) -> ByteString { ByteString(ordered: zone) + [rawValue] }

    func of(_ user: ByteString, in zone: Int = 0, _ rest: ByteString = []) -> ByteString {
        var key = prefix(in: zone)
        key.counted(user)
        key.append(rest)
        return key
    }
}

/// The one account of what each user keeps, which every quota is judged by.
package struct AccountTable {
    let transaction: Transaction

    package func usage(of user: ByteString) throws -> Usage { try usage(at: AccountKey.usage.of(user)) }

    /// Everyone for whom anything is kept.
    package func all() throws -> [(user: String, usage: Usage)] {
        try usages(inZone: 0).map { ($0.withView(\.string), $1) }
    }

    fileprivate func usages(inZone number: Int) throws -> [(user: ByteString, usage: Usage)] {
        let prefix = AccountKey.usage.prefix(in: number)
        return try transaction.rows(of: .accounts, prefix: prefix) { row in
            var key = ByteReader(try row.key.dropFirst(prefix.count))
            return (ByteString(try key.counted()), try Self.usage(in: row.value))
        }
    }

    /// The size of a user's receipts in a zone for requests that wrote nothing.
    package func refusalBytes(of user: String, in zone: ZoneState) throws -> Int {
        try count(at: AccountKey.refusals.of(ByteString(utf8: user), in: zone.number))
    }

    /// Of those that are active.
    package func subscriptionCount(of user: String, in scope: DatabaseKind) throws -> Int {
        try count(at: AccountKey.subscriptions.of(ByteString(utf8: user), in: 0, [scope.rawValue]))
    }

    fileprivate func usage(at key: ByteString) throws -> Usage {
        try transaction.value(for: key, in: .accounts).map(Self.usage(in:)) ?? Usage()
    }

    private static func usage(in row: ByteView) throws -> Usage {
        var reader = ByteReader(row)
        return try Usage(held: Int(reader.signedVarint()), logged: Int(reader.signedVarint()))
    }

    fileprivate func count(at key: ByteString) throws -> Int {
        guard let row = try transaction.value(for: key, in: .accounts) else { return 0 }
        var reader = ByteReader(row)
        return Int(try reader.signedVarint())
    }
}

/// A `sign` is 1 for what is added, and -1 for what is removed. No row is kept for nothing.
struct AccountWriter {
    let transaction: WriteTransaction

    private var table: AccountTable { AccountTable(transaction: transaction) }

    func settle(_ charges: Charges, in zone: ZoneState) throws {
        for (user, usage) in charges.byUser {
            for number in [0, zone.number] { try add(usage, at: AccountKey.usage.of(user, in: number)) }
        }
    }

    /// For an event that enters or leaves a zone's log.
    func log(_ record: ByteView, naming assets: [Asset], sign: Int, in zone: ZoneState, to charges: inout Charges)
        throws
    {
        let header = try RecordHeader(record)
        var size = Charges.loggedBytes(of: record)
        for asset in assets {
            let key = AccountKey.asset.of(charges.payer(of: header), in: zone.number, ByteString(utf8: asset.id))
            if try add(sign, at: key) == max(0, sign) { size &+= asset.size }
        }
        charges.add(Usage(logged: sign &* size), for: header)
    }

    /// For a commit that the journal keeps whole.
    func log(_ content: PlannedCommit.Content, sign: Int) throws {
        guard let (user, size) = Charges.journalBytes(of: content) else { return }
        try add(Usage(logged: sign * size), at: AccountKey.usage.of(user))
    }

    func log(_ receipt: Receipt?, of sequences: Range<Int>, sign: Int, in zone: ZoneState) throws {
        // Any other is small beside its events.
        guard let receipt, sequences.isEmpty || !receipt.failures.isEmpty else { return }
        let (user, size) = (ByteString(utf8: receipt.user), sign * Charges.journalBytes(of: receipt))
        try add(Usage(logged: size), at: AccountKey.usage.of(user))
        if sequences.isEmpty { try add(size, at: AccountKey.refusals.of(user, in: zone.number)) }
    }

    func hold(_ subscription: StoredSubscription, sign: Int) throws {
        guard subscription.status == .active else { return }
        let user = ByteString(utf8: subscription.user)
        try add(Usage(held: sign * subscription.encoded.count), at: AccountKey.usage.of(user))
        try add(sign, at: AccountKey.subscriptions.of(user, in: 0, [subscription.scope.rawValue]))
    }

    /// For a zone whose records go, and perhaps its log.
    func release(_ zone: ZoneState, withLog: Bool) throws {
        for (user, usage) in try table.usages(inZone: zone.number) {
            for number in [0, zone.number] {
                try add(withLog ? -usage : Usage(held: 0 &- usage.held), at: AccountKey.usage.of(user, in: number))
            }
        }
        if withLog { try transaction.deleteAll(withPrefix: AccountKey.asset.prefix(in: zone.number), in: .accounts) }
    }

    private func add(_ more: Usage, at key: ByteString) throws {
        guard more != Usage() else { return }
        var (usage, row) = (try table.usage(at: key), ByteString())
        usage += more
        for number in [usage.held, usage.logged] { row.signedVarint(Int64(number)) }
        try transaction.set(usage == Usage() ? nil : row, for: key, in: .accounts)
    }

    @discardableResult
    private func add(_ more: Int, at key: ByteString) throws -> Int {
        var row = ByteString()
        let count = try table.count(at: key) &+ more
        row.signedVarint(Int64(count))
        try transaction.set(count == 0 ? nil : row, for: key, in: .accounts)
        return count
    }
}
