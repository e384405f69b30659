import ZoneLogBytes
import ZoneLogModel

extension Transaction {
    private static var batchBytes: Int { 1 << 20 }

    /// The oldest edits that need not wait and can go together, each after the creation of any record that it needs.
    func nextBatch(in zone: ZoneRow, through last: Int, limit: Int, passing waiting: inout WaitingEdits) throws
        -> [Edit]
    {
        while true {
            let oldest = try edits(in: zone, after: waiting.passed, limit: limit).filter { $0.number <= last }
            let batch = try batch(from: oldest, in: zone, through: last, limit: limit, passing: &waiting)
            guard batch.isEmpty, let end = oldest.last else { return batch }
            waiting.passed = max(waiting.passed, end.number)
        }
    }

    /// A transaction is a batch of its own. Otherwise saves and deletions never share one: if a save failed, a deletion beside it could cascade to its record.
    /// New records that need each other are never parted, so a batch of only those may be over the limit.
    private func batch(
        from oldest: [Edit], in zone: ZoneRow, through last: Int, limit: Int, passing waiting: inout WaitingEdits
    ) throws -> [Edit] {
        var (batch, numbers): ([Edit], [Record.ID: Int]) = ([], [:])
        var (byteCount, hasHeldEdit) = (0, false)
        for first in oldest where numbers[first.id] != first.number {
            if first.transaction != nil {
                guard batch.isEmpty else { break }
                guard first.number > waiting.passed else { continue }
                let members = try members(ofTransactionOf: first, in: zone)
                guard try members.contains(where: { try waiting.holdsUp($0, in: zone, self) }) else { return members }
                for member in members { try waiting.add(member, in: zone, self) }
                waiting.passed = members.last?.number ?? first.number
                continue
            }
            guard numbers[first.id] == nil, (first.kind == .deletion) == ((batch.first ?? first).kind == .deletion)
            else { break }
            // Tarjan's walk. `reach` has the earliest place on the path that each creation outside the batch leads to.
            var (path, ring): ([(edit: Edit, place: Int, ringStart: Int)], [Edit]) = ([(first, 0, 0)], [])
            var reach: [Record.ID: Int] = first.kind == .creation ? [first.id: 0] : [:]
            numbers[first.id] = first.number
            while let (edit, place, ringStart) = path.last {
                if try waiting.holdsUp(edit, in: zone, self) {
                    for edit in path.map(\.edit) + ring {
                        try waiting.add(edit, in: zone, self)
                        numbers[edit.id] = nil
                    }
                    break
                }
                if let needed = try firstCreation(
                    neededBy: edit, in: zone,
                    where: { numbers[$0.id] == nil && $0.number <= last && $0.transaction == nil })
                {
                    numbers[needed.id] = needed.number
                    reach[needed.id] = numbers.count
                    path.append((needed, numbers.count, ring.count))
                    continue
                }
                ring.append(path.removeLast().edit)
                if let earliest = edit.targets.compactMap({ reach[$0] }).min(), earliest < place {
                    reach[edit.id] = earliest
                    continue
                }
                let members = Array(ring[ringStart...])
                ring.removeSubrange(ringStart...)
                for member in members {
                    reach[member.id] = nil
                    byteCount += EncodedFields.encode(sorted: member.delta.sortedFields).count
                    // A held edit is tried again alone, so that another refusal takes no others with it.
                    hasHeldEdit = hasHeldEdit || waiting.held[member.number] != nil
                }
                if !batch.isEmpty, hasHeldEdit || batch.count + members.count > limit || byteCount > Self.batchBytes {
                    return batch
                }
                batch += members
            }
        }
        return batch
    }

    private func firstCreation(neededBy edit: Edit, in zone: ZoneRow, where isFree: (Edit) -> Bool) throws -> Edit? {
        for target in edit.targets.sorted() {
            if let first = try edits(to: target, in: zone).first, first.kind == .creation, isFree(first) {
                return first
            }
        }
        return nil
    }
}
