import ZoneLog

/// Says who else has zones. A command sees one user's, so a server's store can look empty.
struct OtherUsers {
    private let others: [ZoneID]
    /// Whether the acting user has any.
    let userHasZones: Bool

    private static let maximumNamed: Int = 3

    init(than user: String, in store: Store) throws {
        let owned = try store.zones().map(\.id).filter { $0.owner != nil }
        others = owned.filter { $0.owner?.utf8.elementsEqual(user.utf8) == false }
        userHasZones = others.count < owned.count
    }

    /// Nil if nobody else has a zone.
    /// - Parameter name: The zone that was wanted. If anyone has one of that name, only they are named.
    func advice(lookingFor name: String? = nil) -> String? {
        let namesakes = others.filter { name?.utf8.elementsEqual($0.name.utf8) == true }
        let owners = Set((namesakes.isEmpty ? others : namesakes).compactMap(\.owner).map(UserName.init)).sorted()
        guard !owners.isEmpty else { return nil }
        let named = owners.prefix(Self.maximumNamed).map { Names.quoted($0.text, maximumLength: .max) }
        let rest = owners.count > named.count ? " and \((owners.count - named.count).grouped) more" : ""
        return "Other users have \(namesakes.isEmpty ? "zones" : "a zone of that name"): "
            + "\(named.joined(separator: ", "))\(rest). Choose one with --user NAME."
    }
}
