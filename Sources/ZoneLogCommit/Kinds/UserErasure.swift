/// The erasure of one user, which the store keeps from its first step to its last.
package struct UserErasure: Sendable {
    /// Each leaves a sound store, and does nothing if it is taken again.
    package enum Step: Sendable {
        case begin, end
        /// Takes their name out of these events, which are in order, of the incarnation with this number.
        case events(ZoneID, zone: Int, sequences: [Int])
        /// Renames the deleted record that has their name in the public database, in all its versions.
        case userRecord
        /// Takes their name out of every version of one zone's shares, none of which has them any more.
        case shares(ZoneID)
        /// Takes it out of the journal's entries at these positions, but for shares and for `zone`'s part.
        case entries([Int])
        /// Gives the alias a zone or view of theirs that has ended. The positions are of all its own entries.
        case zone(ZoneID, positions: [Int])
    }

    package let user: String
    /// What takes the place of their name.
    package let alias: String
    package let keepsContributions: Bool

    package init(user: String, alias: String, keepsContributions: Bool) {
        (self.user, self.alias, self.keepsContributions) = (user, alias, keepsContributions)
    }

    package func isUser(_ name: String?) -> Bool { name?.hasSameBytes(as: user) == true }

    package func encode(into writer: inout ByteString) {
        for name in [user, alias] { writer.string(name) }
        writer.byte(keepsContributions ? 1 : 0)
    }

    package init(from reader: inout ByteReader) throws {
        try self.init(user: reader.string(), alias: reader.string(), keepsContributions: reader.byte() != 0)
        guard (1...Names.maximumBytes).contains(user.utf8.count), UserName.isErased(alias) else {
            throw MalformedBytes()
        }
    }
}

extension UserErasure.Step {
    func encode(into writer: inout ByteString) {
        let (code, zone, numbers): (UInt8, ZoneID?, [Int]) =
            switch self {
            case .begin: (0, nil, [])
            case .end: (1, nil, [])
            case .userRecord: (2, nil, [])
            case .entries(let positions): (3, nil, positions)
            case .events(let id, let number, let sequences): (4, id, [number] + sequences)
            case .shares(let id): (5, id, [])
            case .zone(let id, let positions): (6, id, positions)
            }
        writer.byte(code)
        zone?.encode(into: &writer)
        for number in numbers { writer.varint(number) }
    }

    /// Reads to the end.
    init(from reader: inout ByteReader) throws {
        let code = try reader.byte()
        let zone = try code >= 4 ? ZoneID(from: &reader) : nil
        var numbers: [Int] = []
        while !reader.isAtEnd { numbers.append(try reader.position()) }
        switch (code, zone, numbers.first) {
        case (0, _, nil): self = .begin
        case (1, _, nil): self = .end
        case (2, _, nil): self = .userRecord
        case (3, _, _): self = .entries(numbers)
        case (4, let id?, let number?): self = .events(id, zone: number, sequences: Array(numbers.dropFirst()))
        case (5, let id?, nil): self = .shares(id)
        case (6, let id?, _): self = .zone(id, positions: numbers)
        default: throw MalformedBytes()
        }
    }
}
