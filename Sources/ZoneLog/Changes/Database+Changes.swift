import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// One page of what changed in a database.
public struct DatabaseChangePage: Sendable {
    /// To be applied in this order.
    public let changes: [ZoneChange]
    /// Resumes after this page.
    public let token: ChangeToken
    /// Whether the page filled before the feed ended. If so, fetch again from `token` at once.
    public let moreComing: Bool

    package init(changes: [ZoneChange], token: ChangeToken, moreComing: Bool) {
        (self.changes, self.token, self.moreComing) = (changes, token, moreComing)
    }
}

extension Database {
    /// The database's token at now, at a cost that does not depend on its zones or their history.
    public func currentToken() throws -> ChangeToken {
        let address = try address()
        return try engine.read { try $0.currentToken(of: address) }
    }

    /// The zones changed, deleted or purged after `token`. With no token, the zones that exist.
    ///
    /// The default zone is listed from its first write.
    /// - Parameter limit: 200 if nil.
    public func changes(since token: ChangeToken? = nil, limit: Int? = nil) throws -> DatabaseChangePage {
        let address = try address()
        let limit = try engine.limits.pageSize(for: limit)
        return try engine.read { transaction in
            if let token { try transaction.check(token, of: address) }
            let now = try transaction.currentToken(of: address)
            let floor = token?.floor ?? now.head
            var position = token?.position ?? 0
            var changes: [ZoneChange] = []
            var moreComing = false
            try transaction.cursor(over: .zones).scan(
                prefix: address.feedPrefix, from: address.feedKey(position: position + 1)
            ) { row in
                let rowPosition = try address.position(ofFeedKey: row.key)
                let kind = ZoneChange.Kind(code: try row.value.integer(at: 0))
                guard kind == .changed || rowPosition > floor else { return true }
                moreComing = changes.count == limit
                if moreComing { return false }
                let name = try row.value.dropFirst(1).string
                let id =
                    try scope == .shared
                    ? transaction.visibleID(of: .mirror(named: name, for: author.user)) : zone(named: name).id
                changes.append(ZoneChange(zoneID: id, kind: kind))
                position = rowPosition
                return true
            }
            return DatabaseChangePage(
                changes: changes, token: moreComing ? now.paused(at: position, floor: floor) : now,
                moreComing: moreComing)
        }
    }

    /// Every page of `changes`, up to the first with no more coming.
    public func changePages(since token: ChangeToken? = nil, limit: Int? = nil) -> Pages<DatabaseChangePage> {
        Pages(from: token) { token in
            let page = try changes(since: token, limit: limit)
            return Pages.Step(page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.changes.isEmpty)
        }
    }

    /// `changePages` that waits for more instead of ending. Cancel the task to stop it.
    public func watch(since token: ChangeToken? = nil, limit: Int? = nil) -> Pages<DatabaseChangePage> {
        changePages(since: token, limit: limit).waiting(
            for: DatabaseAddress(scope, of: author.user).prefix, with: engine.watchers)
    }
}

extension DatabaseAddress {
    fileprivate func position(ofFeedKey key: ByteView) throws -> Int {
        var reader = ByteReader(try key.dropFirst(prefix.count + 1))
        return try reader.ordered()
    }
}

extension Transaction {
    /// Stands at the database's own last commit, so other users' writes do not move it.
    func currentToken(of database: DatabaseAddress) throws -> ChangeToken {
        var (head, commitID): (Int, UInt64) = (0, 0)
        if let last = try cursor(over: .zones).seek(atOrBefore: database.feedKey(position: .max)),
            last.key.starts(with: database.feedPrefix)
        {
            head = try database.position(ofFeedKey: last.key)
            guard let entry = try journalEntry(at: head) else {
                throw ZoneLogError.damaged("Entry \(head) is missing from the journal")
            }
            commitID = entry.commitID
        }
        return ChangeToken(.database, scope: database.scope, incarnation: 0, head: head, commitID: commitID)
    }

    fileprivate func check(_ token: ChangeToken, of database: DatabaseAddress) throws {
        guard token.kind == .database else {
            throw ZoneLogError(.invalidArguments, "This is a zone's token, and a database needs one of its own.")
        }
        guard token.scope == database.scope else {
            throw ZoneLogError(.invalidArguments, "This token is from another database or user. Keep one for each.")
        }
        guard try token.head == 0 || journalEntry(at: token.head)?.commitID == token.commitID else {
            throw ZoneLogError.expired(.restored)
        }
    }
}
