extension ByteReader {
    /// A sequence number or a position, which sums cannot take out of a varint's range.
    mutating func position() throws(MalformedBytes) -> Int {
        guard case let number = try varint(), number < 1 << 48 else { throw MalformedBytes() }
        return number
    }
}

extension ZoneID {
    func encode(into writer: inout ByteString) {
        for text in [name, owner] { writer.string(text) }
        writer.byte(isHidden ? 1 : 0)
    }

    init(from reader: inout ByteReader) throws {
        try self.init(name: reader.string(), owner: reader.optionalString())
        isHidden = try reader.byte() != 0
        guard !name.isEmpty, max(name.utf8.count, owner?.utf8.count ?? 0) <= Names.maximumBytes,
            !isMirror || Self.isMirror(named: name)
        else {
            throw MalformedBytes()
        }
    }
}

extension Stamp {
    package func encode(into writer: inout ByteString) {
        writer.signedVarint(instant.microseconds)
        writer.string(user)
        writer.string(device)
    }

    package init(from reader: inout ByteReader) throws {
        try self.init(
            at: Instant(microseconds: reader.signedVarint()), user: reader.string(), device: reader.optionalString())
    }
}

extension Share {
    /// It has to fit in a key beside a user's name.
    package static var maximumLinkBytes: Int { 64 }

    package func encode(into writer: inout ByteString) {
        for text in [zoneID.name, zoneID.owner, root?.name, link, linkPermission?.description] { writer.string(text) }
        for text in [recordName, recordFields] { writer.string(text) }
        for participant in participants {
            writer.string(participant.user)
            writer.byte(
                (participant.permission == .readWrite ? 1 : 0) | (participant.hasAccepted ? 2 : 0)
                    | (participant.isInvited ? 4 : 0))
        }
    }

    /// Reads to the end.
    package init(from reader: inout ByteReader) throws {
        try self.init(
            zoneID: ZoneID(name: reader.string(), owner: reader.optionalString()),
            root: reader.optionalString().map { Record.ID($0) }, link: reader.string())
        linkPermission = Permission.named(try reader.string())
        (recordName, recordFields) = (try reader.optionalString(), try reader.optionalString())
        while !reader.isAtEnd {
            let (user, flags) = (try reader.string(), try reader.byte())
            participants.append(
                Participant(
                    user: user, permission: flags & 1 != 0 ? .readWrite : .readOnly, hasAccepted: flags & 2 != 0,
                    isInvited: flags & 4 != 0))
        }
    }
}

extension Credential {
    /// Without its ID.
    package func encode(into writer: inout ByteString) {
        for text in [kind.rawValue, user] { writer.string(text) }
        writer.signedVarint(created.microseconds)
        publicKey.withView { writer.counted($0) }
        for role in roles.sorted() { writer.string(role) }
        guard let expiry else { return }
        // No role is empty, so this ends them, and a row of format 1 reads as one without an expiry.
        writer.string(nil)
        writer.signedVarint(expiry.microseconds)
    }

    /// Reads to the end.
    package init(id: String, from reader: inout ByteReader) throws {
        guard let kind = Kind(rawValue: try reader.string()) else { throw MalformedBytes() }
        let (user, time, key) = (try reader.optionalString(), try reader.signedVarint(), try reader.counted().data)
        var roles: Set<String> = []
        while !reader.isAtEnd, let role = try reader.optionalString() { roles.insert(role) }
        self.init(
            id: id, kind: kind, user: user, roles: roles, created: Instant(microseconds: time), publicKey: key,
            expiry: reader.isAtEnd ? nil : Instant(microseconds: try reader.signedVarint()))
    }
}
