import ZoneLogState

extension Database {
    /// Creates a zone, or returns the one that already has this name.
    @discardableResult
    public func createZone(named name: String) async throws -> Zone {
        let zone = zone(named: name)
        let address = try ownAddress(of: name)
        try await engine.write(by: author) { [author] context in
            guard try context.tables.zones.latest(address)?.status != .live else { return Decision(output: ()) }
            try address.requireCreatable()
            try context.requireRoom(for: 0)
            let stamp = author.stamp(at: try context.now())
            let commit = context.plan(.created, of: address, incarnation: context.options.randomID(), stamp: stamp)
            return Decision(commits: [commit], output: ())
        }
        return zone
    }

    /// Deletes a zone and its records. Its log stays until compaction.
    /// - Throws: `zoneNotFound` if there is no such zone. The default zone cannot be deleted.
    public func deleteZone(named name: String) async throws {
        try await deleteZone(named: name, ifSameAs: nil)
    }

    /// - Parameter token: If it is of an earlier zone with this name, that one counts as not found.
    package func deleteZone(named name: String, ifSameAs token: ChangeToken?) async throws {
        let address = try ownAddress(of: name)
        guard !address.id.isDefault else {
            throw ZoneLogError(.invalidArguments, "The default zone cannot be deleted. Purge it to empty it.")
        }
        try await engine.write(by: author) { [author] context in
            let state = try context.tables.zones.require(address)
            guard token == nil || token?.incarnation == state.incarnation else {
                throw ZoneLogError(
                    .zoneNotFound, "The token's zone is gone, and \(address.id) is another with its name.")
            }
            let stamp = author.stamp(at: try context.now())
            return Decision(commits: try context.planEnd(of: address, state, as: .deleted, stamp: stamp), output: ())
        }
    }

    /// Removes a zone with all its history, even if it is already deleted, and tells devices to erase their copies.
    ///
    /// The default zone starts again empty. Freed pages keep their old bytes until the store reuses them.
    public func purgeZone(named name: String) async throws {
        _ = try ownAddress(of: name)
        let address = try zone(named: name).ownAddress(to: "purge it")
        let assets: [String]? = try await engine.write(by: author) { [author] context in
            let state = try context.tables.zones.latest(address) ?? context.tables.zones.require(address)
            guard state.isCreated, state.status != .purged, try !context.tables.isUnusedDefault(address, state) else {
                return Decision(output: nil)
            }
            let stamp = author.stamp(at: try context.now())
            var commits = try context.planEnd(of: address, state, as: .purged, stamp: stamp)
            if address.id.isDefault {
                commits.append(
                    context.plan(.created, of: address, incarnation: context.options.randomID(), stamp: stamp))
            }
            return Decision(
                commits: commits,
                output: try context.tables.zones.incarnations(of: address).flatMap(context.tables.assets.ids(in:)))
        }
        // In a task of its own, so that a caller who leaves does not leave the purge half done.
        try await Task(executorPreference: engine.lanes["purging"]) { [engine] in
            // The mirrors of shares that had ended hold its records' names too.
            try await engine.compactMirrors(of: address, before: .distantFuture)
            // A purge that had nothing to do may follow one that was cut short.
            guard let assets else { return try await engine.writer.tidy() }
            // In a cluster, the node that takes the purge out of the log removes them.
            if engine.node == nil { _ = try await engine.removeFiles(among: Array(Set(assets))) }
            try await engine.writer.tidyFully()
        }.value
    }

    private func ownAddress(of name: String) throws -> ZoneAddress {
        _ = try signedInUser()
        guard scope != .shared else {
            throw ZoneLogError(
                .badDatabase,
                "A shared database's zones are their owners' to create and delete. Leave the share instead.")
        }
        return try zone(named: name).address()
    }
}

extension Tables {
    /// Whether a default zone is as a purge would leave it. One with an event has a head, and one with anything else is mentioned.
    fileprivate func isUnusedDefault(_ zone: ZoneAddress, _ state: ZoneState) throws -> Bool {
        try zone.id.isDefault && state.head == 0 && !isMentioned(zone.id)
            && receipts.positions(in: state, through: .max, from: nil, limit: 1).positions.isEmpty
    }
}

extension ZoneAddress {
    func requireCreatable() throws {
        guard id.owner == nil else { return }
        throw ZoneLogError(
            .badDatabase,
            "The public database has only the zone \(ZoneID.defaultName). Use that, or a private database.")
    }
}
