import ZoneLogModel

/// What the later edits of a record make of one that a proxy refused. This is how an app mends or drops it.
struct Revision {
    private(set) var changed: [Edit] = []
    private(set) var gone: [Edit] = []

    /// Nil if they leave it as it is.
    init?(ofEditNumbered number: Int, through last: Int, in zone: ZoneRow, _ transaction: Transaction) throws {
        guard let held = try transaction.editIfPresent(numbered: number, in: zone), held.stage == .queued else {
            return nil
        }
        let run = try transaction.edits(to: held.id, in: zone).filter { (number...last).contains($0.number) }
        if let end = run.lastIndex(where: { $0.kind == .deletion }), end > 0 {
            let others = try transaction.edits(in: zone).filter { $0.id != held.id && $0.number < run[end].number }
            drop(Array(run[..<end]), among: others)
        } else {
            mend(held, with: run.dropFirst())
        }
        if changed.isEmpty && gone.isEmpty { return nil }
    }

    /// The record has since been deleted. Its links are still sent if the edits made before then rely on them.
    private mutating func drop(_ edits: [Edit], among others: [Edit]) {
        // The server would refuse the deletion, and keep whatever had been sent of the record.
        guard !Self.isDeletionPrevented(of: edits[0].id, by: others) else { return }
        let isReliedOn = edits.contains { edit in
            let moves = edit.delta.parent != nil || edit.delta.fields.keys.contains(where: edit.involvesLinks)
            return others.contains { other in
                (edit.kind == .creation && other.targets.contains(edit.id))
                    || (moves && other.number > edit.number && (other.kind == .deletion || other.delta.parent != nil))
            }
        }
        for var edit in isReliedOn ? edits : [] where !edit.delta.fields.keys.allSatisfy(edit.involvesLinks) {
            edit.delta.fields = edit.delta.fields.filter { edit.involvesLinks($0.key) }
            changed.append(edit)
        }
        if !isReliedOn { gone = edits }
    }

    /// Whether the edits leave a record that needs this one, or one that it owns.
    private static func isDeletionPrevented(of id: Record.ID, by edits: [Edit]) -> Bool {
        let latest = Dictionary(edits.map { ($0.id, $0) }) { $1 }
        let saved = latest.filter { $1.kind != .deletion }.mapValues { Delta(from: nil, to: $0.local) }
        var owned: [Record.ID: [Record.ID]] = [:]
        for (source, whole) in saved {
            for link in whole.links where link.action == .deleteSelf { owned[link.target, default: []].append(source) }
        }
        func cascade(from roots: [Record.ID]) -> Set<Record.ID> {
            var (found, pending): (Set<Record.ID>, [Record.ID]) = ([], roots)
            while let next = pending.popLast() { if found.insert(next).inserted { pending += owned[next] ?? [] } }
            return found
        }
        let (going, gone) = (cascade(from: [id]), cascade(from: [id] + latest.keys.filter { saved[$0] == nil }))
        return saved.contains { !gone.contains($0) && $1.targets.contains(where: going.contains) }
    }

    /// Later saves join the edit. One that cannot takes over the fields that it sets again.
    private mutating func mend(_ held: Edit, with later: ArraySlice<Edit>) {
        var (edit, later) = (held, later)
        while let both = later.first.flatMap(edit.joined(with:)) {
            edit = both
            gone.append(later.removeFirst())
        }
        for var next in later where edit.sent == nil {
            let keys = next.delta.fields.keys.filter { edit.delta.fields[$0] != nil && !edit.involvesLinks($0) }
            guard !keys.isEmpty, var base = next.base, let stamp = base.modified else { continue }
            // The server will never have the values in between, so a merge must not start from them.
            for key in keys { (base[key], edit.delta.fields[key]) = (edit.base?[key], nil) }
            next.base = base.settled(at: stamp)
            changed.append(next)
        }
        if !changed.isEmpty || !gone.isEmpty { changed.append(edit) }
    }
}

extension Edit {
    fileprivate func involvesLinks(_ key: String) -> Bool {
        [base?[key], delta.fields[key] ?? nil].contains { $0?.links.isEmpty == false }
    }
}
