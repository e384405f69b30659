import ZoneLogState

/// Someone for whom a store keeps anything.
public struct UserAccount: Sendable {
    /// The name that the host knows them by.
    public let name: String
    /// As `Database.bytesHeld()`.
    public let bytesHeld: Int
    /// As `Database.bytesOfHistory()`.
    public let bytesOfHistory: Int
    /// Whether an erasure of them has begun and not ended. If it was stopped, `Store.eraseUser` finishes it.
    public let isBeingErased: Bool
}

/// What one call of `Store.eraseUser` did.
public struct UserErasureResult: Sendable {
    /// The name that stands where theirs did. Nobody can take it.
    public let alias: String
    /// Their own zones.
    public internal(set) var zoneCount: Int = 0
    /// The records that they had created elsewhere, and that it deleted. What a cascade took is not counted.
    public internal(set) var deletedCount: Int = 0
    /// Those that stay without their fields, because others' records need them.
    public internal(set) var emptiedCount: Int = 0
}

extension Store {
    /// Everyone who has had a zone, joined a share, subscribed, written in the public database or been given a credential,
    /// in order of their names' bytes.
    public func users() throws -> [UserAccount] {
        try engine.read { tables in
            var usages = Dictionary(try tables.accounts.all().map { (UserName($0.user), $0.usage) }) { first, _ in first
            }
            let erasing = Set(try tables.userErasures.all().map { UserName($0.user) })
            for name in try tables.credentials.all().compactMap(\.user).map(UserName.init) + erasing
            where usages[name] == nil {
                usages[name] = Usage()
            }
            return usages.filter { !UserName.isErased($0.key.text) && $0.key != UserName(Author.operator.user) }
                .sorted { $0.key < $1.key }.map { name, usage in
                    UserAccount(
                        name: name.text, bytesHeld: usage.held, bytesOfHistory: max(0, usage.history),
                        isBeingErased: erasing.contains(name))
                }
        }
    }

    /// Removes a user's zones, shares, subscriptions, credentials and name, and the records that they created elsewhere,
    /// from the present and from history.
    ///
    /// It reads the whole store, and writes in small steps beside other writes. Until it ends, the user cannot write. If it
    /// is stopped, calling it again finishes the job. Freed pages keep the old bytes until they are reused; a backup has none.
    /// - Parameter keepingContributions: Whether those records stay, under a name that is nobody's.
    /// - Throws: `unknownItem` if the store keeps nothing of them.
    @discardableResult
    public func eraseUser(_ name: String, keepingContributions: Bool = false) async throws -> UserErasureResult {
        try await UserEraser(of: name, keepsContributions: keepingContributions, in: engine).run()
    }

    /// Finishes those that were stopped.
    package func finishUserErasures() async throws {
        for erasure in try engine.read({ try $0.userErasures.all() }) {
            try await UserEraser(resuming: erasure, in: engine).run()
        }
    }
}

extension Tables {
    /// What they wrote meanwhile could lie behind the erasure's steps.
    func refuseIfBeingErased(_ user: String) throws {
        guard try userErasures.erasure(of: user) != nil else { return }
        throw ZoneLogError(.notAuthenticated, "The user \(Names.quoted(user)) is being erased, and can write nothing.")
    }
}
