import Foundation
import Testing
import ZoneLog

/// A participant's device, which takes one page of each feed a step.
struct SimulatedGuest {
    let user: String
    var zones: [String: (rows: Model.Rows, token: ChangeToken?)] = [:]
    var databaseToken: ChangeToken?
}

extension Simulation {
    func changeShare(_ name: String) async throws {
        guard var truth = model.zones[name] else { return }
        defer { model.zones[name] = truth }
        let (zone, user) = (database.zone(named: name), random.pick(guests).user)
        let roots = truth.shares.keys.sorted { ($0 ?? "") < ($1 ?? "") }
        let root =
            random.chance(55) && !roots.isEmpty
            ? random.pick(roots) : random.chance(8) ? nil : random.pick(Self.recordIDs)
        if truth.shares[root] == nil {
            var after = truth
            after.shares[root] = Model.Share(link: "")
            let isNested = after.nestsShares(in: truth.rows) || (root == nil && !roots.isEmpty)
            let refusal: ZoneLogError.Code? =
                root.map { truth.rows[$0] == nil } == true ? .unknownItem : isNested ? .alreadyShared : nil
            do { truth.shares[root] = Model.Share(link: try await zone.share(root, setUp: nil).link) } catch let error
                as ZoneLogError
            { return try #require(error.code == refusal) }
            try #require(refusal == nil)
        }
        let (share, guest) = (try await zone.share(root, setUp: nil), store.sharedDatabase(for: user))
        try #require(share.link == truth.shares[root]?.link)
        switch random.int(0...9) {
        case 0...6:
            let mayWrite = random.chance(75)
            try await zone.invite(user, to: share, permission: mayWrite ? .readWrite : .readOnly)
            truth.shares[root]?.invited[user] = mayWrite
            guard random.chance(85) else { return }
            try await guest.acceptShare(link: share.link)
            truth.shares[root]?.accepted.insert(user)
        case 7...8:
            if truth.shares[root]?.invited[user] != nil && random.chance(50) {
                try await guest.leaveShare(link: share.link)
            } else {
                try await zone.remove(user, from: share)
            }
            truth.shares[root]?.invited[user] = nil
            truth.shares[root]?.accepted.remove(user)
            await expectError(.unknownItem) { try await guest.acceptShare(link: share.link) }
        default:
            try await zone.stopSharing(share)
            truth.shares[root] = nil
        }
    }

    /// What a guest's write does has to be what the owner's would, and within what the guest may write. A refusal may
    /// name nothing that they cannot see.
    func modifyAsGuest(_ name: String) async throws {
        let user = random.pick(guests).user
        guard let truth = model.zones[name], let view = truth.view(of: user) else { return }
        let id = random.pick(view.isEmpty || random.chance(35) ? Self.recordIDs : view.keys.sorted())
        // It edits no version of the owner's, which could hold what is hidden.
        let versions = seen
        seen = []
        let (modification, drawn) = randomItem(for: id, in: name)
        seen = versions
        var item = drawn
        var named = [id]
        if case .save(var save) = item {
            named += Model.Row(type: "", parent: save.parent, fields: save.fields, created: .now, modified: .now).linked
            if truth.shares[id] != nil && save.parent == nil {
                (save.parent, save.editedParent) = (truth.rows[id]?.parent, true)
            }
            item = .save(save)
        }
        let time = max(clock.withLock { $0 }, truth.commits.last?.time ?? .distantPast)
        let isHiddenDeletion = view[id] == nil && { if case .delete = item { true } else { false } }()
        let expected = ModelOutcome(of: isHiddenDeletion ? [:] : [id: item], on: truth.rows, at: time, limits: limits)
        let zone = store.sharedDatabase(for: user).zone(ZoneID(name: name, owner: "ann"))
        func mayWrite(_ id: Record.ID, in rows: Model.Rows) -> Bool {
            rows[id] == nil || truth.share(over: id, in: rows, acceptedBy: user)?.invited[user] == true
        }
        let changed = Self.recordIDs.filter {
            expected.saved.contains($0) || (truth.rows[$0] == nil) != (expected.rows[$0] == nil)
        }
        let isWithinReach = changed.allSatisfy {
            mayWrite($0, in: truth.rows) && mayWrite($0, in: expected.rows)
                && (truth.shares[$0] == nil || expected.rows[$0] != nil)
        }
        do {
            let result = try await zone.modify([modification])
            try #require(expected.failures.isEmpty && !expected.isOverLimit && isWithinReach)
            try #require(
                try result.token == zone.currentToken() && result.savedRecords == zone.records(for: [id]).records)
            let owners = try database.zone(named: name).records(for: [id]).records.map(ModifyResult.Item.saved)
            if !isHiddenDeletion {
                try accept(
                    ModifyResult(items: owners.isEmpty ? [.deleted(id)] : owners, token: result.token),
                    of: [modification], expected: expected, in: name, at: time)
            }
            if !changed.isEmpty { count("guest wrote") }
        } catch let error as ZoneLogError {
            let hidden = truth.rows.keys.filter { view[$0] == nil && !named.contains($0) }
            try #require(!hidden.contains { error.message.utf8.contains($0.description.utf8) }, "\(error)")
            try #require(error.serverRecord.map { Model.Row($0) == view[id] } ?? true)
            let staysInReach =
                named.allSatisfy { truth.rows[$0] != nil && mayWrite($0, in: truth.rows) } && truth.shares[id] == nil
            try #require(
                !expected.failures.isEmpty || expected.isOverLimit || !isWithinReach || !staysInReach
                    || truth.nestsShares(in: expected.rows), "\(error)")
            if error.code == .permissionFailure { count("guest refused") }
        }
        try #require(try database.zone(named: name).currentToken().head == model.zones[name]?.eventCount)
    }

    /// Checks every way of reading against what the model lets the user see.
    func stepGuest(_ index: Int) async throws {
        var guest = guests[index]
        defer { guests[index] = guest }
        let shared = store.sharedDatabase(for: guest.user)
        let views = model.zones.compactMapValues { $0.view(of: guest.user) }
        try #require(try shared.zones().map(\.id) == views.keys.sorted().map { ZoneID(name: $0, owner: "ann") })
        do {
            let page = try shared.changes(since: guest.databaseToken)
            for change in page.changes {
                guest.zones[change.zoneID.name] =
                    change.kind == .changed ? guest.zones[change.zoneID.name] ?? ([:], nil) : nil
            }
            if page.changes.contains(where: { $0.kind != .changed }) { count("guest lost the zone") }
            guest.databaseToken = page.token
        } catch ZoneLogError.Code.changeTokenExpired {
            return guest = SimulatedGuest(user: guest.user)
        }
        try #require(Set(guest.zones.keys) == Set(views.keys))

        for name in Self.zoneNames {
            let zone = shared.zone(ZoneID(name: name, owner: "ann"))
            guard let view = views[name], var (rows, token) = guest.zones[name] else {
                let error = try #require(throws: ZoneLogError.self) { try zone.changes() }
                try #require([.zoneNotFound, .userDeletedZone].contains(error.code))
                continue
            }
            try await checkReads(of: zone, against: view)
            do {
                let page = try zone.changes(since: token, limit: random.pick([1, 2, 200]))
                for change in page.changes {
                    try #require(change.record.map(Model.Row.init) == view[change.id] && change.deletion?.cause == nil)
                    try #require(
                        change.record?.parent.map { rows[$0] != nil } ?? true, "\(change.id) came before its parent")
                    rows[change.id] = view[change.id]
                }
                token = page.token
                if !page.moreComing {
                    try #require(
                        rows == view
                            && page.digest
                                == view.reduce(into: ZoneDigest()) { $0.insert($1.key, changeTag: $1.value.tag) }
                    )
                    count("guest converged")
                }
            } catch ZoneLogError.Code.changeTokenExpired {
                (rows, token) = ([:], nil)
            }
            guest.zones[name] = (rows, token)
        }
    }

    private func checkReads(of zone: Zone, against view: Model.Rows) async throws {
        func rows(_ records: [Record]) -> Model.Rows { Dictionary(records.map { ($0.id, Model.Row($0)) }) { $1 } }
        try #require(
            try rows(Self.recordIDs.flatMap { try zone.records(for: [$0]).records }) == view
                && zone.recordCount() == view.count)
        try #require(
            try await rows(zone.backfillPages(before: zone.currentToken(), limit: 5).all().flatMap(\.records)) == view)
        let (number, parent) = (Int64(random.int(0...5)), random.pick(Self.recordIDs))
        for (filter, passes) in [
            (.greater("n", than: number), { $0.fields["n"]?.int64 ?? 0 > number }),
            (.equal(.parent, parent), { $0.parent == parent }),
        ] as [(Filter, (Model.Row) -> Bool)] {
            if random.chance(2) { try await zone.buildIndexes(for: Query("Note", where: filter)) }
            let found = try await zone.queryPages(matching: Query("Note", where: filter), limit: 3).all().flatMap(
                \.records)
            try #require(rows(found) == view.filter { $1.type == "Note" && passes($1) })
        }
        try #require(throws: ZoneLogError.self) { try zone.history() }
    }
}

extension Model.Row {
    fileprivate var linked: [Record.ID] { held + targets(.deleteSelf) }
}
