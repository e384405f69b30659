import ZoneLogBytes
import ZoneLogModel

extension Database {
    /// Stores a subscription for this user, in place of any with its ID. It hears of commits from now on.
    public func save(_ subscription: Subscription) async throws {
        let user = try signedInUser()
        try Names.validate(subscription.id, as: "subscription ID")
        let zone = try subscription.zoneID.map { id in
            let zone = self.zone(id)
            _ = try zone.address()
            return zone
        }
        guard !subscription.firesOn.isEmpty else {
            throw ZoneLogError(.invalidArguments, "The subscription fires on nothing. Give it a reason.")
        }
        try await engine.write { [scope, author] context in
            _ = try zone?.reader(in: context.transaction)
            let schema = try context.schema()
            _ = try subscription.query.map { try Matcher($0, schema: schema.schema, environment: schema.environment) }
            let stored = StoredSubscription(
                subscription: subscription, scope: scope, user: user, roles: author.roles.sorted(),
                position: try context.transaction.journalHead())
            let others = try context.transaction.subscriptions(
                withPrefix: StoredSubscription.prefix(of: user, in: scope)
            ).filter { $0.status == .active }
            if others.contains(where: { $0.subscription == subscription && $0.roles == stored.roles }) {
                return Decision(output: ())
            }
            guard others.count(where: { $0.key != stored.key }) < context.limits.subscriptions else {
                throw ZoneLogError.overLimit(
                    "subscriptions", of: context.limits.subscriptions, "You have \(others.count) in this database",
                    "Delete some.")
            }
            var row = ByteString()
            stored.encode(into: &row)
            guard row.count <= context.limits.recordBytes else {
                throw ZoneLogError.overLimit(
                    "recordBytes", of: context.limits.recordBytes, "The subscription has \(row.count) bytes",
                    "Shorten its query.")
            }
            try context.requireRoom(for: row.count)
            return Decision(commits: [try context.plan(stored, by: author)], output: ())
        }
    }

    /// This user's subscriptions in this database, in order of ID.
    public func subscriptions() throws -> [Subscription] {
        let prefix = StoredSubscription.prefix(of: try signedInUser(), in: scope)
        return try engine.read { try $0.subscriptions(withPrefix: prefix) }.filter { $0.status == .active }.map(
            \.subscription
        ).sorted { $0.id.bytesPrecede($1.id) }
    }

    /// Unlike `subscriptions()`, this finds one that has fired its once.
    package func latestSubscription(withID id: String) throws -> Subscription? {
        let key = StoredSubscription.key(of: id, user: try signedInUser(), in: scope)
        return try engine.read { try $0.subscription(at: key)?.subscription }
    }

    /// It is no error if there is none with this ID.
    public func deleteSubscription(withID id: String) async throws {
        let key = StoredSubscription.key(of: id, user: try signedInUser(), in: scope)
        try await engine.write { [author] context in
            guard var stored = try context.transaction.subscription(at: key) else { return Decision(output: ()) }
            stored.status = .deleted
            return Decision(commits: [try context.plan(stored, by: author)], output: ())
        }
    }
}

extension DecisionContext {
    func plan(_ subscription: StoredSubscription, by author: Author) throws -> PlannedCommit {
        PlannedCommit(id: options.randomID(), content: .subscription(subscription, author.stamp(at: try now())))
    }
}
