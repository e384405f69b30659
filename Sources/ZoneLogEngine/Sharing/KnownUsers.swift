import ZoneLogState

/// Tells users' names from others. The host has the list of users, so this goes by the traces that they leave.
final class KnownUsers: Sendable {
    /// Those whom the host has named since the store was opened.
    private let callers: Locked<Set<UserName>> = Locked([])

    func note(_ author: Author) {
        guard !author.isAnonymous, !author.isOperator, author.user.utf8.count <= Names.maximumBytes else { return }
        _ = callers.withLock { $0.insert(UserName(author.user)) }
    }

    func forget(_ user: String) {
        _ = callers.withLock { $0.remove(UserName(user)) }
    }

    /// An invitation does not count, or anyone could reserve any name.
    func contains(_ name: UserName, in tables: Tables) throws -> Bool {
        try callers.withLock { $0.contains(name) } || tables.credentials.exist(for: name.text)
            || [DatabaseKind.private, .shared].contains {
                try tables.zones.exist(in: DatabaseAddress($0, of: name.text))
            }
            || DatabaseKind.allCases.contains { try tables.accounts.subscriptionCount(of: name.text, in: $0) > 0 }
    }
}
