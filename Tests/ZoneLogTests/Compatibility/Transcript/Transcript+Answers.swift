import ZoneLog

extension Transcript {
    /// What the store says to the tokens, cursors, queries and request IDs that its clients kept.
    init(answersOf store: Store, to saved: SavedTexts) async throws {
        self.init()
        let ann = store.privateDatabase(for: "ann", device: "phone")
        try await addZoneTokens(of: store, saved)
        try await addDatabaseTokens(of: store, saved)
        try addQueries(in: ann, saved)
        section("Token notification")
        for line in try await Self.notifications(of: store, since: saved.token("notification")) { add(line) }
        for id in ["merged", "buffered"] { try await addRetry(of: id, in: ann.zone(named: "Kinds")) }
    }

    /// Up to the last commit of records, which is a public one. Sorted, since batches may end anywhere.
    static func notifications(of store: Store, since token: ChangeToken) async throws -> [String] {
        var lines: Set<String> = []
        for try await batch in try store.notifications(since: token) {
            for each in batch.notifications {
                let parts = [
                    each.user, Spelt.scope(each.scope), each.subscriptionID, Spelt.zone(each.zoneID),
                    each.recordID.map { Spelt.text($0.name) }, each.reason.map { "reason \($0.rawValue)" },
                    each.skippedDevice.map { "not to \($0)" },
                ]
                lines.insert(parts.compactMap(\.self).joined(separator: " "))
            }
            if batch.notifications.contains(where: { $0.scope == .public }) { break }
        }
        return lines.sorted()
    }

    private mutating func addZoneTokens(of store: Store, _ saved: SavedTexts) async throws {
        let own = store.privateDatabase(for: "ann").zone(named:)
        let zones: KeyValuePairs<String, Zone> = [
            "zone": own("Catalog"), "zone-before-deletions": own("Kinds"), "zone-at-horizon": own("Compacted"),
            "mid-fetch": own("Kinds"), "public-zone": store.publicDatabase(for: nil).defaultZone,
            "shared-zone": store.sharedDatabase(for: "bo").zone(own("Family").id),
            "expired-compacted": own("Compacted"), "expired-restored": own("Kinds"),
            "expired-recreated": own("Recreated"), "expired-deleted": own("Deleted"), "expired-purged": own("Purged"),
        ]
        for (name, zone) in zones {
            try await addAnswer(to: name) { try await zone.allChanges(since: saved.token(name)).map(Spelt.change) }
        }
        // Only a fetch of some types hears of a deletion whose name has gone to another type.
        try await addAnswer(to: "zone-before-deletions, for one type") {
            try await own("Kinds").changePages(since: saved.token("zone-before-deletions"), recordTypes: ["Note"]).all()
                .flatMap(\.deletions).map { Spelt.change(.deleted($0)) }
        }
        try await addAnswer(to: "backfill") {
            try await own("Catalog").backfillPages(before: saved.token("backfill")).all().flatMap(\.records)
                .map(Spelt.version)
        }
        try await addAnswer(to: "zone-before-deletions, as a snapshot") {
            try await own("Kinds").snapshot(at: .token(saved.token("zone-before-deletions"))).recordPages().all()
                .joined().map(Spelt.version)
        }
    }

    private mutating func addDatabaseTokens(of store: Store, _ saved: SavedTexts) async throws {
        let ann = store.privateDatabase(for: "ann")
        let databases: KeyValuePairs<String, Database> = [
            "database": ann, "database-mid-fetch": ann, "shared-database": store.sharedDatabase(for: "cy"),
            "expired-database": ann,
        ]
        for (name, database) in databases {
            try await addAnswer(to: name) {
                try await database.changePages(since: saved.token(name)).all().flatMap(\.changes).map(Spelt.change)
            }
        }
    }

    private mutating func addQueries(in database: Database, _ saved: SavedTexts) throws {
        let catalog = database.zone(named: "Catalog")
        var pages = try SampleContent.queries.map { ("Query by \($0)", try catalog.records(matching: $1)) }
        for (name, query) in [("cursor", SampleContent.pagedQuery), ("cursor-distance", SampleContent.nearestQuery)] {
            pages.append(("Token \(name)", try catalog.records(matching: query, cursor: saved.cursor(name))))
        }
        let across = try database.records(
            matching: SampleContent.queryAcrossZones, cursor: saved.cursor("cursor-database"))
        for (title, page) in pages + [("Token cursor-database", across)] {
            section(title)
            for (zone, record) in zip(page.zoneIDs, page.records) { add("\(zone.name) \(Spelt.version(record))") }
        }
    }

    private mutating func addRetry(of id: String, in zone: Zone) async throws {
        section("Request \(id), sent again")
        let (before, request) = (try zone.currentToken(), SampleContent.request(id))
        for item in try await zone.modify(request.items, options: request.options).items {
            switch item {
            case .saved(let record): add("saved \(Spelt.version(record))")
            case .deleted(let id): add("deleted \(Spelt.text(id.name))")
            case .failed(let error): add("failed \(Spelt.error(error))")
            }
        }
        add("wrote nothing: \(try zone.currentToken() == before)")
    }

    private mutating func addAnswer(to name: String, _ ask: () async throws -> [String]) async throws {
        section("Token \(name)")
        do {
            for line in try await ask() { add(line) }
        } catch let error as ZoneLogError {
            add("throws \(Spelt.error(error))")
        }
    }
}
