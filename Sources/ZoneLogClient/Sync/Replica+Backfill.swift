import ZoneLogModel

/// Older records are fetched beside the live feed: those from before the device came, and any stretch that it leapt over.
extension Replica {
    /// Several pages share a transaction, which costs far less than one each. These bound how long a save may wait behind it.
    private static var recordsAtOnce: Int { 10_000 }
    private static var fetchingTime: Duration { .milliseconds(250) }

    /// Until no zone has any left. The one with the most goes first.
    func backfill() async throws {
        progress.update { $0.troubles[.backfill] = nil }
        while true {
            let troubles = progress.state.troubles
            let waiting = try store.read { try $0.zoneRows() }.filter { zone in
                (zone.gap != nil || (zone.backfill != nil && options.backfills)) && troubles[.exchange]?[zone.id] == nil
                    && troubles[.backfill]?[zone.id] == nil
            }
            guard let next = waiting.max(by: { $0.eventsLeft < $1.eventsLeft }) else {
                return progress.update { $0.errors[.backfill] = nil }
            }
            try await takingTurn(at: .backfill) { try await attempt(next.id, for: .backfill, backfillSomePages) }
        }
    }

    /// Stores what a query has found, in a zone that lacks some records.
    func store(in id: ZoneID, fetching fetch: () async throws -> [Record]) async throws {
        guard let zone = try store.read({ try $0.zoneRow(id) }) else { return }
        let notes = store.observers.startNotingChanges(in: zone)
        let records = try await fetch()
        try await takingTurn(at: .exchange) {
            // The feed then has every change since the query, so whatever it has left alone is current.
            try await pull(id)
            try await update(zone, isDurable: false) { [observers = store.observers] transaction, current, touched in
                observers.stop(notes)
                guard current.generation == zone.generation, current.standing == .present, !current.isWhole else {
                    return
                }
                try transaction.apply(records, to: &current, except: notes.ids, touched: &touched)
            }
        }
    }

    private func backfillSomePages(of id: ZoneID) async throws {
        guard let zone = try store.read({ try $0.zoneRow(id) }), let start = zone.gap ?? zone.backfill else { return }
        let (notes, deadline) = (store.observers.startNotingChanges(in: zone), ContinuousClock.now + Self.fetchingTime)
        var (pages, failure): ([RecordPage], (any Error)?) = ([], nil)
        do {
            repeat {
                let token = pages.last?.token ?? start
                pages.append(
                    try await zone.gap == nil
                        ? transport.backfill(id, before: token) : transport.changes(in: id, since: token))
            } while pages.last?.moreComing == true && .now < deadline
                && pages.reduce(0, { $0 + $1.weight }) < Self.recordsAtOnce
        } catch { failure = error }

        @Sendable func save(_ pages: [RecordPage]) async throws {
            guard let last = pages.last else { return }
            try await update(zone, isDurable: false) { [observers = store.observers] transaction, current, touched in
                observers.stop(notes)
                guard current.generation == zone.generation, (zone.gap == nil ? current.backfill : current.gap) == start
                else { return }
                for page in pages {
                    try transaction.apply(
                        page.records, deleting: page.deletedIDs, to: &current, except: notes.ids, touched: &touched)
                }
                // A leap since these pages were fetched has made the gap longer.
                let hasGrown = zone.gap != nil && current.backfillLength != zone.backfillLength
                let next = last.moreComing || hasGrown ? last.token : nil
                if zone.gap == nil { current.backfill = next } else { current.gap = next }
                current.needsFetch = true
            }
        }
        let voiding = (failure as? ZoneLogError).flatMap { $0.voidsToken ? $0 : nil }
        guard voiding != nil || pages.last?.moreComing == false else {
            try await save(pages)
            if let failure { throw failure }
            return
        }
        // A page of the feed that is on its way may be older than these, and its digest would then not match.
        try await takingTurn(at: .exchange) {
            if let voiding {
                if try store.read({ try $0.latest(zone) })?.generation == zone.generation {
                    try await recover(zone, from: voiding, mayConfirm: false)
                }
            } else {
                try await save(pages)
            }
            try await pull(id)
            try await store.scrub()
        }
    }
}

extension RecordPage {
    /// As a count of records, with large ones counted as several.
    fileprivate var weight: Int {
        records.reduce(1 + deletedIDs.count) { $0 + 1 + ($1.stored?.bytes.view.count ?? 0) / 1_024 }
    }
}
