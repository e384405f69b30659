import ZoneLogState

/// A bookmark is a token of notifications that the store keeps for one of the server's own readers.
extension Store {
    package func bookmark(named name: String) throws -> ChangeToken? {
        try engine.state.read { try $0.bookmarks.token(named: name) }
    }

    package func setBookmark(named name: String, to token: ChangeToken) async throws {
        try await engine.write { _ in Decision(upkeep: [.bookmark(name: name, token)], output: ()) }
    }

    /// The commits that a reader of notifications with this token has yet to begin.
    package func commitCount(after token: ChangeToken) throws -> Int {
        try engine.state.read { try $0.journal.end().position } - token.head
    }
}
