import ZoneLogBytes
import ZoneLogModel

extension Replica {
    /// Fetches what has changed, sends the edits made so far, and finishes any backfill.
    ///
    /// If it throws, what it had done is kept, and the next call takes up from there.
    /// - Throws: Also if a proxy has refused an edit, once everything that does not depend on that edit is done.
    public func sync() async throws {
        progress.update { $0.heldEdits = $0.heldEdits.mapValues { $0.hastened() } }
        try await noteZonesWithShares()
        try await sendEverything()
        try await backfill()
        if let trouble = progress.state.trouble { throw trouble }
    }

    /// Stays in sync until the task is cancelled or the replica is closed. It waits on the server and sends each edit as it is
    /// made, with uploads and backfill beside that. Failures show in `status()`, and it tries again after a growing delay.
    /// - Throws: `authenticationFailed` or `notAuthenticated`, unless the transport can get a new token.
    public func run() async throws {
        try? await noteZonesWithShares()
        try await withThrowingTaskGroup(of: Void.self) { group in
            defer { group.cancelAll() }
            let starts = Self.scopes.map { _ in Alarm() }
            group.addTask { [self] in
                try await keepDoing(.exchange) {
                    try await exchange()
                    for start in starts { start.ring() }
                    for job in [Job.upload, .backfill] { progress.wake(job) }
                }
            }
            group.addTask { try await self.keepDoing(.upload) { _ = try await self.upload() } }
            group.addTask { try await self.keepDoing(.backfill, self.backfill) }
            for (scope, start) in zip(Self.scopes, starts) {
                group.addTask {
                    await start.wait()
                    await self.watch(scope)
                }
            }
            try await group.next()
        }
    }

    private static let scopes: [DatabaseScope] = [.private, .shared]

    /// Edits that wait for an upload go once that has ended, and the others before it.
    func sendEverything() async throws {
        repeat { try await exchange() } while try await upload()
    }

    private func keepDoing(_ job: Job, _ work: () async throws -> Void) async throws {
        var backoff = Backoff()
        // What the other jobs have to do depends on the first exchange.
        if job != .exchange { await progress.sleep(for: nil, unlessWoken: job) }
        while !Task.isCancelled && !store.isClosed {
            progress.clearWakeUp(of: job)
            do {
                try await work()
                let trouble = progress.state.troubles[job]?.values.first
                if trouble == nil { backoff = Backoff() }
                await progress.sleep(
                    for: trouble.map { backoff.next(after: $0) } ?? (job == .exchange ? timeUntilHeldEditIsDue : nil),
                    unlessWoken: job)
            } catch let error as ZoneLogError where error.isAboutCredential && !transport.renewsCredential {
                throw error
            } catch {
                await progress.sleep(for: backoff.next(after: error))
            }
        }
    }

    /// It keeps a token of its own, so that its wait is never abandoned for a sync.
    private func watch(_ scope: DatabaseScope) async {
        var (token, backoff): (ChangeToken?, Backoff) = (nil, Backoff())
        while !Task.isCancelled {
            do {
                let page = try await transport.changes(
                    in: scope, since: token ?? store.read { try $0.token(of: scope) }, waits: true)
                (token, backoff) = (page.token, Backoff())
                if try !page.changes.isEmpty || store.read({ try $0.zoneRows() }).contains(where: \.needsFetch) {
                    progress.wake(.exchange)
                }
            } catch {
                token = nil
                progress.wake(.exchange)
                try? await Task.sleep(for: backoff.next(after: error))
            }
        }
    }

    func takingTurn<Output>(at job: Job, _ work: () async throws -> Output) async throws -> Output {
        await progress.beginTurn(at: job)
        store.observers.note()
        defer {
            progress.endTurn(at: job)
            store.observers.note()
        }
        do {
            try Task.checkCancellation()
            let output = try await work()
            progress.update { $0.errors[job] = nil }
            return output
        } catch let error where !(error is CancellationError) {
            progress.update { $0.errors[job] = error as? ZoneLogError ?? ZoneLogError(.networkFailure, "\(error)") }
            throw error
        }
    }

    /// Does something for one zone, unless that has failed already. Only what would fail for any zone is thrown.
    func attempt(_ id: ZoneID, for job: Job = .exchange, _ work: (ZoneID) async throws -> Void) async throws {
        guard progress.state.troubles[job]?[id] == nil else { return }
        do { try await work(id) } catch let error as ZoneLogError where !error.affectsEveryZone {
            progress.update { $0.troubles[job, default: [:]][id] = error }
        }
    }

    /// A database's feed does not tell of changes to shares, so only fetching their zones shows those.
    private func noteZonesWithShares() async throws {
        let zones = try store.read { transaction in
            try transaction.zoneRows().filter { try !$0.needsFetch && transaction.hasShares(in: $0) }
        }
        guard !zones.isEmpty else { return }
        try await store.write(isDurable: false) { transaction, _ in
            for zone in zones where try transaction.latest(zone) != nil { try transaction.noteChange(to: zone.id) }
        }
    }

    /// All zones are fetched before any is sent, so a full outbox hides no news.
    package func exchange() async throws {
        try await takingTurn(at: .exchange) {
            progress.update { $0.troubles[.exchange] = nil }
            for (id, token) in try store.read({ try $0.zoneDeletions() }) {
                try await attempt(id) { try await sendDeletion(of: $0, token: token) }
            }
            for scope in Self.scopes { try await pullDatabase(scope) }
            for zone in try store.read({ try $0.zoneRows() }) where zone.needsFetch {
                try await attempt(zone.id) { try await pull($0, mayConfirm: true) }
            }
            let edited = try store.read { transaction in
                try transaction.zoneRows().filter { try !transaction.edits(in: $0, limit: 1).isEmpty }
            }
            for zone in edited { try await attempt(zone.id, push) }
            try forgetSettledHolds()
            try assets.sweep()
            try await store.scrub()
            progress.update { $0.hasCaughtUp = $0.hasCaughtUp || $0.troubles[.exchange] == nil }
        }
    }

    private func sendDeletion(of id: ZoneID, token: ChangeToken) async throws {
        do { try await transport.deleteZone(named: id.name, ifSameAs: token) } catch let error as ZoneLogError
            where error.isZoneGone
        {}
        try await store.write { transaction, _ in try transaction.finishDeletion(of: id) }
    }
}
