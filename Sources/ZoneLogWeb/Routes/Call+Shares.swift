import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWire

/// An operation of `records/modify` on a share.
struct ShareOperation: Sendable {
    let type: String
    let name: String
    let changeTag: String?
    /// The share that has this name, if any.
    let existing: Share?
    var root: Record.ID?
    var fields: [String: Value?] = [:]
    /// These two stay as they are if nil.
    var linkPermission: Share.Permission??
    var participants: [(user: String, permission: Share.Permission, isInvited: Bool)]?

    /// Each change to a share logs the whole of it.
    private static var maximumFieldBytes: Int { 64 << 10 }

    var isDeletion: Bool { type == "delete" || type == "forceDelete" }

    fileprivate func apply(to share: inout Share) throws {
        guard type.hasPrefix("force") || type == "create" || changeTag == share.changeTag else {
            throw ZoneLogError(.serverRecordChanged, "The share has changed since it was read. Look it up again.")
        }
        if existing == nil { share.recordName = name }
        share.fields = type.lowercased().hasSuffix("replace") ? fields : share.fields.merging(fields) { $1 }
        guard share.recordFields?.utf8.count ?? 0 <= Self.maximumFieldBytes else {
            throw ZoneLogError(
                .limitExceeded, "A share's fields may have \(Self.maximumFieldBytes) bytes. Shorten them.")
        }
        if let participants {
            let old = share
            share.participants = []
            for (user, permission, isInvited) in participants where isInvited || old[user] != nil {
                share[user] = Share.Participant(
                    user: user, permission: permission, hasAccepted: old[user]?.hasAccepted ?? false,
                    isInvited: isInvited)
            }
        }
        share.setLinkPermission(linkPermission ?? share.linkPermission)
    }
}

extension Call {
    /// In one request or reply. Each can be large, and each change to one is a commit.
    static var maximumShares: Int { 200 }
    static var tooManyShares: ZoneLogError {
        ZoneLogError(.limitExceeded, "The request names more than \(maximumShares) shares. Split it.")
    }

    /// In order of link, the last of which is the marker.
    func listShares(in zones: [Zone], query: JSONObject) throws -> WebResponse {
        for key in ["filterBy", "sortBy", "predicate"]
        where query.has(key) && (try? query.objects(key))?.isEmpty != true {
            throw query.error(at: key, "cannot be used on shares. List them all, or look one up by name.")
        }
        let (marker, limit) = (
            try body.string("continuationMarker") ?? "", min(try pageLimit() ?? .max, Self.maximumShares)
        )
        let shares = try zones.flatMap { try $0.shares() }.filter { $0.link > marker }.sorted { $0.link < $1.link }
        return try reply { json in
            json.objects("records", shares.prefix(limit)) { $0.recordMembers(of: $1, for: caller.user) }
            if shares.count > limit { json.member("continuationMarker", shares[limit - 1].link) }
        }
    }

    /// Nil for an operation on an ordinary record.
    /// - Parameter known: The zone's shares, which are read at most once, and only if need be.
    func shareOperation(_ operation: JSONObject, in zone: Zone, known: inout [Share]?) async throws -> ShareOperation? {
        let record = try operation.object("record")
        let recordType = try record.string("recordType")
        let isShare = recordType == Share.recordType || recordType == "cloudKit.share"
        guard isShare || recordType == nil else { return nil }
        let root = try record.has("forRecord") ? record.object("forRecord").string("recordName") : nil
        let name = try record.string("recordName") ?? "Share-" + UUID().uuidString
        let shares = try known ?? zone.shares()
        known = shares
        let existing = shares.first { $0.webID == Record.ID(name) }
        // A record of the same name comes first, or whoever names a share could block it.
        guard try isShare || (existing != nil && zone.records(for: [Record.ID(name)], desiredKeys: []).records.isEmpty)
        else { return nil }

        let type = try operation.requiredString("operationType")
        guard ["create", "update", "forceUpdate", "replace", "forceReplace", "delete", "forceDelete"].contains(type)
        else {
            throw operation.error(at: "operationType", "is \(Names.quoted(type)), which is no operation on a record.")
        }
        try Names.validate(name, as: "share's name")
        var share = ShareOperation(
            type: type, name: name, changeTag: try record.string("recordChangeTag"), existing: existing)
        share.root = root.map { Record.ID($0) }
        share.fields = Dictionary(try record.fields(in: FieldContext(zone: zone.id, isLenient: true))) { first, _ in
            first
        }
        guard share.fields.values.allSatisfy({ $0?.flaw == nil && $0?.assets.isEmpty != false }) else {
            throw record.error(at: "fields", "has an asset, or a value that cannot be stored.")
        }
        if record.has("publicPermission") {
            share.linkPermission = .some(try record.permission("publicPermission"))
        }
        guard record.has("participants") else { return share }
        share.participants = []
        for participant in try record.objects("participants") {
            guard try participant.string("type") != "OWNER", try participant.string("acceptanceStatus") != "REMOVED",
                let permission = try participant.has("permission") ? participant.permission("permission") : .readOnly
            else { continue }
            let user = try await user(identifiedBy: participant)
            guard !user.hasSameBytes(as: zone.id.owner ?? "") else { continue }
            share.participants?.append((user, permission, try participant.string("type") != "PUBLIC_USER"))
        }
        return share
    }

