/// A change that every copy of a store has to follow, but that is not part of its history.
package enum Upkeep: Sendable {
    /// Moves the horizon of the incarnation with this number. Nothing before it is read from then on.
    case horizon(ZoneID, zone: Int, Horizon)
    /// Removes some of what lies before a horizon. How far that has got shows in answers, so each step is logged.
    case sweep(ZoneID, zone: Int, Sweep)
    case credential(Credential)
    case revocation(credentialID: String)
    case upload(Upload)
    /// Gives up an upload that no save has named, so that its file can go.
    case collection(assetID: String)
    case indexNeed(IndexNeed)
    /// How far one of the server's own readers of notifications has got.
    case bookmark(name: String, ChangeToken)
    /// It cannot be history, which would keep the name.
    case userErasure(UserErasure, UserErasure.Step)

    /// As stored. A number is never used again.
    private enum Code: UInt8 {
        case horizon, sweep, credential, revocation, upload, collection, indexNeed, bookmark, userErasure
    }

    func encode(into writer: inout ByteString) {
        func begin(_ code: Code, id: String) {
            writer.byte(code.rawValue)
            writer.string(id)
        }
        func begin(_ code: Code, _ zone: ZoneID, _ number: Int) {
            writer.byte(code.rawValue)
            zone.encode(into: &writer)
            writer.varint(number)
        }
        switch self {
        case .horizon(let zone, let number, let horizon):
            begin(.horizon, zone, number)
            horizon.encode(into: &writer)
        case .sweep(let zone, let number, let sweep):
            begin(.sweep, zone, number)
            sweep.encode(into: &writer)
        case .credential(let credential):
            begin(.credential, id: credential.id)
            credential.encode(into: &writer)
        case .revocation(let id):
            begin(.revocation, id: id)
        case .upload(let upload):
            begin(.upload, id: upload.asset.id)
            upload.encode(into: &writer)
        case .collection(let id):
            begin(.collection, id: id)
        case .indexNeed(let need):
            writer.byte(Code.indexNeed.rawValue)
            need.encode(into: &writer)
        case .bookmark(let name, let token):
            begin(.bookmark, id: name)
            writer.string(token.description)
        case .userErasure(let erasure, let step):
            writer.byte(Code.userErasure.rawValue)
            erasure.encode(into: &writer)
            step.encode(into: &writer)
        }
    }

    /// Reads to the end.
    init(from reader: inout ByteReader) throws {
        switch Code(rawValue: try reader.byte()) {
        case .horizon: self = try .horizon(ZoneID(from: &reader), zone: reader.position(), Horizon(from: &reader))
        case .sweep: self = try .sweep(ZoneID(from: &reader), zone: reader.position(), Sweep(from: &reader))
        case .credential: self = .credential(try Credential(id: reader.string(), from: &reader))
        case .revocation: self = .revocation(credentialID: try reader.string())
        case .upload: self = .upload(try Upload(id: reader.string(), from: &reader))
        case .collection: self = .collection(assetID: try reader.string())
        case .indexNeed: self = .indexNeed(try IndexNeed(from: &reader))
        case .bookmark:
            let name = try reader.string()
            guard let token = try? ChangeToken(reader.string()) else { throw MalformedBytes() }
            self = .bookmark(name: name, token)
        case .userErasure: self = try .userErasure(UserErasure(from: &reader), UserErasure.Step(from: &reader))
        case nil: throw MalformedBytes()
        }
    }
}

/// One step of a compaction. It names commits and events, and not rows, which differ from one copy to another.
package struct Sweep: Sendable {
    package enum Kind: UInt8, Sendable {
        /// The receipts of the commits at these positions.
        case receipts
        /// The events with these sequence numbers, which are in order.
        case events
        /// Of a zone whose whole log goes, the events up to each of these.
        case log
    }

    /// Past every event.
    package static var end: Int { 1 << 48 - 1 }

    package let kind: Kind
    package let numbers: [Int]

    package init(_ kind: Kind, _ numbers: [Int]) {
        (self.kind, self.numbers) = (kind, numbers)
    }

    fileprivate func encode(into writer: inout ByteString) {
        writer.byte(kind.rawValue)
        for number in numbers { writer.varint(number) }
    }

    fileprivate init(from reader: inout ByteReader) throws {
        guard let kind = Kind(rawValue: try reader.byte()) else { throw MalformedBytes() }
        var numbers: [Int] = []
        while !reader.isAtEnd { numbers.append(try reader.position()) }
        self.init(kind, numbers)
    }
}

/// Bytes that have been stored, and that a save may name until they are collected.
package struct Upload: Sendable {
    package let asset: Asset
    /// Who may name them, and in which zone. Empty for a replay's, which no user may.
    package let user: String
    package let zone: ZoneID
    package let time: Instant

    package init(asset: Asset, user: String, zone: ZoneID, time: Instant) {
        (self.asset, self.user, self.zone, self.time) = (asset, user, zone, time)
    }

    /// Without its asset's ID.
    package func encode(into writer: inout ByteString) {
        writer.varint(asset.size)
        writer.fixed(asset.checksum)
        for text in [user, zone.name, zone.owner] { writer.string(text) }
        writer.signedVarint(time.microseconds)
    }

    package init(id: String, from reader: inout ByteReader) throws {
        guard Asset.isValid(id: id) else { throw MalformedBytes() }
        asset = try Asset(id: id, size: reader.varint(), checksum: reader.fixed64())
        (user, zone) = (try reader.string(), try ZoneID(name: reader.string(), owner: reader.optionalString()))
        time = Instant(microseconds: try reader.signedVarint())
    }
}

/// Something that a production schema would have to declare for a query.
package struct IndexNeed: Hashable, Sendable {
    package let type: String
    package let field: String
    package let option: Schema.IndexOptions

    package init(type: String, field: String, option: Schema.IndexOptions) {
        (self.type, self.field, self.option) = (type, field, option)
    }

    package func encode(into writer: inout ByteString) {
        for text in [type, field] { writer.string(text) }
        writer.byte(option.rawValue)
    }

    package init(from reader: inout ByteReader) throws {
        try self.init(type: reader.string(), field: reader.string(), option: .init(rawValue: reader.byte()))
    }
}
