import Testing
import ZoneLog

/// A client of one zone, which takes one page a step and checks the feed's promises on each.
struct SimulatedDevice {
    /// A token, with what the model says it was issued from.
    private struct Held {
        let token: ChangeToken
        let incarnation: Int
        let commit: Int?
    }

    private let zoneName: String
    private let desiredKeys: [String]?
    private let types: [String]?
    /// Whether it starts from the token at now and backfills, or fetches without a token.
    private let startsAtNow: Bool

    private var rows: Model.Rows = [:]
    private var changesToken: Held?
    private var backfillToken: Held?
    /// The last backfill page left out what had changed by then, so its token matters until those changes are fetched.
    private var lastBackfillToken: Held?
    /// What the zone held at the token that it started from. The feed takes it to have these.
    private var skipped: Set<Record.ID> = []

    init(random: inout SeededRandom) {
        zoneName = random.chance(80) ? "A" : "B"
        desiredKeys = random.pick([nil, nil, ["b", "a"], []])
        types = random.chance(25) ? ["Note"] : nil
        startsAtNow = random.chance(35)
    }

    var position: Int? { changesToken?.token.position }

    /// - Returns: Whether it has more to fetch.
    mutating func step(in world: Simulation) throws -> Bool {
        let zone = world.database.zone(named: zoneName)
        guard let truth = world.model.zones[zoneName] else {
            let error = try #require(throws: ZoneLogError.self) { try zone.changes(since: changesToken?.token) }
            try #require(error.code == world.absence(of: zoneName))
            return false
        }
        func held(_ token: ChangeToken) -> Held {
            Held(token: token, incarnation: truth.incarnation, commit: truth.commits.last?.number)
        }
        if changesToken == nil && startsAtNow {
            changesToken = held(try zone.currentToken())
            backfillToken = changesToken
            skipped = Set(truth.rows.keys)
        }

        // Tokens go through their text form, as they would over a network.
        let isBackfilling = backfillToken != nil && world.random.chance(60)
        let start = isBackfilling ? backfillToken : changesToken
        let token = try start.map { try ChangeToken($0.token.description) }
        let limit = world.random.pick([1, 1, 2, 5, 200])
        for case let held? in [changesToken, lastBackfillToken, backfillToken] {
            guard let expiry = expiry(of: held, in: world.model) else { continue }
            let error = try #require(throws: ZoneLogError.self) {
                if held.token.kind == .backfill {
                    _ = try zone.backfill(before: held.token)
                } else {
                    _ = try zone.changes(since: held.token)
                }
            }
            try #require(error.code == .changeTokenExpired && error.expiry == expiry)
            world.count("\(expiry)")
            (rows, changesToken, backfillToken, lastBackfillToken) = ([:], nil, nil, nil)
            return true
        }

        if isBackfilling, let token {
            let page = try zone.backfill(before: token, desiredKeys: desiredKeys, recordTypes: types, limit: limit)
            var inPage: Set<Record.ID> = []
            for record in page.records {
                try #require(isWanted(record.parent, in: truth) ? record.parent.map(inPage.contains) == true : true)
                try #require(inPage.insert(record.id).inserted)
                try accept(record, truth: truth)
            }
            lastBackfillToken = held(page.token)
            backfillToken = page.moreComing ? lastBackfillToken : nil
            return true
        }

        let page = try zone.changes(since: token, desiredKeys: desiredKeys, recordTypes: types, limit: limit)
        try apply(page, after: token, truth: truth, world: world)
        if page.changes.count > limit { world.count("page ran over") }
        (changesToken, lastBackfillToken) = (held(page.token), nil)
        return page.moreComing || backfillToken != nil
    }

    private mutating func apply(_ page: ChangePage, after token: ChangeToken?, truth: Model.Zone, world: Simulation)
        throws
    {
        for change in page.changes {
            guard let record = change.record else {
                try #require(token != nil && !isWanted(change.id, in: truth))
                rows[change.id] = nil
                continue
            }
            if let parent = record.parent, types == nil {
                try #require(rows[parent] != nil || skipped.contains(parent), "\(record.id) came before its parent")
            }
            try accept(record, truth: truth)
        }
        if let token, page.moreComing || !page.changes.isEmpty { try #require(page.token > token) }
        try #require((page.digest != nil) == (!page.moreComing && types == nil))
        guard !page.moreComing && backfillToken == nil else { return }

        let expected = truth.rows.filter { types?.contains($0.value.type) ?? true }.mapValues {
            $0.keeping(desiredKeys)
        }
        try #require(rows == expected)
        var digest = ZoneDigest()
        for (id, row) in rows { digest.insert(id, changeTag: row.tag) }
        try #require(types != nil || page.digest == digest)
        world.count("converged")
    }

    private mutating func accept(_ record: Record, truth: Model.Zone) throws {
        try #require(Model.Row(record) == truth.rows[record.id]?.keeping(desiredKeys))
        try #require(types?.contains(record.type) ?? true)
        rows[record.id] = Model.Row(record)
    }

    private func isWanted(_ id: Record.ID?, in truth: Model.Zone) -> Bool {
        guard let type = id.flatMap({ truth.rows[$0]?.type }) else { return false }
        return types?.contains(type) ?? true
    }

    private func expiry(of held: Held, in model: Model) -> ZoneLogError.Expiry? {
        guard let zone = model.zones[zoneName], zone.incarnation == held.incarnation else {
            return model.everyIncarnation.contains(held.incarnation) ? .zoneRecreated : .restored
        }
        if held.token.kind == .backfill {
            if held.token.head < zone.horizon { return nil }
        } else if max(held.token.position, held.token.floor) < zone.horizon {
            return .compacted
        }
        return held.commit == nil || zone.commits.contains { $0.number == held.commit } ? nil : .restored
    }
}

/// A client of the database's feed. It holds each zone's token as of when it was last told of a change.
struct SimulatedZoneList {
    private var zones: [String: (incarnation: Int, token: ChangeToken)] = [:]
    private var token: ChangeToken?
    private var journalEntry = 0

    /// - Returns: Whether it has more to fetch.
    @discardableResult
    mutating func step(in world: Simulation) throws -> Bool {
        if token != nil && !world.model.journal.contains(journalEntry) {
            let error = try #require(throws: ZoneLogError.self) { try world.database.changes(since: token) }
            try #require(error.expiry == .restored)
            self = SimulatedZoneList()
            return true
        }
        let page = try world.database.changes(since: token, limit: world.random.pick([1, 200]))
        for change in page.changes {
            let name = change.zoneID.name
            guard change.kind == .changed else {
                zones[name] = nil
                continue
            }
            let incarnation = try #require(world.model.zones[name]).incarnation
            try #require(zones[name]?.incarnation ?? incarnation == incarnation, "a deletion was not reported")
            zones[name] = (incarnation, try world.database.zone(named: name).currentToken())
        }
        (token, journalEntry) = (page.token, world.model.journal.last ?? 0)
        guard !page.moreComing else { return true }
        try #require(Set(zones.keys) == Set(world.model.zones.keys))
        for (name, held) in zones { try #require(try held.token == world.database.zone(named: name).currentToken()) }
        return false
    }
}
