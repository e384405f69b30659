import ZoneLogModel

/// An edit that a proxy refused even when it went alone. It stays in the outbox, and is tried again now and then.
struct HeldEdit: Sendable {
    let zone: ZoneRow
    let error: ZoneLogError
    fileprivate(set) var due: ContinuousClock.Instant
    fileprivate let backoff: Backoff
    /// How often the proxy has refused it and named a time.
    let pauseCount: Int

    /// The proxy named a time, and no edit of its zone is sent before then.
    var pausesSending: Bool { error.retryAfter != nil && due > .now }

    /// Due now, unless the proxy named a time.
    func hastened() -> HeldEdit {
        var held = self
        if error.retryAfter == nil { held.due = .now }
        return held
    }
}

extension Replica {
    func hold(_ edit: Edit, in zone: ZoneRow, refusedWith refusal: ZoneLogError) async throws {
        if try await revise(editNumbered: edit.number, in: zone), refusal.retryAfter == nil { return }
        var error = refusal
        error.recordID = edit.id
        error.message = "The edit to \(edit.id) in \(zone.id) is kept, and will be tried again. " + refusal.message
        progress.update { state in
            var backoff = state.heldEdits[edit.number]?.backoff ?? Backoff()
            let due = ContinuousClock.now + backoff.next(after: error)
            let pauseCount = (state.heldEdits[edit.number]?.pauseCount ?? 0) + (error.retryAfter == nil ? 0 : 1)
            state.heldEdits[edit.number] = HeldEdit(
                zone: zone, error: error, due: due, backoff: backoff, pauseCount: pauseCount)
        }
    }

    func reviseHeldEdits(in id: ZoneID) async throws {
        for (number, held) in progress.state.heldEdits where held.zone.id == id && !held.pausesSending {
            if try await revise(editNumbered: number, in: held.zone) { progress.update { $0.heldEdits[number] = nil } }
        }
    }

    func forgetSettledHolds() throws {
        let unsettled = try store.read { transaction in
            try progress.state.heldEdits.filter { try transaction.editIfPresent(numbered: $0, in: $1.zone) != nil }
        }
        progress.update { $0.heldEdits = $0.heldEdits.filter { unsettled[$0.key] != nil } }
    }

    /// Nil if none is held.
    var timeUntilHeldEditIsDue: Duration? {
        let (held, now) = (progress.state.heldEdits.values, ContinuousClock.now)
        return held.isEmpty ? nil : held.map { $0.due - now }.filter { $0 > .zero }.min() ?? .seconds(1)
    }

    /// - Returns: Whether the app has since mended or dropped the edit, so that it is no longer what was refused.
    private func revise(editNumbered number: Int, in zone: ZoneRow) async throws -> Bool {
        // The edits are claimed, so only this sync can change them.
        let last = max(number, progress.state.lastClaimedEdit)
        guard let revision = try store.read({ try Revision(ofEditNumbered: number, through: last, in: zone, $0) })
        else { return false }
        try await update(zone) { transaction, zone, touched in
            for edit in revision.changed { try transaction.save(edit, in: zone) }
            for edit in revision.gone { try transaction.remove(edit, in: zone, touched: &touched) }
        }
        return true
    }
}
