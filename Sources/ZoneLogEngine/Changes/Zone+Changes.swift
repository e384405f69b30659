import ZoneLogState

extension Zone {
    /// The latest state of each record that changed after `token`, and the deletions. With no token, the live records.
    ///
    /// It costs what it returns, however long the history is.
    /// - Parameters:
    ///   - desiredKeys: The fields to return; all if nil.
    ///   - recordTypes: The types to return; all if nil. Such a page does bounded work, and may be empty with more coming.
    ///   - limit: 200 if nil. A page may run over by the ancestors that it needs.
    /// - Throws: `changeTokenExpired` if the token's history is gone. Start again without one.
    public func changes(
        since token: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) throws -> ChangePage {
        let options = try PageOptions(
            desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit, limits: engine.limits)
        return try read(ifBehind: \.moreComing) { try $0.changes(since: token, options: options) }
    }

    /// Every page of `changes`, up to the first with no more coming.
    public func changePages(
        since token: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<ChangePage> {
        Pages(from: token) { token in
            let page = try changes(since: token, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            return Pages.Step(page: page, token: page.token, moreComing: page.moreComing, isEmpty: page.changes.isEmpty)
        }
    }

    /// `changePages` that waits for more instead of ending. Cancel the task to stop it.
    ///
    /// A watcher is only a place in the log, so a slow one holds no buffer and delays no writer. It notices commits
    /// by other processes within a second.
    public func watch(
        since token: ChangeToken? = nil, desiredKeys: [String]? = nil, recordTypes: [String]? = nil, limit: Int? = nil
    ) -> Pages<ChangePage> {
        changePages(since: token, desiredKeys: desiredKeys, recordTypes: recordTypes, limit: limit)
            .waiting { subscribe() }
    }
}