    /// - Returns: Nil if the share is deleted, or a participant has left it.
    func perform(_ operation: ShareOperation, in zone: Zone) async throws -> Share? {
        guard !operation.isDeletion else {
            guard let share = operation.existing else { return nil }
            guard operation.type == "forceDelete" || operation.changeTag ?? share.changeTag == share.changeTag else {
                throw ZoneLogError(.serverRecordChanged, "The share has changed since it was read. Look it up again.")
            }
            try await database.scope == .shared ? database.leaveShare(link: share.link) : zone.stopSharing(share)
            return nil
        }
        if let share = operation.existing {
            guard operation.type != "create" else {
                throw ZoneLogError(.serverRecordChanged, "The share already exists. Update it.")
            }
            return try await zone.update(share) { try operation.apply(to: &$0) }
        }
        guard operation.type == "create" || operation.type.hasPrefix("force") else {
            throw ZoneLogError(.unknownItem, "The zone has no such share. Create it.")
        }
        guard (operation.root == nil) == (operation.name == Share.zoneShareName) else {
            throw ZoneLogError(
                .invalidArguments,
                "A share needs a forRecord, or to share the whole zone, the name \(Share.zoneShareName).")
        }
        return try await zone.share(operation.root) { share, others in
            guard !others.contains(where: { $0.root == operation.root || $0.webID == Record.ID(operation.name) }) else {
                throw ZoneLogError(
                    .alreadyShared, "That is shared already. Query for \(Share.recordType) to find its share.")
            }
            try operation.apply(to: &share)
        }
    }

    /// The root record comes only to someone who has accepted.
    func resolveShares(accepting: Bool) async throws -> WebResponse {
        let user = try caller.requireUser()
        let (own, shared) = (
            try caller.database(.private, in: handler.store), try caller.database(.shared, in: handler.store)
        )
        let requests = try items("shortGUIDs", limit: 100)
        var shares = try requests.map { try shared.share(link: $0.requiredString("value")) }
        for index in accepting ? shares.indices : 0..<0 {
            shares[index] = try await shared.acceptShare(link: shares[index].link)
        }
        return try reply { json in
            try json.objects("results", zip(requests, shares)) { json, pair in
                let (request, share) = pair
                let participant = share.participant(named: user)
                let database = share.zoneID.owner?.hasSameBytes(as: user) == true ? own : shared
                json.object("shortGUID") { $0.member("value", share.link) }
                json.member("containerIdentifier", context.container)
                json.member("environment", try handler.store.schemaEnvironment().description)
                json.member("databaseScope", database.scope.description.uppercased())
                json.zoneIDMember(share.zoneID)
                json.object("share") { $0.recordMembers(of: share, for: user) }
                json.identityMember("ownerIdentity", of: share.zoneID.owner)
                json.member("participantType", share.webType(of: participant))
                json.member("participantStatus", participant.webStatus)
                json.member("participantPermission", participant.permission.webName)
                json.member("rootRecordName", share.root?.name)
                guard participant.hasAccepted, try request.flag("shouldFetchRootRecord") == true, let root = share.root
                else { return }
                let record = try database.zone(share.zoneID).record(
                    for: root, desiredKeys: request.strings("rootRecordDesiredKeys"))
                enter(share.zoneID, of: database.scope, in: &json)
                json.object("rootRecord") { $0.members(of: record) }
            }
        }
    }

    private func user(identifiedBy participant: JSONObject) async throws -> String {
        let identity = try participant.object("userIdentity")
        var name = try identity.string("userRecordName")
        if name == nil { name = try await user(lookedUpBy: identity.object("lookupInfo")) }
        guard let name else {
            throw participant.error(
                at: "userIdentity", "is no user that the server knows. Name them by userRecordName.")
        }
        try Names.validate(name, as: "user name")
        return name
    }
}

extension JSONObject {
    fileprivate func permission(_ key: String) throws -> Share.Permission? {
        let name = try requiredString(key)
        let known = [Share.Permission.readOnly, .readWrite].first { $0.webName == name }
        guard known != nil || name == "NONE" else {
            throw error(at: key, "is \(Names.quoted(name)). Use NONE, READ_ONLY or READ_WRITE.")
        }
        return known
    }
}
