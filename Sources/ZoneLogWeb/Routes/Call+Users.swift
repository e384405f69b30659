import ZoneLog
import ZoneLogWire

extension Call {
    func currentUser() throws -> WebResponse {
        try WebResponse.json { $0.member("userRecordName", try caller.user ?? caller.requireUser()) }
    }

    func discoverUsers() async throws -> WebResponse {
        _ = try caller.requireUser()
        var found: [(info: JSONObject, user: String?)] = []
        for info in try items("lookupInfos", limit: 100) { found.append((info, try await user(lookedUpBy: info))) }
        return try WebResponse.json { json in
            try json.objects("users", found) { json, entry in
                json.member("userRecordName", entry.user)
                try json.object("lookupInfo") { json in
                    for key in ["userRecordName", "emailAddress", "phoneNumber"] {
                        json.member(key, try entry.info.string(key))
                    }
                }
            }
        }
    }

    /// The store keeps no list of users, so a name stands for itself.
    func user(lookedUpBy info: JSONObject) async throws -> String? {
        if let name = try info.string("userRecordName") { return name }
        guard let address = try info.string("emailAddress") ?? info.string("phoneNumber") else {
            throw info.error(at: "userRecordName", "is missing, and so are emailAddress and phoneNumber.")
        }
        return try await handler.options.findUser(address)
    }
}
