import ZoneLog
import ZoneLogStorage

/// Each page is stored in one transaction with its token.
extension Replica {
    /// The feed only says which zones to fetch. What has become of each is learnt from its own answer.
    func pullDatabase(_ scope: Database.Scope) async throws {
        while true {
            let token = try store.read { try $0.token(of: scope) }
            let page: DatabaseChangePage
            do {
                page = try await transport.changes(in: scope, since: token, waits: false)
            } catch let error as ZoneLogError
                where token != nil && (error.code == .changeTokenExpired || error.code == .invalidArguments)
            {
                // The second is a token that came with another user's credential.
                try await store.write { [transport] transaction, _ in
                    try transaction.setToken(nil, of: scope)
                    try transaction.noteChanges { transport.scope(of: $0) == scope }
                }
                continue
            }
            for change in page.changes {
                try change.zoneID.validate()
                guard transport.scope(of: change.zoneID) == scope else {
                    throw ZoneLogError(
                        .authenticationFailed,
                        "The credential is not that of \(Names.quoted(user)), whose replica this is.")
                }
            }
            try await store.write { [transport] transaction, _ in
                let named = page.changes.filter { !UserName.isErased($0.zoneID.owner ?? "") }
                for change in named { try transaction.noteChange(to: change.zoneID) }
                // The server no longer knows which zone an erased user's was.
                if named.count < page.changes.count { try transaction.noteChanges { transport.scope(of: $0) == scope } }
                try transaction.setToken(page.token, of: scope)
            }
            guard page.moreComing else { return }
        }
    }

    /// Brings a zone up to now, or finds that it has gone.
    /// - Parameter mayConfirm: Whether the database's feed has been read since this zone last was.
    func pull(_ id: ZoneID, mayConfirm: Bool = false) async throws {
        var (mayConfirm, restarts) = (mayConfirm, 0)
        while let zone = try store.read({ try $0.zoneRow(id) }) {
            do {
                if try await pullOnePage(of: zone, mayConfirm: mayConfirm) { return }
            } catch let error as ZoneLogError where error.voidsToken {
                restarts += 1
                guard restarts <= 8 else { throw error }
                try await recover(zone, from: error, mayConfirm: mayConfirm)
                if error.isZoneGone { return }
            }
            mayConfirm = false
        }
    }

    /// Fetches a page of the zone that has the most left.
    /// - Returns: False if there was nothing to do.
    func backfillOnePage() async throws -> Bool {
        guard options.backfills else { return false }
        let troubles = progress.state.troubles
        let waiting = try store.read { try $0.zoneRows() }.filter { $0.backfill != nil && troubles[$0.id] == nil }
        guard let next = waiting.max(by: { $0.backfill?.position ?? 0 < $1.backfill?.position ?? 0 }) else {
            return false
        }
        try await takingTurn { try await attempt(next.id, backfillOnePage) }
        return true
    }

    private func backfillOnePage(of id: ZoneID) async throws {
        guard let zone = try store.read({ try $0.zoneRow(id) }), zone.backfill != nil else { return }
        do {
            let page = try await transport.backfill(id, before: zone.backfill)
            try await update(zone) { transaction, zone, touched in
                try transaction.apply(page, to: &zone, touched: &touched)
                (zone.backfill, zone.needsFetch) = (page.moreComing ? page.token : nil, true)
            }
            if page.moreComing { return }
        } catch let error as ZoneLogError where error.voidsToken {
            try await recover(zone, from: error, mayConfirm: false)
        }
        // It is whole now, so its digest can be checked.
        try await pull(id)
    }

    /// Changes a zone's row, unless the app has deleted that zone meanwhile.
    @discardableResult
    func update<Output: Sendable>(
        _ zone: ZoneRow, _ change: @escaping @Sendable (WriteTransaction, inout ZoneRow, inout Touched) throws -> Output
    ) async throws -> Output? {
        try await store.write { transaction, touched in
            guard var current = try transaction.latest(zone) else { return nil }
            let output = try change(transaction, &current, &touched)
            try transaction.save(current)
            return output
        }
    }

