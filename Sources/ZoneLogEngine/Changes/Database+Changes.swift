import ZoneLogState

extension Database {
    /// The database's token at now, at a cost that does not depend on its zones or their history.
    public func currentToken() throws -> ChangeToken {
        let address = try address()
        return try engine.read { try DatabaseReader(address, in: $0).currentToken() }
    }

    /// The zones changed, deleted or purged after `token`. With no token, the zones that exist.
    ///
    /// The default zone is listed from its first write.
    /// - Parameter limit: 200 if nil.
    public func changes(since token: ChangeToken? = nil, limit: Int? = nil) throws -> DatabaseChangePage {
        let address = try address()
        let limit = try engine.limits.pageSize(for: limit)
        return try engine.read(ifBehind: \.moreComing) {
            try DatabaseReader(address, in: $0).changes(since: token, limit: limit)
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
        changePages(since: token, limit: limit).waiting { subscribe(to: nil) }
    }
}
