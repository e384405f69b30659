import ZoneLogCommit

extension Store {
    /// The schema. In development it has the fields that saves have used, and the indexes that queries have needed.
    public func schema() throws -> Schema {
        try engine.read { try $0.schemas.withNeeds($0.schema()) }
    }

    /// Development, until it is set.
    public func schemaEnvironment() throws -> Schema.Environment {
        try engine.read { try $0.schema().environment }
    }

    /// Replaces the schema, sets the environment, or both. What is nil stays as it is.
    ///
    /// Indexes that the new schema lacks are dropped. Stored records are never changed. Going to production
    /// without a schema fixes the one that `schema()` returns.
    /// - Throws: `invalidArguments`, having changed nothing, if a production store would lose or retype a field.
    public func setSchema(_ schema: Schema? = nil, environment: Schema.Environment? = nil) async throws {
        let (settled, isProduction) = try await engine.write { context in
            let current = try context.tables.schema()
            let (new, environment) = (
                try schema ?? context.tables.schemas.withNeeds(current), environment ?? current.environment
            )
            let losses = current.environment == .production ? current.schema.losses(changingTo: new) : []
            guard losses.isEmpty else {
                throw ZoneLogError(
                    .invalidArguments,
                    "In production a schema can only grow, and this one \(losses.prefix(5).joined(separator: ", "))\(losses.count > 5 ? ", and more" : ""). Keep those, and add new ones beside them."
                )
            }
            try new.requireSize(within: context.limits)
            let stamp = Author.operator.stamp(at: try context.now())
            let commit = context.plan(.schema(SchemaChange(schema: new, environment: environment, stamp: stamp)))
            return Decision(
                commits: try new == current.schema && new == context.tables.schemas.withNeeds(current)
                    && environment == current.environment ? [] : [commit],
                output: (new, environment == .production))
        }
        if isProduction || schema != nil { try await engine.dropIndexes(notIn: settled) }
    }
}
