import ZoneLogStorage

/// What a journal entry is about, so that a purge can find it without reading the others.
enum Mention {
    case zone(ZoneID)
    /// By the subscription's key.
    case subscription(ByteString)

    fileprivate var prefix: ByteString {
        switch self {
        case .zone(let id): [0] + ByteString(ordered: Int(ZoneAddress(id).scope >> 1))
        case .subscription(let key): [1] + key
        }
    }
}

extension PlannedCommit.Content {
    /// A zone's own events are not listed, as its log has them together.
    var mentions: [Mention] {
        switch self {
        case .share(let change): [.zone(change.share.zoneID)]
        case .subscription(let stored, _):
            [.subscription(stored.key)] + (stored.subscription.zoneID.map { [.zone($0)] } ?? [])
        case .records, .zone, .erasure, .schema, .rules, .view, .forgotten, .upkeep: []
        }
    }
}

extension Tables {
    /// Whether the journal has a share or a subscription of a zone.
    package func isMentioned(_ zone: ZoneID) throws -> Bool {
        try !MentionTable(transaction: transaction).positions(of: .zone(zone), limit: 1).isEmpty
    }
}

struct MentionTable {
    let transaction: Transaction

    /// In order. Those of a zone whose ID has the same hash come too.
    func positions(of mention: Mention, after start: Int = 0, limit: Int = .max) throws -> [Int] {
        var (prefix, positions): (ByteString, [Int]) = (mention.prefix, [])
        try transaction.scan(.mentions, prefix: prefix, from: prefix + ByteString(ordered: start + 1)) { row in
            positions.append(try row.key.ordered(at: prefix.count))
            return positions.count < limit
        }
        return positions
    }
}

struct MentionWriter {
    let transaction: WriteTransaction

    func set(_ mentions: [Mention], at position: Int, to isPresent: Bool) throws {
        for mention in mentions {
            try transaction.set(
                isPresent ? ByteString() : nil, for: mention.prefix + ByteString(ordered: position), in: .mentions)
        }
    }
}
