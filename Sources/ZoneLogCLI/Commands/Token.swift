import ZoneLog

extension Command {
    static let token: Command = Command(
        name: "token", operands: ["STORE", "[ZONE]"],
        summary: "Print the token at now, of a zone or the database",
        details: "It reads no history, so it takes the same time however long the log is.",
        options: Option.common,
        examples: ["TOKEN=$(zonelog token ./store Chats)"]
    ) { arguments, output in
        let token =
            try arguments.operand(1) == nil
            ? arguments.openDatabase().currentToken() : arguments.openZone().currentToken()
        guard arguments.has(.json) else { return try output.line(token.description) }
        try output.jsonLine { $0.member("syncToken", token.description) }
    }
}
