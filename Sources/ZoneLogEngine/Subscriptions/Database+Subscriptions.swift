import ZoneLogCommit

extension Database {
    /// Stores a subscription for this user, in place of any with its ID. It hears of commits from now on.
    ///
    /// Saving the same one again changes nothing.
    public func save(_ subscription: Subscription) async throws {
        let user = try signedInUser()
        try Names.validate(subscription.id, as: "subscription ID")
        // A `Zone` would hold the engine, which the writer thread must never be the last to release.
        let zone = try subscription.zoneID.map { try self.zone($0).address() }
        guard !subscription.firesOn.isEmpty else {
            throw ZoneLogError(.invalidArguments, "The subscription fires on nothing. Give it a reason.")
        }
        try await engine.write(by: author) { [scope, author] context in
            if let zone, scope == .shared {
                _ = try context.tables.mirrors.require(of: zone, for: user)
            } else if let zone {
                _ = try context.tables.zones.require(zone)
            }
            let schema = try context.tables.schema()
            _ = try subscription.query.map { try Matcher($0, schema: schema.schema, environment: schema.environment) }
            let stored = StoredSubscription(
                subscription: subscription.resolved(in: schema.schema), scope: scope.kind, user: user,
                roles: author.roles.sorted(), position: try context.tables.journal.end().position)
            var others = try context.tables.accounts.subscriptionCount(of: user, in: scope.kind)
            if var old = try context.tables.subscriptions.subscription(at: stored.key), old.status == .active {
                others -= 1
                // Replacing it would move its position, and a consumer that is behind would miss what lies between.
                old.position = stored.position
                if old.encoded == stored.encoded { return Decision(output: ()) }
            }
            guard others < context.limits.subscriptions else {
                throw ZoneLogError.overLimit(
                    "subscriptions", of: context.limits.subscriptions, "You have \(others) in this database",
                    "Delete some.")
            }
            let size = stored.encoded.count
            guard size <= context.limits.recordBytes else {
                throw ZoneLogError.overLimit(
                    "recordBytes", of: context.limits.recordBytes, "The subscription has \(size) bytes",
                    "Shorten its query.")
            }
            try context.requireRoom(for: size)
            return Decision(commits: [try context.plan(stored, by: author)], output: ())
        }
    }

    /// This user's subscriptions in this database, in order of ID.
    public func subscriptions() throws -> [Subscription] {
        let user = try signedInUser()
        let active = try engine.read { try $0.subscriptions.active(of: user, in: scope.kind) }
        return active.map(\.subscription).sorted { $0.id.bytesPrecede($1.id) }
    }

    /// Unlike `subscriptions()`, this finds one that has fired its once.
    package func latestSubscription(withID id: String) throws -> Subscription? {
        let key = StoredSubscription.key(of: id, user: try signedInUser(), in: scope.kind)
        return try engine.read { try $0.subscriptions.subscription(at: key)?.subscription }
    }

    /// It is no error if there is none with this ID.
    public func deleteSubscription(withID id: String) async throws {
        let key = StoredSubscription.key(of: id, user: try signedInUser(), in: scope.kind)
        try await engine.write(by: author) { [author] context in
            guard var stored = try context.tables.subscriptions.subscription(at: key) else {
                return Decision(output: ())
            }
            stored.status = .deleted
            return Decision(commits: [try context.plan(stored, by: author)], output: ())
        }
    }
}

extension DecisionContext {
    func plan(_ subscription: StoredSubscription, by author: Author) throws -> PlannedCommit {
        plan(.subscription(subscription, author.stamp(at: try now())))
    }
}

extension Subscription {
    /// As it is stored, so that no field that its type gains later changes what its query means.
    fileprivate func resolved(in schema: Schema) -> Subscription {
        Subscription(
            id: id, zoneID: zoneID, query: query?.resolved(in: schema), firesOn: firesOn, firesOnce: firesOnce,
            notificationInfo: notificationInfo)
    }
}
