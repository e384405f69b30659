import ZoneLogStorage

/// A tie between two records that matters when its target is deleted. The `links` table finds them by target.
package struct Link: Equatable {
    package struct Kinds: OptionSet, Sendable {
        package let rawValue: UInt8

        package init(rawValue: UInt8) {
            self.rawValue = rawValue
        }

        /// A `deleteSelf` reference.
        package static let owner: Kinds = Kinds(rawValue: 1)
        package static let validate: Kinds = Kinds(rawValue: 2)
        package static let parent: Kinds = Kinds(rawValue: 4)

        /// Whether the target has to exist.
        package var holdsTarget: Bool { !isDisjoint(with: [.parent, .validate]) }
    }

    /// The target.
    package let record: Record.ID
    package var kinds: Kinds

    /// A record's links to others, one for each target, in order of name.
    package static func outgoing(parent: ByteView, fields encoded: ByteView) throws -> [Link] {
        var links = parent.isEmpty ? [] : [Link(record: Record.ID(parent.string), kinds: .parent)]
        var fields = EncodedFields(encoded)
        while let field = try fields.nextWithReferences() {
            try field.forEachReference { target, action in
                guard action != .none else { return }
                let kinds: Kinds = action == .validate ? .validate : .owner
                // A parent is often the owner too.
                if target == parent && !parent.isEmpty { return links[0].kinds.formUnion(kinds) }
                links.append(Link(record: Record.ID(target.string), kinds: kinds))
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

    /// Whether two versions have the same parent and references, found without decoding them.
    package static func areAlike(_ old: RecordHeader, parent: ByteView, fields: ByteView) throws -> Bool {
        guard old.parent.equals(parent) else { return false }
        var (olds, news) = (EncodedFields(old.fields), EncodedFields(fields))
        while let one = try olds.nextWithReferences() {
            guard try news.nextWithReferences()?.hasSameValue(as: one) == true else { return false }
        }
        return try news.nextWithReferences() == nil
    }

    package static func outgoing(from record: RecordHeader) throws -> [Link] {
        try outgoing(parent: record.parent, fields: record.fields)
    }

    /// Whether a later version has an owner that the earlier lacks.
    package static func gainsOwner(from old: RecordHeader, to new: RecordHeader) throws -> Bool {
        guard try !areAlike(old, parent: new.parent, fields: new.fields) else { return false }
        let owners = try [old, new].map {
            Set(try outgoing(from: $0).filter { $0.kinds.contains(.owner) }.map(\.record))
        }
        return !owners[1].isSubset(of: owners[0])
    }
}

/// A link as its target sees it.
package struct IncomingLink {
    /// The record that has the link.
    package let record: Record.ID
    package let kinds: Link.Kinds
    /// That record's latest save, lent by the transaction. Nil if it is only now being created.
    package let stored: StoredEvent?

    package init(record: Record.ID, kinds: Link.Kinds, stored: StoredEvent?) {
        (self.record, self.kinds, self.stored) = (record, kinds, stored)
    }
}

extension Link.Kinds {
    /// Inverted in a key, so that a record's children are the first of its links.
    var keyByte: UInt8 { ~rawValue }

    init(inKey key: ByteView, after prefix: ByteString) throws {
        self.init(rawValue: ~(try key.integer(at: prefix.count, as: UInt8.self)))
    }
}

/// The links to each record.
package struct LinkTable {
    let transaction: Transaction

    /// May say yes for a record whose name has the hash of a parent's, which costs only a needless marker.
    func hasChildren(_ name: ByteView, in zone: ZoneState) throws -> Bool {
        let prefix = zone.keys.links(to: name)
        var isParent = false
        try transaction.scan(.links, group: prefix) { row in
            isParent = try Link.Kinds(inKey: row.key, after: prefix).contains(.parent)
            return false
        }
        return isParent
    }
}

struct LinkWriter {
    let transaction: WriteTransaction

    func replace(_ old: [Link], with new: [Link], from source: ByteView, birth: Int, in zone: ZoneState) throws {
        guard old != new else { return }
        for link in old {
            try transaction.delete(zone.keys.link(link, sourceBirth: birth), in: .links)
        }
        for link in new {
            try transaction.put(
                ByteString(source), for: zone.keys.link(link, sourceBirth: birth),
                in: .links)
        }
    }
}
