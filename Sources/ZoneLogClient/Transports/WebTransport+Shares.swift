import ZoneLogBytes
import ZoneLogModel
import ZoneLogWire

/// To the web protocol a share is a record, which is changed whole and by its tag.
extension WebTransport {
    public func perform(_ request: ShareRequest) async throws -> Share? {
        switch request {
        case .create(let zone, let root): return try await create(in: zone, root: root)
        case .invite(let user, let share, let permission):
            return try await change(share) {
                $0[user] = Share.Participant(user: user, permission: permission, hasAccepted: false, isInvited: true)
            }
        case .remove(let user, let share): return try await change(share) { $0[user] = nil }
        case .setLinkPermission(let permission, let share):
            return try await change(share) { $0.linkPermission = permission }
        case .accept(let link): return try await lookUp(link, by: "records/accept").share
        case .stop(let share), .leave(let share):
            return try await modify("forceDelete", in: share.zoneID) { $0.member("recordName", share.recordID.name) }
        }
    }

    private func create(in zone: ZoneID, root: Record.ID?) async throws -> Share? {
        do {
            return try await modify("create", in: zone) { json in
                json.member("recordName", root == nil ? Share.zoneShareName : nil)
                json.recordName("forRecord", root)
            }
        } catch let error as ZoneLogError where error.code == .alreadyShared || error.code == .serverRecordChanged {
            var marker: String?
            repeat {
                let (shares, next) = try await call("records/query", on: zone) { json in
                    json.object("query") { $0.member("recordType", Share.recordType) }
                    json.member("continuationMarker", marker)
                } read: {
                    try ($0.objects("records").map { try $0.asShare() }, $0.string("continuationMarker"))
                }
                if let existing = shares.first(where: { $0.root == root }) { return existing }
                marker = next
            } while marker != nil
            throw error
        }
    }

    /// It starts again if someone accepts or leaves meanwhile.
    private func change(_ given: Share, _ change: (inout Share) -> Void) async throws -> Share? {
        var tries = 0
        while true {
            var (share, tag) = try await lookUp(given.link, by: "records/resolve")
            change(&share)
            do {
                return try await modify("update", in: share.zoneID) { json in
                    json.member("recordName", share.recordID.name)
                    json.member("recordChangeTag", tag)
                    json.member("publicPermission", share.linkPermission?.webName ?? "NONE")
                    json.objects("participants", share.participants) { json, participant in
                        json.object("userIdentity") { $0.member("userRecordName", participant.user) }
                        json.member("type", participant.isInvited ? "USER" : "PUBLIC_USER")
                        json.member("permission", participant.permission.webName)
                    }
                }
            } catch ZoneLogError.Code.serverRecordChanged where tries < 16 {
                tries += 1
            }
        }
    }

    private func lookUp(_ link: String, by route: String) async throws -> (share: Share, tag: String) {
        try await call(route, in: .public) {
            $0.objects("shortGUIDs", [link]) { $0.member("value", $1) }
        } read: { reply in
            let record = try reply.first("results").object("share")
            return try (record.asShare(), record.requiredString("recordChangeTag"))
        }
    }

    private func modify(_ operation: String, in zone: ZoneID, record: (inout JSONWriter) -> Void) async throws -> Share?
    {
        try await call("records/modify", on: zone) { json in
            json.objects("operations", [operation]) { json, operation in
                json.member("operationType", operation)
                json.object("record") { json in
                    json.member("recordType", Share.recordType)
                    record(&json)
                }
            }
        } read: { reply -> Result<Share?, ZoneLogError> in
            guard let item = try reply.elements("records").first?.object else {
                throw ZoneLogError.answerToAnotherRequest
            }
            return try item.asError(in: nil).map { .failure($0) } ?? .success(item.isShare ? item.asShare() : nil)
        }.get()
    }
}

extension JSONObject {
    var isShare: Bool { get throws { try string("recordType") == Share.recordType && flag("deleted") != true } }

    func asShare() throws -> Share {
        let participants = try objects("participants").filter { try $0.string("type") != "OWNER" }.map { participant in
            try Share.Participant(
                user: participant.object("userIdentity").requiredString("userRecordName"),
                permission: .named(onWeb: participant.string("permission")) ?? .readOnly,
                hasAccepted: participant.string("acceptanceStatus") == "ACCEPTED",
                isInvited: participant.string("type") != "PUBLIC_USER")
        }
        return try Share(
            zoneID: object("zoneID").asZoneID(defaultOwner: nil), root: self["forRecord"]?.object().recordID(),
            link: requiredString("shortGUID"),
            linkPermission: .named(onWeb: string("publicPermission")), participants: participants, recordID: recordID())
    }
}
