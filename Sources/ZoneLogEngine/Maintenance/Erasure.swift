import ZoneLogState

/// What `erase` did.
public struct ErasureResult: Sendable {
    /// The saves whose fields were removed.
    public let versionCount: Int
    /// The records deleted now: this one, and any that it owned.
    public let deletionCount: Int
}

extension Zone {
    /// Deletes a record and removes the fields from every save of it, in deleted zones of this name too.
    ///
    /// Its name, type, parent and authors stay, and so do all sequence numbers and tokens. Records that it owns are
    /// deleted, but not erased. Freed pages keep the old bytes until they are reused; a backup has none.
    /// - Throws: `unknownItem` if no history has the record.
    @discardableResult
    public func erase(_ id: Record.ID) async throws -> ErasureResult {
        let address = try ownAddress(to: "erase its records")
        let deletion = try ModifyRequest(
            [.delete(id)], options: ModifyOptions(), zone: address, isJudged: false, author: author, engine: engine)
        // A deleted zone has no heads, so its log is searched, and not on the writer's thread.
        let inDeletedZones = try engine.read { tables in
            try tables.zones.incarnations(of: address).filter { $0.status == .deleted }.map { state in
                (zone: state.number, latest: try ZoneReader(address, state: state, in: tables).search(for: id))
            }
        }
        let result = try await engine.write(weight: .max) { [author] context in
            var (commits, deletionCount): ([PlannedCommit], Int) = ([], 0)
            var (versionCount, isKnown) = (0, false)
            for state in try context.tables.zones.incarnations(of: address) where state.horizon != .end {
                let log = ZoneReader(address, state: state, in: context.tables)
                var latest =
                    try state.status == .live
                    ? log.head(of: id)?.sequence
                    : inDeletedZones.first { $0.zone == state.number }.map(\.latest) ?? log.search(for: id)
                let countBefore = versionCount
                isKnown = isKnown || latest != nil
                try log.forEachVersion(from: latest) { event in
                    if event.kind == .save { versionCount += 1 }
                    return true
                }
                if state.status == .live, case let planned = try deletion.decide(in: context).commits,
                    let commit = planned.last,
                    case .records(_, let records) = commit.content
                {
                    latest = records.events.first { $0.record.header.id == id }?.sequence
                    deletionCount = records.events.count
                    commits += planned
                }
                guard let latest, versionCount > countBefore else { continue }
                let erasure = Erasure(zone: state.number, sequence: latest, stamp: author.stamp(at: try context.now()))
                commits.append(context.plan(.erasure(address.id, erasure)))
            }
            guard isKnown else {
                if try context.tables.zones.latest(address) == nil {
                    _ = try context.tables.zones.require(address)
                }
                throw ZoneLogError(.unknownItem, "The zone's history has no record \(id).", recordID: id)
            }
            return Decision(
                commits: commits, output: ErasureResult(versionCount: versionCount, deletionCount: deletionCount))
        }
        try await engine.collectAssets()
        return result
    }
}

extension ZoneReader {
    /// A record's last event, found without its head.
    fileprivate func search(for id: Record.ID) throws -> Int? {
        var latest: Int?
        try id.name.withView { name in
            try forEachEvent(in: 1..<state.head + 1) { if try $0.header().name.equals(name) { latest = $0.sequence } }
        }
        return latest
    }
}
