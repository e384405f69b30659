import ZoneLogModel

/// Each page is stored in one transaction with its token.
extension Replica {
    /// The feed only says which zones to fetch. What has become of each is learnt from its own answer.
    func pullDatabase(_ scope: DatabaseScope) async throws {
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
                try transport.requireCredentialOfUser(toSee: change.zoneID, in: scope)
            }
            try await store.write(isDurable: false) { [transport] transaction, _ in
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

    /// Changes a zone's row, unless the app has deleted that zone meanwhile.
    @discardableResult
    func update<Output: Sendable>(
        _ zone: ZoneRow, isDurable: Bool = true,
        _ change: @escaping @Sendable (WriteTransaction, inout ZoneRow, inout Touched) throws -> Output
    ) async throws -> Output? {
        try await store.write(isDurable: isDurable) { transaction, touched in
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
        // With no edit awaiting its effect, nothing needs the feed to be followed in order.
        let mayLeap = zone.standing == .present && zone.flight == nil && !zone.isBehind
        let left = zone.token.map { $0.head - $0.position } ?? 0
        if (zone.token == nil && zone.standing != .resyncing) || (mayLeap && left > options.leapLength) {
            return try await pullNewest(of: zone)
        }
        let page = try await transport.changes(in: zone.id, since: zone.token)
        return try await update(zone, isDurable: false) { transaction, zone, touched in
            zone.needsFetch = !mayConfirm || page.token != zone.token
            if zone.token == nil { try transaction.removeShares(in: zone) }
            zone.token = page.token
            try transaction.apply(page.records, deleting: page.deletedIDs, to: &zone, touched: &touched)
            for name in page.endedShares { try transaction.removeShare(named: name, in: zone) }
            for share in page.shares { try transaction.save(share, in: zone) }
            if !page.shares.isEmpty || !page.endedShares.isEmpty { touched.add(zone.id) }
            return try !page.moreComing && transaction.finishFetch(of: &zone, digest: page.digest, touched: &touched)
        } ?? true
    }

    /// Takes the token at now and the newest records, and leaves the rest to the backfill.
    private func pullNewest(of zone: ZoneRow) async throws -> Bool {
        let page = try await transport.backfill(zone.id, before: nil)
        guard let start = page.start else { throw ZoneLogError(.networkFailure, "The server sent no token to follow.") }
        guard zone.token?.incarnation ?? start.incarnation == start.incarnation else {
            throw ZoneLogError(.changeTokenExpired, "The zone has been made anew.", expiry: .zoneRecreated)
        }
        try await update(zone, isDurable: false) { transaction, zone, touched in
            try transaction.apply(page.records, to: &zone, touched: &touched)
            if let old = zone.token {
                (zone.gap, zone.backfillLength) = (zone.gap ?? old, zone.backfillLength + old.head - old.position)
            } else {
                (zone.backfill, zone.backfillLength) = (page.moreComing ? page.token : nil, start.head)
            }
            (zone.standing, zone.token, zone.needsFetch) = (.present, start, true)
            touched.add(zone.id)
        }
        // A page with nothing behind it is checked against the digest. Otherwise the next zone's turn comes first.
        return page.moreComing && zone.token == nil
    }

    func recover(_ zone: ZoneRow, from error: ZoneLogError, mayConfirm: Bool) async throws {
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
        (standing, needsFetch, token, backfill, gap) = (.resyncing, true, nil, nil, nil)
        generation += 1
    }
}

extension WriteTransaction {
    fileprivate func noteChanges(where isIncluded: (ZoneID) -> Bool) throws {
        for zone in try zoneRows() where isIncluded(zone.id) { try noteChange(to: zone.id) }
    }

    /// - Parameter newer: The records to leave alone.
    func apply(
        _ records: [Record], deleting ids: [Record.ID] = [], to zone: inout ZoneRow, except newer: Set<Record.ID> = [],
        touched: inout Touched
    ) throws {
        for id in ids where !newer.contains(id) { try setServerRecord(nil, for: id, in: &zone, touched: &touched) }
        for record in records {
            guard record.stored != nil, !record.isEdited else {
                throw ZoneLogError(
                    .invalidArguments,
                    "The transport gave \(record.id) without its stamps, or with edits. Make it with the initializer that takes those."
                )
            }
            if case let id = record.id, !newer.contains(id) {
                try setServerRecord(record, for: id, in: &zone, touched: &touched)
            }
        }
    }

    /// - Returns: False if the records are not the server's, and have to be fetched again.
    fileprivate func finishFetch(of zone: inout ZoneRow, digest: ZoneDigest?, touched: inout Touched) throws -> Bool {
        let hasResynced = zone.standing == .resyncing
        if hasResynced { try removeOldGenerations(in: &zone, touched: &touched) }
        if zone.isWhole, let digest, digest != zone.digest {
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
        try forEachServerRecord(in: zone) { bytes, generation in
            if generation == zone.generation {
                digest.insert(try RecordHeader(bytes))
            } else {
                stale.append(try RecordHeader(bytes).id)
            }
        }
        for id in stale { try setServerRecord(nil, for: id, in: &zone, touched: &touched) }
        (zone.standing, zone.digest) = (.present, digest)
    }
}
