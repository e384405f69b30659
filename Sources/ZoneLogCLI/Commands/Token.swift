import ZoneLog

extension Command {
    private static let explain: Option = Option(
        "--explain", "TOKEN", help: "Decode a token. With STORE and ZONE, also say how it stands there.")

    static let token: Command = Command(
        name: "token", operands: ["[STORE]", "[ZONE]"],
        summary: "Print the token of a zone or the database, or explain one",
        details: "The token at now reads no history, so it takes the same time however long the log is.",
        options: [.at, explain] + Option.common,
        examples: [
            "TOKEN=$(zonelog token ./store Chats)", "zonelog token ./store Chats --at 2024-03-01",
            "zonelog token --explain \"$TOKEN\"",
        ]
    ) { arguments, output in
        if let token = try arguments.token(explain) { return try printExplanation(of: token, arguments, output) }
        guard arguments.operand(0) != nil else { throw arguments.error("token needs STORE, or --explain.") }
        guard arguments.operand(1) != nil || !arguments.has(.at) else { throw arguments.error("--at needs a ZONE.") }
        let token =
            try arguments.operand(1) == nil
            ? arguments.openDatabase().currentToken()
            : (arguments.has(.at) ? arguments.openSnapshot().token : arguments.openZone().currentToken())
        guard output.isJSON else { return try output.line(token.description) }
        try output.jsonLine { $0.member("syncToken", token.description) }
    }

    private static func printExplanation(of token: ChangeToken, _ arguments: Arguments, _ output: Output) throws {
        try arguments.requireAtMostOne(of: [.at, explain])
        let unit = token.kind == .database ? "commit" : "event"
        let facts: [Fact] = [
            Fact("kind", "\(token.kind)"),
            Fact(
                "position", token.position,
                note: token.kind == .backfill ? "the backfill goes on from this event" : "delivered up to this \(unit)"),
            Fact(
                "head", token.head,
                note: token.head == token.position
                    ? "its holder was up to date" : "the last \(unit) when it was issued, partway through a fetch"),
            Fact("floor", token.floor, note: "deletions up to here are skipped"),
            Fact("commitID", token.commitID.hexadecimal, note: "the commit that ended at head"),
            Fact(
                "scope", token.scope.hexadecimal,
                note: "a hash of the owner\(token.kind == .database ? "" : " and the zone's name")"),
            Fact("incarnation", token.incarnation.hexadecimal, note: "changes if the zone is created again"),
        ]
        try output.print(facts + (arguments.operand(0) == nil ? [] : standing(of: token, arguments)))
    }

    private static func standing(of token: ChangeToken, _ arguments: Arguments) throws -> [Fact] {
        let database = try arguments.openDatabase()
        do {
            guard let zone = try arguments.operand(1).map({ _ in database.zone(try arguments.zoneID()) }) else {
                _ = try database.changes(since: token, limit: 1)
                return [Fact("status", "valid")]
            }
            _ =
                try token.kind == .backfill
                ? zone.backfill(before: token, limit: 1).token : zone.changes(since: token, limit: 1).token
            return [
                Fact("status", "valid"),
                Fact("behind", try zone.currentToken().head - token.head, note: "events since it was issued"),
            ]
        } catch let error as ZoneLogError where [.changeTokenExpired, .invalidArguments].contains(error.code) {
            return [Fact("status", "\(error.code)"), Fact("reason", error.message)]
        }
    }
}
