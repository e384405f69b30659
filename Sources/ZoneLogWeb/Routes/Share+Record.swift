import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogWire

/// To a web client a share is a record.
extension Share {
    var changeTag: String {
        String(JSONWriter.text { $0.members(of: self) }.withView { XXH64.hash($0) }, radix: 36)
    }

    var fields: [String: Value?] {
        get {
            let context = FieldContext(zone: zoneID, isLenient: true)
            let stored = try? JSONObject(parsing: Data((recordFields ?? "{}").utf8)).fields(in: context)
            return Dictionary(stored ?? []) { first, _ in first }
        }
        set {
            let kept = newValue.filter { $0.value != nil }
            recordFields = kept.isEmpty ? nil : JSONWriter.text { $0.fieldsMember(kept) }
        }
    }

    /// The owner, as one of the participants.
    fileprivate var owner: Participant {
        Participant(user: zoneID.owner ?? "", permission: .readWrite, hasAccepted: true, isInvited: true)
    }

    /// Someone who has yet to come by the link stands as they would.
    func participant(named user: String) -> Participant {
        user.hasSameBytes(as: owner.user)
            ? owner
            : self[user]
                ?? Participant(
                    user: user, permission: linkPermission ?? .readOnly, hasAccepted: false, isInvited: false)
    }

    func webType(of participant: Participant) -> String {
        participant == owner ? "OWNER" : participant.isInvited ? "USER" : "PUBLIC_USER"
    }
}

extension Share.Participant {
    var webStatus: String { hasAccepted ? "ACCEPTED" : "INVITED" }
}

extension Call {
    func write(_ share: Share, to json: inout JSONWriter) throws {
        json.recordMembers(of: share, for: caller.user)
        guard let stamps = try handler.store.stamps(of: share) else { return }
        json.member("created", stamps.created)
        json.member("modified", stamps.modified)
    }
}

extension JSONWriter {
    fileprivate mutating func recordMembers(of share: Share, for user: String?) {
        member("recordName", share.recordID.name)
        member("recordType", Share.recordType)
        member("recordChangeTag", share.changeTag)
        fieldsMember(share.fields)
        member("deleted", false)
        zoneIDMember(share.zoneID)
        recordName("forRecord", share.root)
        member("shortGUID", share.link)
        member("publicPermission", share.linkPermission?.webName ?? "NONE")
        objects("participants", [share.owner] + share.participants) { $0.members(of: $1, in: share) }
        object("owner") { $0.members(of: share.owner, in: share) }
        if let user { object("currentUserParticipant") { $0.members(of: share.participant(named: user), in: share) } }
    }

    mutating func identityMember(_ key: String, of user: String?) {
        object(key) { json in
            json.member("userRecordName", user)
            json.object("lookupInfo") { $0.member("userRecordName", user) }
        }
    }

    private mutating func members(of participant: Share.Participant, in share: Share) {
        member("participantId", participant.user)
        identityMember("userIdentity", of: participant.user)
        member("type", share.webType(of: participant))
        member("permission", participant.permission.webName)
        member("acceptanceStatus", participant.webStatus)
    }
}
