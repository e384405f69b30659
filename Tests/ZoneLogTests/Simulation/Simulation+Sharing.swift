import Foundation
import Testing
import ZoneLog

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
            do { truth.shares[root] = Model.Share(link: try await zone.share(ofRoot: root).link) } catch let error
                as ZoneLogError
            { return try #require(error.code == refusal) }
            try #require(refusal == nil)
        }
        let (share, guest) = (try await zone.share(ofRoot: root), store.sharedDatabase(for: user))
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

    /// Several shares of one zone come and go, with a page or so of each guest's fetch in between.
    func churnShares(_ name: String) async throws {
        for _ in 0..<random.int(2...8) {
            try await random.chance(75) ? changeShare(name) : modify(name)
            for index in guests.indices { try await stepGuest(index, isThorough: false) }
        }
    }

    /// One batch saves a record and shares it, or fails whole.
    func saveAndShare(_ name: String) async throws {
        guard let truth = model.zones[name] else { return }
        let (id, zone) = (random.pick(Self.recordIDs), database.zone(named: name))
        let (modification, item) = randomItem(for: id, in: name)
        let root = random.chance(50) ? id : random.pick(Self.recordIDs)
        let time = max(clock.withLock { $0 }, truth.commits.last?.time ?? .distantPast)
        let expected = ModelOutcome(of: [id: item], on: truth.rows, at: time, limits: limits, rules: rules)
        var after = truth
        after.shares[root] = Model.Share(link: "")
        let isAllowed =
            expected.failures.isEmpty && !expected.isOverLimit && expected.rows[root] != nil
            && truth.shares[root] == nil
            && !after.nestsShares(in: expected.rows)
        do {
            let result = try await zone.modify([modification], shares: [.share(root)])
            try #require(isAllowed)
            try accept(result, of: [modification], expected: expected, in: name, at: time)
            model.zones[name]?.shares[root] = Model.Share(link: try #require(result.shares[0]).link)
            count("shared in a batch")
        } catch let error as ZoneLogError {
            try #require(try !isAllowed && zone.currentToken().head == truth.eventCount, "\(error)")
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
        let expected = ModelOutcome(
            of: isHiddenDeletion ? [:] : [id: item], on: truth.rows, at: time, limits: limits,
            rules: rules.map { _ in ModelRules(seesParents: truth.shares[id] == nil) })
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
        func givesOwnerToWhatTheyMayNotDelete() -> Bool {
            guard case .save(let save) = item, let row = truth.rows[id] else { return false }
            var (saved, going) = (row, Set([id]))
            saved.fields = save.fields
            for _ in Self.recordIDs {
                going.formUnion(truth.rows.filter { !going.isDisjoint(with: $1.targets(.deleteSelf)) }.keys)
            }
            return !Set(saved.targets(.deleteSelf)).isSubset(of: row.targets(.deleteSelf))
                && going.contains { !mayWrite($0, in: truth.rows) || truth.shares[$0] != nil }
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
                && !givesOwnerToWhatTheyMayNotDelete()
            try #require(
                !expected.failures.isEmpty || expected.isOverLimit || !isWithinReach || !staysInReach
                    || truth.nestsShares(in: expected.rows), "\(error)")
            if error.code == .permissionFailure { count("guest refused") }
        }
        try #require(try database.zone(named: name).currentToken().head == model.zones[name]?.eventCount)
    }

}

extension Model.Row {
    fileprivate var linked: [Record.ID] { held + targets(.deleteSelf) }
}
