import ZoneLogModel

/// The changes in a page. Each is made when it is asked for, which costs less than an array of them.
public struct RecordChanges: RandomAccessCollection, Sendable {
    @usableFromInline let page: CopiedEvents

    package var byteCount: Int { page.bytes.view.count }

    @inlinable public var startIndex: Int { 0 }
    @inlinable public var endIndex: Int { page.entries.count }
    @inlinable public subscript(index: Int) -> RecordChange { page.change(page.entries[index]) }
}

/// One page of what changed in a zone.
public struct ChangePage: Sendable {
    /// To be applied in this order. A record never comes before its parent, and for that a parent may come twice.
    public let changes: RecordChanges
    /// Resumes after this page. Store it together with the changes.
    public let token: ChangeToken
    /// When false, whoever has applied every page holds exactly the zone as of `token`.
    public let moreComing: Bool
    /// That zone's digest, on the last page of a fetch that does not filter by type.
    public let digest: ZoneDigest?
    /// How many events were read to make this page.
    package let eventsRead: Int

    /// The saved records among `changes`.
    public var records: [Record] { changes.compactMap(\.record) }
    /// The deletions among `changes`.
    public var deletions: [Deletion] { changes.compactMap(\.deletion) }
}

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
        return try read { zone in
            if let token { try zone.check(token) }
            var scan = ChangeScan(zone, options: options)
            return try scan.page(after: token?.position ?? 0, floor: token?.floor ?? zone.state.head)
        }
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
            .waiting(for: topic, with: engine.watchers)
    }
}
