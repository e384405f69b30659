import ZoneLogStorage

extension Migration {
    /// Reads each commit back from the old store's journal and log, and applies it to the new one.
    static var fromFormat1: Migration {
        let tables: [Table] = [
            .log, .journal, .zones, .heads, .feed, .links, .requests, .horizons, .schema, .entries, .catalog, .shares,
            .assets, .subscriptions, .uploads, .credentials,
        ]
        return Migration(from: Layout(kind: "ZoneLog", version: 1, tables: tables), to: .store()) {
            old, new, progress in
            var source = try Format1Commits(in: Tables(old))
            while source.share < 1 {
                try new.write { try source.applyNext(with: Applier($0)) }
                try new.drainWriteBuffer()
                if source.share < 1 { progress(source.share) }
            }
            try Tables(old).requireEventCount(source.eventCount)
            var isFolded = false
            while !isFolded { try new.write { isFolded = try source.foldNext(with: Applier($0)) } }
            try new.write { try source.applyUpkeep(with: Applier($0)) }
            // Damaged indexes are left behind, and queries build them again.
            guard (try? Tables(old).indexes.indexedZones()) != nil, (try? old.scan(.entries) { _ in true }) != nil
            else { return }
            try new.copyRows(of: .catalog, prefix: [0], from: old)
            try new.copyRows(of: .entries, from: old)
            // Format 1 had an entry for each member of a list, however long.
            for (zone, indexes) in try Tables(old).indexes.indexedZones()
            where indexes.contains(where: \.definition.isOverMembers) {
                try new.write { try Applier($0).indexes.drop(of: zone, where: \.definition.isOverMembers) }
            }
        }
    }
}

/// The commits of a store in format 1, whose `log` and `horizons` are laid out as today's are.
private struct Format1Commits {
    private let old: Tables
    private let lastPosition: Int
    private var position: Int = 0
    private var groups: FirstFormatGroups = FirstFormatGroups()
    private var folding: ViewFolding = ViewFolding()
    private(set) var eventCount: Int = 0

    /// Roughly the bytes that one transaction dirties.
    private static var step: Int { 8 << 20 }

    init(in old: Tables) throws {
        (self.old, lastPosition) = (old, try old.transaction.cursor(over: .journal).last()?.key.ordered() ?? 0)
    }

    /// Of the journal, from 0 to 1.
    var share: Double { position < lastPosition ? Double(position) / Double(lastPosition) : 1 }

    mutating func applyNext(with applier: Applier) throws {
        var (reader, group, weight): (CommitReader, [PlannedCommit], Int) = (CommitReader(), [], 0)
        try old.transaction.scan(.journal, from: ByteString(ordered: position + 1)) { row in
            let entry = try entry(row.value)
            position = try row.key.ordered()
            if case .records(let zone, _, _) = entry.content {
                try reader.zone(numbered: zone, createdBy: self.entry(at: zone), in: old)
            }
            let commit = try reader.commit(from: entry, at: position, in: old)
            let count = commit.records?.events.count ?? 0
            (eventCount, weight) = (
                eventCount + count, weight + 256 * (1 + count) + (commit.records?.byteCount ?? row.value.count)
            )
            if let kept = folding.fold(commit), try kept.zone != nil || reader.zone(of: entry, in: old)?.isView != true
            {
                group.append(kept)
            }
            if groups.isContinued(after: commit) && position < lastPosition { return true }
            if !group.isEmpty { try applier.apply(CommitGroup(number: applier.lastGroup() + 1, commits: group)) }
            group = []
            return weight < Self.step
        }
    }

    /// - Returns: Whether that was the last.
    mutating func foldNext(with applier: Applier) throws -> Bool {
        var weight = 0
        while weight < Self.step {
            guard let commits = try folding.nextGroup(in: applier.tables) else { return true }
            try applier.apply(CommitGroup(number: applier.lastGroup() + 1, commits: commits))
            weight += commits.reduce(0) { $0 + 256 * (1 + ($1.records?.events.count ?? 0)) }
        }
        return false
    }

    /// Format 1 kept these outside the log. Uploads and needs that cannot be read go, as they would in a repair.
    func applyUpkeep(with applier: Applier) throws {
        func apply(_ upkeep: Upkeep) throws {
            try applier.apply(CommitGroup(number: applier.lastGroup() + 1, commits: [PlannedCommit(upkeep)]))
        }
        try old.transaction.scan(.credentials) { row in
            try apply(.credential(CredentialTable.credential(id: row.key.string, row.value)))
            return true
        }
        for upload in (try? old.uploads.all()) ?? [] { try apply(.upload(upload)) }
        let needs = try? old.transaction.rows(of: .catalog, prefix: [1]) { row in
            var reader = ByteReader(row.value)
            return try IndexNeed(from: &reader)
        }
        for need in needs ?? [] { try apply(.indexNeed(need)) }
    }

    private func entry(at position: Int) throws -> JournalEntry {
        try entry(old.transaction.value(for: ByteString(ordered: position), in: .journal) ?? .empty)
    }

    private func entry(_ row: ByteView) throws -> JournalEntry {
        var reader = ByteReader(row)
        let (id, rest) = (try reader.fixed64(), reader.rest)
        var content: JournalEntry.Content
        switch try reader.byte() {
        case let code where (1...3).contains(code):
            guard let kind = ZoneEvent.Kind(rawValue: code) else { throw MalformedBytes() }
            let event = try ZoneEvent(
                kind: kind, incarnation: reader.fixed64(), stamp: Stamp(from: &reader),
                keepsSubscriptions: kind == .purged)
            var zone = try ZoneID(name: reader.string(), owner: reader.optionalString())
            zone.isHidden = !reader.isAtEnd
            content = .whole(.zone(zone, event))
        case 4:
            let erasure = try Erasure(from: &reader)
            guard case .zone(let zone, _, _) = try entry(at: erasure.zone).whole else { throw MalformedBytes() }
            content = .whole(.erasure(zone, erasure))
        default:
            content = try JournalEntry.Content(decoding: rest)
            if case .records(0, _, _) = content { content = .whole(.forgotten) }
        }
        return JournalEntry(commitID: id, group: 0, content: content)
    }
}
