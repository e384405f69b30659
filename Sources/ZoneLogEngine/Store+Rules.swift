import ZoneLogState

extension Store {
    /// The rules, in the order that they were given.
    public func rules() throws -> [Rule] {
        try engine.read { try $0.schema().rules }
    }

    /// Replaces the rules. From this commit on they bind every modify, in every process and database. Stored records are
    /// not judged again, and a replay is not judged at all.
    /// - Throws: `invalidArguments` if two have one name, and `limitExceeded` past 1,000 rules or 1 MiB.
    public func setRules(_ rules: [Rule]) async throws {
        try rules.validate()
        try await engine.write { context in
            guard try rules != context.tables.schema().rules else { return Decision(output: ()) }
            let stamp = Author.operator.stamp(at: try context.now())
            return Decision(commits: [context.plan(.rules(rules, stamp))], output: ())
        }
    }
}
