import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWire

/// An operation of `records/modify` on a share.
struct ShareOperation: Sendable {
    let type: OperationType
    let name: String
    let changeTag: String?
    /// The share that has this name, if any.
    let existing: Share?
    let participantLimit: Int
    var root: Record.ID?
    var fields: [String: Value?] = [:]
    /// Set if its fields could not be read.
    var flaw: ZoneLogError?
    /// These two stay as they are if nil.
    var linkPermission: Share.Permission??
    var participants: [(user: String, permission: Share.Permission, isInvited: Bool)]?

    /// Each change to a share logs the whole of it.
    private static var maximumFieldBytes: Int { 64 << 10 }

    private static var conflict: ZoneLogError {
        ZoneLogError(.serverRecordChanged, "The share has changed since it was read. Look it up again.")
    }

    private var isDeletion: Bool { type == .delete || type == .forceDelete }
    /// Whether it is a save that needs the share to exist, with its change tag.
    private var isCheckedSave: Bool { type == .update || type == .replace }

    private var summary: [String?] {
        let people: [String] =
            participants?.flatMap { [$0.user, $0.permission.description, "\($0.isInvited)"] } ?? [""]
        let link = linkPermission.map { $0?.description ?? "none" }
        return ["\(type)", name, changeTag, root?.name, link, JSONWriter.text { $0.fieldsMember(fields) }] + people
    }

    /// - Parameter isShared: Whether the caller is a participant, for whom deleting a share is leaving it.
    func edit(isShared: Bool) -> ShareEdit {
        let action: ShareEdit.Action
        if let share = existing, isDeletion {
            let isStale = type != .forceDelete && changeTag ?? share.changeTag != share.changeTag
            action =
                isStale
                ? .settled(Self.conflict) : isShared ? .leave(link: share.link) : .change(link: share.link) { _ in nil }
        } else if isDeletion {
            action = .settled(nil)
        } else if let share = existing, type != .create {
            return .updating(share, named: Record.ID(name), summary: summary, apply)
        } else if let share = existing {
            // A retry has to find the share that its first try made.
            action = .create(root: share.root) { _ in
                throw ZoneLogError(.serverRecordChanged, "The share already exists. Update it.")
            }
        } else if isCheckedSave {
            action = .settled(ZoneLogError(.unknownItem, "The zone has no such share. Create it."))
        } else if (root == nil) != (name == Share.zoneShareName) {
            let message = "A share needs a forRecord, or to share the whole zone, the name \(Share.zoneShareName)."
            action = .settled(ZoneLogError(.invalidArguments, message))
        } else {
            action = .create(root: root, setUp: apply)
        }
        var edit = ShareEdit(action, named: Record.ID(name), summary: summary)
        if isDeletion { edit.deletion = (Record.ID(name), type == .delete ? changeTag : nil) }
        return edit
    }

    private func apply(to share: inout Share) throws {
        guard !isCheckedSave || changeTag == share.changeTag else { throw Self.conflict }
        if existing == nil { share.recordName = name }
        share.fields = type == .replace || type == .forceReplace ? fields : share.fields.merging(fields) { $1 }
        guard share.recordFields?.utf8.count ?? 0 <= Self.maximumFieldBytes else {
            throw ZoneLogError(
                .limitExceeded, "A share's fields may have \(Self.maximumFieldBytes) bytes. Shorten them.")
        }
        if let participants {
            let old = share
            let kept = participants.filter { $0.isInvited || old[$0.user] != nil }
            // The store judges this too, but only after the loop below, which is quadratic in their number.
            let count = Set(kept.map { UserName($0.user) }).count
            guard count <= max(participantLimit, old.participants.count) else {
                throw ZoneLogError.overLimit(
                    "participants", of: participantLimit, "The share would have \(count) participants", "Remove some.")
            }
            share.participants = []
            for (user, permission, isInvited) in kept {
                share[user] = Share.Participant(
                    user: user, permission: permission, hasAccepted: old[user]?.hasAccepted ?? false,
                    isInvited: isInvited)
            }
        }
        share.setLinkPermission(linkPermission ?? share.linkPermission)
    }
}

extension Call {
    /// Nil for an operation on an ordinary record.
    func shareOperation(_ operation: JSONObject, orNamed generatedName: () -> String, in zone: Zone) async throws
        -> ShareOperation?
    {
        let record = try operation.object("record")
        let recordType = try record.string("recordType")
        let isShare = recordType == Share.recordType || recordType == "cloudKit.share"
        guard isShare || recordType == nil else { return nil }
        let root = try record.has("forRecord") ? record.object("forRecord").string("recordName") : nil
        let name = try record.string("recordName") ?? Share.webPrefix + generatedName()
        let existing = try zone.share(named: Record.ID(name))
        // A record of the same name comes first, or whoever names a share could block it.
        guard try isShare || (existing != nil && zone.records(for: [Record.ID(name)], desiredKeys: []).records.isEmpty)
        else { return nil }

        let type = try OperationType(of: operation)
        try Names.validate(name, as: "share's name")
        var share = ShareOperation(
            type: type, name: name, changeTag: try record.string("recordChangeTag"), existing: existing,
            participantLimit: limits.participants)
        share.root = root.map { Record.ID($0) }
        switch try Result.item({ try record.shareFields(in: zone.id) }) {
        case .success(let fields): share.fields = fields
        case .failure(let error): share.flaw = error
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
    fileprivate func shareFields(in zone: ZoneID) throws -> [String: Value?] {
        let fields = try fields(in: FieldContext(zone: zone, isLenient: true))
        for case (let key, let value?) in fields {
            guard let flaw = value.assets.isEmpty ? value.flaw : "is an asset, which a share cannot have." else {
                continue
            }
            throw try object("fields").error(at: key, flaw)
        }
        return Dictionary(fields) { first, _ in first }
    }

    fileprivate func permission(_ key: String) throws -> Share.Permission? {
        let name = try requiredString(key)
        let known = Share.Permission.named(onWeb: name)
        guard known != nil || name == "NONE" else {
            throw error(at: key, "is \(Names.quoted(name)). Use NONE, READ_ONLY or READ_WRITE.")
        }
        return known
    }
}
