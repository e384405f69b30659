import ZoneLog

extension Command {
    private static let exportUser: Option = Option(
        "--export", "NAME", help: "Write all that is kept of a user, as JSON Lines")
    private static let eraseUser: Option = Option(
        "--erase", "NAME", help: "Remove a user, with their name and history, for good")
    private static let keep: Option = Option(
        "--keep-contributions", help: "Leave the records that they created outside their own zones")

    static let users: Command = Command(
        name: "users", operands: ["STORE"],
        summary: "List the users with their storage, or export or erase one",
        details: """
            An erasure takes their zones, shares, subscriptions, credentials and name, and the records that they created elsewhere.
            It is safe to stop and run again. Freed pages keep the old bytes until they are reused. A backup made afterwards has none.
            """,
        options: [exportUser, eraseUser, keep, .json, .maximumSize],
        examples: [
            "zonelog users ./store", "zonelog users ./store --export ann > ann.jsonl",
            "zonelog users ./store --erase ann",
        ]
    ) { arguments, output in
        try arguments.requireAtMostOne(of: [exportUser, eraseUser])
        guard arguments.has(eraseUser) || !arguments.has(keep) else {
            throw arguments.error("\(keep.name) goes with \(eraseUser.name).")
        }
        let store = try arguments.openStore()
        do {
            if let name = arguments[exportUser] {
                try store.exportUser(name, to: output.write)
            } else if let name = arguments[eraseUser] {
                try report(await store.eraseUser(name, keepingContributions: arguments.has(keep)), of: name, to: output)
            } else {
                try list(store.users(), to: output)
            }
        } catch var error as ZoneLogError where error.code == .unknownItem {
            error.message += Spelling.suggestion(
                for: arguments[exportUser] ?? arguments[eraseUser] ?? "", among: try store.users().map(\.name))
            throw error
        }
    }

    private static func report(_ result: UserErasureResult, of name: String, to output: Output) throws {
        let emptied =
            result.emptiedCount > 0
            ? " Emptied \(result.emptiedCount.counting("record")) that others' records need." : ""
        try output.report(
            "Erased \(Names.quoted(name)), with \(result.zoneCount.counting("zone")) and \(result.deletedCount.counting("record")) elsewhere.\(emptied)",
            Fact("alias", result.alias), Fact("zones", result.zoneCount), Fact("deleted", result.deletedCount),
            Fact("emptied", result.emptiedCount))
    }

    private static func list(_ users: [UserAccount], to output: Output) throws {
        guard output.isJSON else {
            guard !users.isEmpty else { return try output.line("The store has no users.") }
            return try output.table(
                users.map { user in
                    [
                        .init(Names.escaped(user.name), .bold), .init("\(user.bytesHeld.readableBytes) held"),
                        .init("\(user.bytesOfHistory.readableBytes) of history"),
                        .init(user.isBeingErased ? "being erased" : "", .dim),
                    ]
                })
        }
        for user in users {
            try output.jsonLine { json in
                json.member("user", user.name)
                json.member("bytesHeld", user.bytesHeld)
                json.member("bytesOfHistory", user.bytesOfHistory)
                json.member("isBeingErased", user.isBeingErased)
            }
        }
    }
}
