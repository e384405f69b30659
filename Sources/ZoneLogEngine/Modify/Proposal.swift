import ZoneLogState

/// A record as a save would leave it, once its policy has been applied to the server's record.
struct Proposal {
    /// Its item's place in the request.
    let item: Int
    /// These are lent by the request, the transaction or the decision's arena.
    let name: ByteView
    let typeName: ByteView
    let parentName: ByteView
    let fields: ByteView
    /// Its links, unless they are the ones that the server's record has.
    let changedLinks: [Link]?
    /// The server's record.
    let current: RecordHeader?

    var id: Record.ID { Record.ID(name.string) }
    var type: String { typeName.string }
    var parent: Record.ID? { parentName.isEmpty ? nil : Record.ID(parentName.string) }
    var movesParent: Bool { parentName != current?.parent ?? .empty }

    /// The records that own it now and did not before.
    func newOwners() throws -> [Record.ID] {
        guard let changedLinks else { return [] }
        let before = Set(
            try current.map(Link.outgoing(from:))?.filter { $0.kinds.contains(.owner) }.map(\.record) ?? [])
        return changedLinks.filter { $0.kinds.contains(.owner) && !before.contains($0.record) }.map(\.record)
    }

    /// Giving a stored record an owner arranges for its deletion, and for that of all it owns.
    func gainsOwner() throws -> Bool { try current != nil && !newOwners().isEmpty }

    /// As it would be stored by a commit with this stamp.
    func record(at now: RecordHeader.LentStamp) -> LentRecord {
        LentRecord(
            name: name, type: typeName, parent: parentName, fields: fields, created: current?.stamps.created ?? now,
            modified: now)
    }

    init(
        _ save: ModifyRequest.Save, named name: ByteView, item: Int, over current: RecordHeader?,
        in arena: inout ByteArena
    ) throws {
        func merge(_ base: ByteView, with edits: ByteView) throws -> ByteView {
            try arena.slice { try EncodedFields.merge(base, with: edits, into: &$0) }.view
        }
        switch (current, save.policy.writes) {
        case (nil, _), (_, .wholeRecord):
            parentName = save.parent
            fields = try merge(save.held, with: save.edits)
        case (let current?, .changedKeys):
            parentName = save.setsParent ? save.parent : current.parent
            fields = try merge(current.fields, with: save.edits)
        case (let current?, .allKeys):
            parentName = save.setsParent || !save.parent.isEmpty ? save.parent : current.parent
            // Not in the arena, where it would stay without counting towards any limit.
            var held = ByteString()
            try EncodedFields.merge(current.fields, with: save.held, into: &held)
            fields = try held.withView { try merge($0, with: save.edits) }
        }
        (self.item, self.name, self.current, typeName) = (item, name, current, current?.type ?? save.type)
        if let current, try Link.areAlike(current, parent: parentName, fields: fields) {
            changedLinks = nil
        } else {
            changedLinks = try Link.outgoing(parent: parentName, fields: fields)
        }
    }
}

extension ModifyRequest.Save {
    /// The item's own error where the save conflicts or is not allowed.
    /// - Parameter server: The record's latest save, unless it is absent.
    func objection(named name: ByteView, over server: StoredEvent?) throws -> ZoneLogError? {
        var id: Record.ID { Record.ID(name.string) }
        guard let server else {
            if policy.checksTag && changeTag != nil {
                let message =
                    "The record \(id) has a change tag but is not in the zone. To create it, save it without one."
                return ZoneLogError(.unknownItem, message, recordID: id).at(.changeTag)
            }
            guard type.isEmpty else { return nil }
            return ZoneLogError(
                .invalidArguments, "The new record \(id) has no record type. Give it one.", recordID: id)
        }
        if policy.checksTag, let conflict = try server.conflict(with: changeTag) { return conflict }
        let serverType = try server.header().type
        guard !type.isEmpty && type != serverType else { return nil }
        return ZoneLogError(
            .serverRejectedRequest,
            "The record \(id) has the type \(serverType.string), not \(type.string). To change its type, delete it first.",
            recordID: id
        ).at(.type)
    }
}

extension StoredEvent {
    /// A user may put a record of another type in their blank one's place, as apps that name a profile so have done.
    func givesWay(to save: ModifyRequest.Save, named name: ByteView, by author: Author) -> Bool {
        !isLogged && !save.type.isEmpty && save.type.string != Record.userType && author.user.withView(name.equals)
    }

    /// The error for a change that expected another tag than this save's.
    func conflict(with changeTag: ByteView?) throws -> ZoneLogError? {
        let header = try header()
        guard changeTag?.string != header.changeTag else { return nil }
        let finding = changeTag == nil ? "already exists" : "has changed since it was read"
        return ZoneLogError(
            .serverRecordChanged, "The record \(header.id) \(finding). Apply the change to the server's record.",
            recordID: header.id, serverRecord: copiedRecord()
        ).at(changeTag == nil ? .name : .changeTag)
    }
}

extension Proposal {
    /// A save may name only what its author has uploaded to this zone, or can read there already.
    func missingAsset(in zone: ZoneReader, for user: String, with access: Access) throws -> ZoneLogError? {
        let assets = try EncodedFields.assets(in: fields)
        guard !assets.isEmpty else { return nil }
        for asset in Set(assets).subtracting(try EncodedFields.assets(in: current?.fields ?? .empty)) {
            let upload = try zone.tables.uploads.upload(of: asset.id)
            if upload?.asset == asset && upload?.zone == zone.address.id && upload?.user.hasSameBytes(as: user) == true
            {
                continue
            }
            if try !zone.holds(asset, for: access) {
                return ZoneLogError.unavailable(asset, in: id).at(.value(.asset(asset)))
            }
        }
        return nil
    }
}
