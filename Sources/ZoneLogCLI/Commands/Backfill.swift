import ZoneLog

extension Command {
    private static let before: Option = Option(
        "--before", "TOKEN", help: "Start at this token, or resume a backfill (default: now)")

    static let backfill: Command = Command(
        name: "backfill", operands: ["STORE", "ZONE"],
        summary: "List a zone's records, newest first",
        details: """
            Lists the records that nothing has touched since the token. Each page brings its records' ancestors.
            Take a token first, backfill before it and follow the changes since it, and you miss nothing.
            """,
        options: [before, .keys, .types] + Option.paging + Option.common,
        examples: ["zonelog backfill ./store Chats --before \"$(zonelog token ./store Chats)\" --limit 20"]
    ) { arguments, output in
        let zone = try arguments.openZone()
        let start = try arguments.token(before) ?? zone.currentToken()
        try Listing.records(called: "record").print(from: start, resumeWith: before, arguments: arguments, to: output) {
            token, limit in
            let page = try zone.backfill(
                before: token ?? start, desiredKeys: arguments.list(.keys), recordTypes: arguments.list(.types),
                limit: limit)
            return Listing.Page(
                items: page.records.map(RecordChange.saved), token: page.token, moreComing: page.moreComing)
        }
    }
}
