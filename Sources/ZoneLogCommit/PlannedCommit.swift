/// One change to a store, in the form that `apply` takes.
package struct PlannedCommit: Sendable {
    package enum Content: Sendable {
        case records(ZoneID, PlannedRecords)
        /// A zone from a compacted history is created with its horizon.
        case zone(ZoneID, ZoneEvent, Horizon = .start)
        case erasure(ZoneID, Erasure)
        case schema(SchemaChange)
        /// They replace all that the store had.
        case rules([Rule], Stamp)
        case share(ShareChange)
        case view(ZoneID, ViewChange)
        case subscription(StoredSubscription, Stamp)
        /// A commit that a purge or compaction has taken. Only its ID is left, which database tokens may name.
        case forgotten
        /// The others are history. This takes no place in the journal, so no token names it and no export has it.
        case upkeep(Upkeep)
    }

    package let id: UInt64
    package var content: Content
    /// Its place in the journal, if it has had one before. Otherwise it takes the next.
    package var position: Int?

    package init(id: UInt64, content: Content, position: Int? = nil) {
        (self.id, self.content, self.position) = (id, content, position)
    }

    package init(_ upkeep: Upkeep) {
        self.init(id: 0, content: .upkeep(upkeep))
    }

    /// The zone whose history it is part of.
    package var zone: ZoneID? {
        switch content {
        case .records(let zone, _), .zone(let zone, _, _), .erasure(let zone, _), .view(let zone, _): zone
        case .share(let change): change.share.zoneID
        case .schema, .rules, .subscription, .forgotten, .upkeep: nil
        }
    }

    /// Nil where no event is left to tell.
    package var stamp: Stamp? {
        switch content {
        case .records(_, let records): records.events.first?.record.header.modified
        case .zone(_, let event, _): event.stamp
        case .erasure(_, let erasure): erasure.stamp
        case .schema(let change): change.stamp
        case .share(let change): change.stamp
        case .view(_, let change): change.stamp
        case .subscription(_, let stamp), .rules(_, let stamp): stamp
        case .forgotten, .upkeep: nil
        }
    }

    /// Nil for the other kinds.
    package var records: PlannedRecords? { if case .records(_, let records) = content { records } else { nil } }
}

extension PlannedCommit.Content {
    /// As stored. A number is never used again.
    private enum Code: UInt8 {
        case records = 0
        case zone = 1
        case erasure = 4
        case schema = 5
        case share = 6
        case subscription = 7
        case forgotten = 8
        case upkeep = 9
        case view = 10
        case rules = 11
    }

    package func encode(into writer: inout ByteString) {
        func begin(_ code: Code) { writer.byte(code.rawValue) }
        switch self {
        case .records(let zone, let records):
            begin(.records)
            zone.encode(into: &writer)
            records.encode(into: &writer)
        case .zone(let zone, let event, let horizon):
            begin(.zone)
            zone.encode(into: &writer)
            event.encode(into: &writer)
            horizon.encode(into: &writer)
        case .erasure(let zone, let erasure):
            begin(.erasure)
            zone.encode(into: &writer)
            erasure.encode(into: &writer)
        case .schema(let change):
            begin(.schema)
            change.encode(into: &writer)
        case .rules(let rules, let stamp):
            begin(.rules)
            stamp.encode(into: &writer)
            writer.append(rules.encoded)
        case .share(let change):
            begin(.share)
            change.encode(into: &writer)
        case .subscription(let subscription, let stamp):
            begin(.subscription)
            stamp.encode(into: &writer)
            subscription.encode(into: &writer)
        case .view(let zone, let change):
            begin(.view)
            zone.encode(into: &writer)
            change.encode(into: &writer)
        case .forgotten:
            begin(.forgotten)
        case .upkeep(let upkeep):
            begin(.upkeep)
            upkeep.encode(into: &writer)
        }
    }

    package init(decoding bytes: ByteView) throws {
        var reader = ByteReader(bytes)
        switch Code(rawValue: try reader.byte()) {
        case .records: self = try .records(ZoneID(from: &reader), PlannedRecords(from: &reader))
        case .zone: self = try .zone(ZoneID(from: &reader), ZoneEvent(from: &reader), Horizon(from: &reader))
        case .erasure: self = try .erasure(ZoneID(from: &reader), Erasure(from: &reader))
        case .schema: self = .schema(try SchemaChange(from: &reader))
        case .rules:
            let stamp = try Stamp(from: &reader)
            self = .rules(try [Rule](from: &reader), stamp)
        case .share: self = .share(try ShareChange(from: &reader))
        case .subscription:
            let stamp = try Stamp(from: &reader)
            self = .subscription(try StoredSubscription(from: &reader), stamp)
        case .view: self = try .view(ZoneID(from: &reader), ViewChange(from: &reader))
        case .forgotten: self = .forgotten
        case .upkeep: self = .upkeep(try Upkeep(from: &reader))
        case nil: throw MalformedBytes()
        }
        guard reader.isAtEnd else { throw MalformedBytes() }
    }
}
