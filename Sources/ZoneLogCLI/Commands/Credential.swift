import Foundation
import ZoneLog
import ZoneLogHTTP

extension Command {
    private static let revoke: Option = Option("--revoke", help: "Revoke all of that kind, that user's, or that key")
    private static let only: Option = Option(
        "--only", "TOKEN", help: "With --revoke, only this token, or the one with this listed ID")
    private static let role: Option = Option(
        "--role", "NAME", help: "Give a user or key this role of the schema", repeats: true)
    private static let keyUser: Option = Option("--user", "NAME", help: "Who a key acts as (default: local)")

    static let credential: Command = Command(
        name: "credential", operands: ["STORE", "KIND", "[NAME|PEM]"],
        summary: "Make, list or revoke the credentials that serve takes",
        details: """
            KIND is one of:
              api        An app's token, which alone reads only the public database
              user NAME  A user's token
              admin      A token for the console, which can act as any user
              key PEM    Another server's ECDSA P-256 public key, for the public database
              list       Lists them
            A token is printed once, and only its hash is stored. A running server sees each change at once.
            """,
        options: [revoke, only, role, keyUser, .json, .maximumSize],
        examples: ["zonelog credential ./store user ann", "zonelog credential ./store user ann --revoke"]
    ) { arguments, output in
        let (kind, subject) = (try credentialKind(arguments), arguments.operand(2))
        let pem = try subject.flatMap {
            kind == .key ? Data(try Descriptor.reading($0).text(maximumBytes: 1 << 20).utf8) : nil
        }
        let keyID = try pem.map { try Credentials.key(fromPEM: $0).id }
        let credentials = Credentials(
            of: try arguments.openStore(at: arguments.operands[0], creating: kind != nil && !arguments.has(revoke)))
        guard let kind else { return try list(credentials.all(), to: output) }

        if arguments.has(revoke) {
            var found = try credentials.all().filter { $0.kind == kind }
            if kind == .user, let subject { found.removeAll { $0.user?.hasSameBytes(as: subject) != true } }
            if let chosen = keyID ?? arguments[only] {
                let id = try Credentials.id(of: chosen)
                found.removeAll { $0.listedID != chosen && $0.id != id }
            }
            guard !found.isEmpty else {
                throw ZoneLogError(.unknownItem, "There is no such credential. List them to see.")
            }
            try await credentials.revoke(found)
            return try output.report(
                "Revoked \(found.count.counting("credential")).", Fact("revoked", found.count))
        }
        let roles = Set(arguments.all(role))
        let secret =
            if let pem { try await credentials.addKey(pem: pem, for: arguments.userName, roles: roles) } else {
                try await credentials.makeToken(kind, for: subject, roles: roles)
            }
        try output.report(secret, Fact(kind == .key ? "keyID" : "token", secret))
    }

    /// Nil for `list`. It checks that the rest of the command line suits the kind.
    private static func credentialKind(_ arguments: Arguments) throws -> Credential.Kind? {
        let (word, subject) = (arguments.operands[1], arguments.operand(2))
        let kind = Credential.Kind(rawValue: word)
        guard kind != nil || word == "list" else {
            throw arguments.error("KIND is api, user, admin, key or list, not \(Names.quoted(word)).")
        }
        guard (subject != nil) == (kind == .user || kind == .key) else {
            throw arguments.error(
                kind == .user ? "user needs NAME." : kind == .key ? "key needs PEM." : "\(word) takes nothing after it."
            )
        }
        guard arguments.has(revoke) ? kind != nil : !arguments.has(only) else {
            throw arguments.error("--revoke needs a kind of credential, and --only needs --revoke.")
        }
        guard subject != nil || !arguments.has(role), kind == .key || !arguments.has(keyUser) else {
            throw arguments.error("--role is for a user or a key, and --user for a key.")
        }
        if kind == .user { try Names.validate(subject ?? "", as: "user name") }
        return kind
    }

    private static func list(_ credentials: [Credential], to output: Output) throws {
        guard output.isJSON else {
            if credentials.isEmpty { try output.line("No credentials.") }
            return try output.table(
                credentials.map {
                    [
                        .init($0.listedID, .dim), .init($0.kind.rawValue), .init(Names.escaped($0.user ?? "")),
                        .init(Names.escaped($0.roles.sorted().joined(separator: ","))),
                        .init($0.created.description + ($0.expiry.map { " until \($0)" } ?? ""), .dim),
                    ]
                })
        }
        for credential in credentials {
            try output.jsonLine { json in
                json.member("id", credential.listedID)
                json.member("kind", credential.kind.rawValue)
                json.member("user", credential.user)
                json.array("roles", credential.roles.sorted()) { $0.string($1) }
                json.member("time", credential.created.date.wireMilliseconds)
                if let expiry = credential.expiry { json.member("expires", expiry.date.wireMilliseconds) }
            }
        }
    }
}

extension Credential {
    fileprivate var listedID: String { String(id.prefix(16)) }
}
