import ZoneLogState

// Each user has a record in the public database, under their own name. Until it is saved it is in no log: fetches and
// modifies meet a blank one in its place, and the first save is logged as any new record's is.

extension StoredRecord {
    /// It is the same in every store and at every time, dated 1 January 2001, so its tag holds until the first save.
    static func blank(forUser id: Record.ID) -> StoredRecord {
        let stamp = Stamp(at: Instant(microseconds: 978_307_200_000_000), user: id.name, device: nil)
        return StoredRecord(
            id: id, type: Record.userType, parent: nil, tag: id.name.withView { XXH64.hash($0) }, created: stamp,
            modified: stamp, fields: [])
    }
}

extension StoredEvent {
    /// False for a user's blank record.
    var isLogged: Bool { sequence > 0 }
}

extension ZoneReader {
    /// For a name that no record has: the blank record that stands there, if it is a user's.
    func blankUserRecord(_ id: @autoclosure () -> Record.ID, among users: KnownUsers) throws -> StoredEvent? {
        guard address.id.owner == nil, case let id = id(), (1...Names.maximumBytes).contains(id.name.utf8.count),
            try users.contains(UserName(id.name), in: tables) || hadUserRecord(id)
        else { return nil }
        return StoredEvent(unlogged: tables.keep(StoredRecord.blank(forUser: id).bytes))
    }

    /// The record that a modify finds under a name.
    func currentRecord(_ id: Record.ID, among users: KnownUsers) throws -> StoredEvent? {
        try liveEvent(for: id) ?? blankUserRecord(id, among: users)
    }

    /// For a save that is logged as a creation. One that took the place of a blank record has kept its date.
    func blankUserRecord(replacedBy save: RecordHeader) -> StoredEvent? {
        guard address.id.owner == nil, save.type.string == Record.userType,
            case let blank = StoredRecord.blank(forUser: save.id), blank.header.created == save.created
        else { return nil }
        return StoredEvent(unlogged: tables.keep(blank.bytes))
    }

    private func hadUserRecord(_ id: Record.ID) throws -> Bool {
        guard let last = try head(of: id).map({ try event(at: $0.sequence).header() }) else { return false }
        return last.type.string == Record.userType && last.stamps.created.user.equals(last.name)
    }
}
