import ZoneLogStorage

/// Keys of the `views` table.
private enum ViewKey {
    static func steps(of view: ZoneState) -> ByteString { [0] + view.keys.prefix }

    /// Those who hold a mirror now, or one of them.
    static func holder(of mirror: String, _ user: String = "") -> ByteString { key([1], mirror, user) }

    /// Those whose view with this name is live, or one of them.
    static func viewer(of name: String, _ user: String = "") -> ByteString { key([2], name, user) }

    static func clock(ofZone number: Int) -> ByteString { [3] + ByteString(ordered: number) }

    private static func key(_ section: ByteString, _ name: String, _ user: String) -> ByteString {
        var key = section
        key.string(name)
        key.append(user)
        return key
    }
}

/// A gain or a loss, with the stretch of its view's positions that it takes. `Timeline` explains them.
struct ViewStep {
    /// The position just before the stretch.
    let start: Int
    let commitID: UInt64
    let change: ViewChange

    var clock: Int { change.clock }
    /// What turns a mirror's sequence number into a position, from here to the next step.
    var offset: Int { start + 1 }
    var end: Int { offset + clock }
}

extension ViewStep {
    fileprivate init(decoding row: Cursor.Row) throws {
        var reader = ByteReader(row.value)
        (start, commitID, change) = try (reader.varint(), reader.fixed64(), ViewChange(from: &reader))
    }
}

/// Each participant's gains and losses of shares, and who holds each mirror.
package struct ViewTable {
    let transaction: Transaction

    /// The last sequence number that any mirror of the zone has taken.
    package func clock(ofZone number: Int) throws -> Int {
        try transaction.counter(for: ViewKey.clock(ofZone: number), in: .views)
    }

    /// Each with the journal position of their gain.
    /// - Parameter user: Nil for all of them.
    package func holders(of mirror: ZoneID, only user: String?) throws -> [(user: String, since: Int)] {
        let length = ViewKey.holder(of: mirror.name).count
        return try transaction.rows(
            of: .views, prefix: ViewKey.holder(of: mirror.name, user ?? ""), limit: user == nil ? .max : 1
        ) { row in
            (try row.key.dropFirst(length).string, try row.value.ordered())
        }.filter { user?.hasSameBytes(as: $0.user) != false }
    }

    /// The mirrors that a view holds now.
    package func mirrors(heldBy view: ZoneState) throws -> [ZoneAddress] {
        var held: Set<String> = []
        for step in try steps(of: view) {
            if step.change.isGain { held.insert(step.change.mirror) } else { held.remove(step.change.mirror) }
        }
        return held.map { ZoneAddress(.hidden(named: $0)) }
    }

    func users(ofViewsNamed name: String) throws -> [String] {
        let prefix = ViewKey.viewer(of: name)
        return try transaction.rows(of: .views, prefix: prefix) { try $0.key.dropFirst(prefix.count).string }
    }

    func steps(of view: ZoneState) throws -> [ViewStep] {
        try transaction.rows(of: .views, prefix: ViewKey.steps(of: view), ViewStep.init(decoding:))
    }

    func lastStep(of view: ZoneState) throws -> ViewStep? {
        let prefix = ViewKey.steps(of: view)
        let row = try transaction.cursor(over: .views).seek(atOrBefore: prefix + ByteString(ordered: .max))
        return try row.flatMap { $0.key.starts(with: prefix) ? try ViewStep(decoding: $0) : nil }
    }
}

struct ViewWriter {
    let transaction: WriteTransaction

    private var table: ViewTable { ViewTable(transaction: transaction) }

    func apply(_ change: ViewChange, id: UInt64, at position: Int, to view: ZoneID, _ state: ZoneState) throws {
        let last = try table.lastStep(of: state)
        let start = last.map { $0.offset + change.clock } ?? change.former?.head ?? 0
        guard change.clock >= last?.clock ?? 0, start < 1 << 54 else {
            throw ZoneLogError.damaged("Commit \(position) does not follow the one before it in the zone \(view)")
        }
        try put(
            ViewStep(start: start, commitID: id, change: change),
            at: ViewKey.steps(of: state) + ByteString(ordered: position))
        try transaction.set(
            change.isGain ? ByteString(ordered: position) : nil,
            for: ViewKey.holder(of: change.mirror, view.owner ?? ""), in: .views)
        try advanceClock(of: .hidden(named: change.mirror), to: change.clock)
    }

    /// For a change whose stamp the journal has had rewritten. A view that has ended keeps none.
    func restamp(_ change: ViewChange, at position: Int, of view: ZoneState) throws {
        let key = ViewKey.steps(of: view) + ByteString(ordered: position)
        for old in try transaction.rows(of: .views, prefix: key, ViewStep.init(decoding:)) {
            try put(ViewStep(start: old.start, commitID: old.commitID, change: change), at: key)
        }
    }

    private func put(_ step: ViewStep, at key: ByteString) throws {
        var row = ByteString()
        row.varint(step.start)
        row.fixed(step.commitID)
        step.change.encode(into: &row)
        try transaction.put(row, for: key, in: .views)
    }

    func advanceClock(of mirror: ZoneID, to clock: Int) throws {
        guard let zone = mirror.sourceNumber, try clock > table.clock(ofZone: zone) else { return }
        try transaction.setCounter(to: clock, for: ViewKey.clock(ofZone: zone), in: .views)
    }

    func begin(_ view: ZoneID) throws {
        try transaction.put([], for: ViewKey.viewer(of: view.name, view.owner ?? ""), in: .views)
    }

    /// For any kind of zone.
    func end(_ id: ZoneID, _ state: ZoneState) throws {
        try transaction.delete(ViewKey.clock(ofZone: state.number), in: .views)
        guard id.isView, let user = id.owner else { return }
        for mirror in try table.mirrors(heldBy: state) {
            try transaction.delete(ViewKey.holder(of: mirror.id.name, user), in: .views)
        }
        try transaction.deleteAll(withPrefix: ViewKey.steps(of: state), in: .views)
        try transaction.delete(ViewKey.viewer(of: id.name, user), in: .views)
    }
}
