import ZoneLogModel

// A device's records get their `creationDate` from the server, in the order in which it made them.

extension Transaction {
    /// Creations that are passed over keep a place between those that go.
    func creationOrder(of edits: [Edit], in zone: ZoneRow) throws -> CreationOrder {
        var order = CreationOrder()
        let new = edits.filter { $0.kind == .creation }
        guard let last = new.map(\.number).max() else { return order }
        let numbers = try creations(in: zone, through: last)
        let steps = Dictionary(uniqueKeysWithValues: zip(numbers.reversed(), 0...))
        for edit in new { order.places[edit.id] = edit.place ?? CreationOrder.Place(steps: steps[edit.number] ?? 0) }
        return order
    }
}

extension WriteTransaction {
    /// Ties each unsent creation that these have overtaken to the next of them.
    /// - Parameter created: By edit number, the records that the server has just made.
    func placeCreations(before created: [Int: Record], in zone: inout ZoneRow) throws {
        guard let last = created.keys.max(), let time = created[last]?.created?.instant else { return }
        if last > zone.lastCreation?.edit ?? 0 { zone.lastCreation = (last, time) }
        var (next, steps): (Record?, Int) = (nil, 0)
        for number in try creations(in: zone, through: last).reversed() {
            (next, steps) = created[number].map { ($0, 0) } ?? (next, steps + 1)
            guard steps > 0, let next, var edit = try editIfPresent(numbered: number, in: zone),
                edit.stage != .acknowledged, edit.place == nil
            else { continue }
            edit.place = CreationOrder.Place(steps: steps, before: next.id)
            edit.time = next.created?.instant.moved(bySteps: -steps) ?? edit.time
            try save(edit, in: zone)
        }
    }
}