    /// - Returns: Whether that was the last.
    private func pullOnePage(of zone: ZoneRow, mayConfirm: Bool) async throws -> Bool {
        // The server still has the zone that the app deleted. The next sync starts with that.
        guard try !store.read({ try $0.isDeletionPending(of: zone.id) }) else { return true }
        if zone.standing == .toCreate {
            try await transport.createZone(named: zone.id.name)
            try await update(zone) { _, zone, _ in zone.standing = .present }
            return false
        }
        if zone.token == nil && zone.standing != .resyncing {
            let page = try await transport.backfill(zone.id, before: nil)
            guard let start = page.start else {
                throw ZoneLogError(.networkFailure, "The server sent no token to follow.")
            }
            try await update(zone) { transaction, zone, touched in
                try transaction.apply(page, to: &zone, touched: &touched)
                (zone.standing, zone.token, zone.needsFetch) = (.present, start, true)
                (zone.backfill, zone.backfillLength) = (page.moreComing ? page.token : nil, start.head)
                touched.add(zone.id)
            }
            // A page with nothing behind it is checked against the digest. Otherwise the next zone's turn comes first.
            return page.moreComing
        }
        let page = try await transport.changes(in: zone.id, since: zone.token)
        return try await update(zone) { transaction, zone, touched in
            zone.needsFetch = !mayConfirm || page.token != zone.token
            zone.token = page.token
            try transaction.apply(page, to: &zone, touched: &touched)
            return try !page.moreComing && transaction.finishFetch(of: &zone, digest: page.digest, touched: &touched)
        } ?? true
    }

    private func recover(_ zone: ZoneRow, from error: ZoneLogError, mayConfirm: Bool) async throws {
        guard error.isZoneGone || error.expiry == .zoneRecreated else {
            return try await update(zone) { _, zone, _ in zone.startResync() } ?? ()
        }
        let reason =
            error.isZoneGone
            ? error : ZoneLogError(.zoneNotFound, "The zone \(zone.id) has been deleted, and another has its name.")
        try await store.write { transaction, touched in
            guard let current = try transaction.latest(zone) else { return }
            try transaction.clear(current, rejectingWith: reason, touched: &touched)
            if current.standing != .absent || !mayConfirm {
                _ = try transaction.newZone(zone.id, error.isZoneGone ? .absent : .heardOf)
            }
        }
    }
}

extension ZoneRow {
    fileprivate mutating func startResync() {
        formerToken = token ?? formerToken
        (standing, needsFetch, token, backfill) = (.resyncing, true, nil, nil)
        generation += 1
    }
}

extension WriteTransaction {
    fileprivate func noteChanges(where isIncluded: (ZoneID) -> Bool) throws {
        for zone in try zoneRows() where isIncluded(zone.id) { try noteChange(to: zone.id) }
    }

    fileprivate func apply(_ page: RecordPage, to zone: inout ZoneRow, touched: inout Touched) throws {
        for id in page.deletedIDs { try setServerRecord(nil, for: id, in: &zone, touched: &touched) }
        for record in page.records { try setServerRecord(record, for: record.id, in: &zone, touched: &touched) }
    }

    /// - Returns: False if the records are not the server's, and have to be fetched again.
    fileprivate func finishFetch(of zone: inout ZoneRow, digest: ZoneDigest?, touched: inout Touched) throws -> Bool {
        let hasResynced = zone.standing == .resyncing
        if hasResynced { try removeOldGenerations(in: &zone, touched: &touched) }
        if zone.backfill == nil, let digest, digest != zone.digest {
            guard !hasResynced else {
                throw ZoneLogError(
                    .storeDamaged,
                    "The zone \(zone.id) does not match its digest, even fetched afresh. Verify the server's store.")
            }
            zone.startResync()
            return false
        }
        // Each was applied before this fetch began, so the records now show it.
        for number in zone.acknowledged { try remove(edit(numbered: number, in: zone), in: zone, touched: &touched) }
        (zone.acknowledged, zone.isBehind) = ([], false)
        return true
    }

    private func removeOldGenerations(in zone: inout ZoneRow, touched: inout Touched) throws {
        var (stale, digest): ([Record.ID], ZoneDigest) = ([], ZoneDigest())
        try cursor(over: .records).scan(prefix: zone.prefix) { row in
            let (generation, bytes) = try ZoneRow.split(row.value)
            if generation == zone.generation {
                digest.insert(try RecordHeader(bytes))
            } else {
                stale.append(try RecordHeader(bytes).id)
            }
            return true
        }
        for id in stale { try setServerRecord(nil, for: id, in: &zone, touched: &touched) }
        (zone.standing, zone.digest) = (.present, digest)
    }
}
