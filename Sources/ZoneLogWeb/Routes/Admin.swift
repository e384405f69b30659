import ZoneLog
import ZoneLogWire

/// The step after `/admin/`.
package enum AdminRoute: String, CaseIterable {
    case users, schema
}

extension WebHandler {
    /// What the console needs beyond any one database.
    func admin(_ name: String, _ request: WebRequest, from caller: Caller) throws -> Endpoint? {
        try caller.requireAdmin()
        switch AdminRoute(rawValue: name) {
        case .users:
            return Endpoint("admin/users") { [self] _ in
                try await requireSession(of: caller)
                return try users(startingWith: request.query("prefix") ?? "")
            }
        case .schema:
            return Endpoint("admin/schema") { [self] _ in
                try await requireSession(of: caller)
                return try schema()
            }
        case nil: return nil
        }
    }

    private func users(startingWith prefix: String) throws -> WebResponse {
        let names = try store.userNames(startingWith: prefix)
        return WebResponse.json { json in
            json.array("users", names.prefix(Call.maximumItems)) { $0.string($1) }
            json.member("moreComing", names.count > Call.maximumItems)
        }
    }

    private func schema() throws -> WebResponse {
        try WebResponse.json { json in
            json.member("environment", try store.schemaEnvironment().description)
            json.objects("recordTypes", try store.declaredSchema().types.sorted { $0.key < $1.key }) { json, type in
                json.member("name", type.key)
                let fields = type.value.fields.filter { Schema.systemFields[$0.key] == nil }
                json.objects("fields", fields.sorted { $0.key < $1.key }) { json, field in
                    json.member("name", field.key)
                    json.member("type", field.value.type.description)
                }
            }
        }
    }
}
