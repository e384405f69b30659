import ZoneLogStorage

/// Applies groups of commits within one write transaction. Nothing else writes the state's tables.
///
/// It reads no clock, random source or request, so every copy of a store that applies the same groups ends the same.
package final class Applier {
    /// They show what has been applied so far.
    package let tables: Tables
    package private(set) var changedZones: [ZoneAddress] = []

    let transaction: WriteTransaction
    /// For a rebuild, where the commits are stored already. Only derived rows are then written.
    let truth: Tables?
    private var knownEnd: (position: Int, group: Int)?

    init(_ transaction: WriteTransaction, schemaCache: Locked<StoredSchema>? = nil, rebuildingFrom truth: Tables? = nil)
    {
        (self.transaction, self.truth, tables) = (transaction, truth, Tables(transaction, schemaCache: schemaCache))
    }

    var isRebuilding: Bool { truth != nil }

    /// The number of the last group that the store has, or 0.
    package func lastGroup() throws -> Int {
        try end().group
    }

    /// If it throws, the transaction has to be given up.
    package func apply(_ group: CommitGroup) throws {
        let start = try end()
        guard group.number == start.group + 1 else {
            throw ZoneLogError.damaged("Group \(group.number) of commits does not follow the last, \(start.group)")
        }
        var last = start.position
        for commit in group.commits {
            let position = commit.position ?? last + 1
            guard position > last else { throw ZoneLogError.damaged("Commit \(position) does not follow \(last)") }
            guard let content = try apply(commit, at: position) else { continue }
            try journal.append(JournalEntry(commitID: commit.id, group: group.number, content: content), at: position)
            last = position
        }
        if last == start.position { try journal.setLastGroup(group.number) }
        knownEnd = (last, group.number)
    }

    package func set(_ mark: LogPlace.Mark?) throws {
        var row = ByteString()
        for number in [mark?.cluster, mark?.hash] { row.fixed(number ?? 0) }
        try transaction.set(mark == nil ? nil : row, for: AppliedKey.mark.bytes, in: .applied)
    }

    /// Writes every row that follows from a commit.
    /// - Returns: What the journal keeps of it, if anything.
    func apply(_ commit: PlannedCommit, at position: Int) throws -> JournalEntry.Content? {
        var content = commit.content
        switch commit.content {
        case .records(let id, let records):
            let number = try apply(records, id: commit.id, to: changing(id), at: position)
            return .records(zone: number, sequences: records.sequences, receipt: records.receipt)
        case .zone(let id, let event, let horizon):
            try apply(event, horizon: horizon, to: changing(id), at: position)
            content = .zone(id, event)
        case .erasure(let id, let erasure):
            if !isRebuilding { try apply(erasure, to: changing(id)) }
        case .schema(let change):
            try schema.apply(change, id: commit.id)
            // An import says which indexes there are, and queries start adding to those again.
            if change.environment != nil && !isRebuilding { try schema.removeNeeds() }
        case .rules(let rules, _):
            try schema.replaceRules(with: rules, id: commit.id)
        case .share(let change):
            guard let zone = try tables.zones.latest(changing(change.share.zoneID)), zone.status == .live else {
                throw ZoneLogError.damaged("The zone of a share, \(change.share.zoneID), is missing")
            }
            try shares.apply(change, at: position, in: zone)
            // Its participants watch its mirror.
            _ = changing(.mirror(of: change.share.link, in: zone.number))
        case .view(let id, let change):
            let address = changing(id)
            guard id.isView, var view = try tables.zones.latest(address), view.status == .live else {
                throw ZoneLogError.damaged("The zone \(id) is missing")
            }
            try views.apply(change, id: commit.id, at: position, to: id, view)
            try zones.list(address, as: .changed, at: position, state: &view)
        case .subscription(let subscription, _):
            try subscriptions.apply(subscription)
        case .forgotten:
            break
        case .upkeep(let upkeep):
            try apply(upkeep)
            return nil
        }
        try mentions.set(content.mentions, at: position, to: true)
        try accounts.log(content, sign: 1)
        return .whole(content)
    }

    private func end() throws -> (position: Int, group: Int) {
        knownEnd = try knownEnd ?? tables.journal.end()
        return knownEnd ?? (0, 0)
    }

    private func changing(_ id: ZoneID) -> ZoneAddress {
        let address = changedZones.last.flatMap { $0.id == id ? $0 : nil } ?? ZoneAddress(id)
        if address !== changedZones.last { changedZones.append(address) }
        return address
    }
}

extension Applier {
    var journal: JournalWriter { JournalWriter(transaction: transaction) }
    var log: LogWriter { LogWriter(transaction: transaction) }
    var horizons: HorizonWriter { HorizonWriter(transaction: transaction) }
    var zones: ZoneWriter { ZoneWriter(transaction: transaction) }
    var heads: HeadWriter { HeadWriter(transaction: transaction) }
    var links: LinkWriter { LinkWriter(transaction: transaction) }
    var receipts: ReceiptWriter { ReceiptWriter(transaction: transaction) }
    var schema: SchemaWriter { SchemaWriter(transaction: transaction) }
    var shares: ShareWriter { ShareWriter(transaction: transaction) }
    var views: ViewWriter { ViewWriter(transaction: transaction) }
    var subscriptions: SubscriptionWriter { SubscriptionWriter(transaction: transaction) }
    var mentions: MentionWriter { MentionWriter(transaction: transaction) }
    var assets: AssetWriter { AssetWriter(transaction: transaction) }
    var uploads: UploadWriter { UploadWriter(transaction: transaction) }
    var credentials: CredentialWriter { CredentialWriter(transaction: transaction) }
    var bookmarks: BookmarkWriter { BookmarkWriter(transaction: transaction) }
    var userErasures: UserErasureWriter { UserErasureWriter(transaction: transaction) }
    var accounts: AccountWriter { AccountWriter(transaction: transaction) }
    var debris: DebrisWriter { DebrisWriter(transaction: transaction) }
    var indexes: IndexWriter { IndexWriter(transaction: transaction) }
}
