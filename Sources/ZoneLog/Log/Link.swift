import ZoneLogBytes
import ZoneLogModel
import ZoneLogStorage

/// A tie between two records that matters when its target is deleted. The `links` table finds them by target.
struct Link: Equatable {
    struct Kinds: OptionSet {
        let rawValue: UInt8

        /// A `deleteSelf` reference.
        static let owner: Kinds = Kinds(rawValue: 1)
        static let validate: Kinds = Kinds(rawValue: 2)
        /// The highest bit, so that one seek tells whether a record has children.
        static let parent: Kinds = Kinds(rawValue: 4)

        /// Whether the target has to exist.
        var holdsTarget: Bool { !isDisjoint(with: [.parent, .validate]) }
    }

    /// The record at the other end.
    let record: Record.ID
    var kinds: Kinds

    /// A record's links to others, one for each target, in order of name.
    static func outgoing(parent: Record.ID?, fields encoded: ByteView) throws -> [Link] {
        var links = parent.map { [Link(record: $0, kinds: .parent)] } ?? []
        var fields = EncodedFields(encoded)
        while let field = try fields.next() {
            guard field.holdsReferences else { continue }
            try field.forEachReference { reference in
                guard reference.action != .none else { return }
                links.append(Link(record: reference.target, kinds: reference.action == .validate ? .validate : .owner))
            }
        }
        guard links.count > 1 else { return links }

        links.sort { $0.record < $1.record }
        var merged: [Link] = []
        for link in links {
            if merged.last?.record == link.record {
                merged[merged.count - 1].kinds.formUnion(link.kinds)
            } else {
                merged.append(link)
            }
        }
        return merged
    }

    static func outgoing(from record: RecordHeader) throws -> [Link] {
        try outgoing(parent: record.parentID, fields: record.fields)
    }
}

extension Transaction {
    /// The stored links to a record, each naming its source.
    func links(to target: Record.ID, in zone: ZoneState) throws -> [Link] {
        let prefix = zone.keys.link(to: target)
        var links: [Link] = []
        try cursor(over: .links).scan(prefix: prefix) { row in
            let kinds = Link.Kinds(rawValue: try row.key.integer(at: prefix.count))
            links.append(Link(record: Record.ID(row.value.string), kinds: kinds))
            return true
        }
        return links
    }

    func hasChildren(_ id: Record.ID, in zone: ZoneState) throws -> Bool {
        let first = try cursor(over: .links).seek(atOrAfter: zone.keys.link(to: id, kinds: .parent))
        return first?.key.starts(with: zone.keys.link(to: id)) ?? false
    }
}

extension WriteTransaction {
    func replaceLinks(_ old: [Link], with new: [Link], from source: ByteView, birth: Int, in zone: ZoneState) throws {
        guard old != new else { return }
        for link in old {
            try delete(zone.keys.link(to: link.record, kinds: link.kinds, sourceBirth: birth), in: .links)
        }
        for link in new {
            try put(
                source.array, for: zone.keys.link(to: link.record, kinds: link.kinds, sourceBirth: birth), in: .links)
        }
    }
}
