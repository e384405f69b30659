import ZoneLogStorage

/// One database within one transaction: its zones, and its feed of their changes.
package struct DatabaseReader {
    private typealias Entry = (position: Int, zone: ZoneID, kind: ZoneChange.Kind)

    private let address: DatabaseAddress
    private let tables: Tables

    package init(_ address: DatabaseAddress, in tables: Tables) {
        (self.address, self.tables) = (address, tables)
    }

    /// As the database's user knows them, in order of name and then owner.
    package func zoneIDs() throws -> [ZoneID] {
        try tables.zones.live(in: address).map { try tables.mirrors.visibleID(of: $0.id) }
            .sorted { $0.sortName.bytesPrecede($1.sortName) }
    }

    /// Stands at the database's own last commit, so other users' writes do not move it.
    package func currentToken() throws -> ChangeToken {
        try token(at: address.isShared ? sharedEntries().last?.position ?? 0 : lastListedPosition())
    }

    package func changes(since token: ChangeToken?, limit: Int) throws -> DatabaseChangePage {
        try token.map(check)
        let shared = try address.isShared ? sharedEntries() : nil
        let now = try shared.map { try self.token(at: $0.last?.position ?? 0) } ?? currentToken()
        let floor = token?.floor ?? now.head
        var (last, changes, moreComing): (Int, [ZoneChange], Bool) = (token?.position ?? 0, [], false)
        func add(_ entry: Entry) throws -> Bool {
            guard entry.position > last, entry.kind == .changed || entry.position > floor else { return true }
            moreComing = changes.count == limit
            if moreComing { return false }
            changes.append(ZoneChange(zoneID: try tables.mirrors.visibleID(of: entry.zone), kind: entry.kind))
            last = entry.position
            return true
        }
        if let shared { _ = try shared.allSatisfy(add) } else { try forEachListed(after: last, add) }
        return DatabaseChangePage(
            changes: changes, token: moreComing ? now.paused(at: last, floor: floor) : now, moreComing: moreComing)
    }

    /// A write to a share lists nothing for its participants, so each of their views is moved here to its latest one.
    private func sharedEntries() throws -> [Entry] {
        var entries: [Entry] = []
        try forEachListed(after: 0) { entry in
            let view = try entry.kind == .changed ? tables.zones.latest(ZoneAddress(entry.zone)) : nil
            let mirrors = try view.map(tables.views.mirrors(heldBy:))?.compactMap(tables.zones.latest) ?? []
            entries.append((mirrors.reduce(entry.position) { max($0, $1.feedPosition) }, entry.zone, entry.kind))
            return true
        }
        return entries.sorted { $0.position < $1.position }
    }

    private func forEachListed(after start: Int, _ body: (Entry) throws -> Bool) throws {
        try tables.transaction.scan(.zones, prefix: address.feedPrefix, from: address.feedKey(position: start + 1)) {
            row in
            let key = address.prefix + ByteString(try row.value.dropFirst(1))
            guard let id = try key.withView(ZoneAddress.id(fromKey:)) else { throw MalformedBytes() }
            return try body((position(of: row), id, ZoneChange.Kind(code: row.value.integer(at: 0))))
        }
    }

    private func lastListedPosition() throws -> Int {
        let last = try tables.transaction.cursor(over: .zones).seek(atOrBefore: address.feedKey(position: .max))
        return try last.flatMap { $0.key.starts(with: address.feedPrefix) ? try position(of: $0) : nil } ?? 0
    }

    private func token(at head: Int) throws -> ChangeToken {
        guard let commitID = try head == 0 ? 0 : tables.journal.entry(at: head)?.commitID else {
            throw ZoneLogError.damaged("Entry \(head) is missing from the journal")
        }
        return ChangeToken(.database, scope: address.scope, incarnation: 0, head: head, commitID: commitID)
    }

    private func position(of row: Cursor.Row) throws -> Int {
        try row.key.ordered(at: address.prefix.count + 1)
    }

    private func check(_ token: ChangeToken) throws {
        guard token.kind == .database else {
            throw ZoneLogError(.invalidArguments, "This is a zone's token, and a database needs one of its own.")
        }
        guard token.scope == address.scope else {
            throw ZoneLogError(.invalidArguments, "This token is from another database or user. Keep one for each.")
        }
        if address.isShared, try tables.journal.mayHave(commit: token.commitID, at: token.head) { return }
        guard try token.head == 0 || tables.journal.entry(at: token.head)?.commitID == token.commitID else {
            throw ZoneLogError.expired(.restored)
        }
    }
}
