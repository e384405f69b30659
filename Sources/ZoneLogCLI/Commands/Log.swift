import ZoneLog
import ZoneLogWire

extension Command {
    private static let logSince: Option = Option("--since", "POINT", help: "Start after this point")
    private static let until: Option = Option("--until", "POINT", help: "Stop at this point")

    static let log: Command = Command(
        name: "log", operands: ["STORE", "ZONE"],
        summary: "List a zone's commits, with each field's old and new value",
        details: """
            A POINT is a token, a sequence number (0 is the start), or an ISO 8601 date or time, in UTC unless it
            says otherwise. --page-size counts events, and --limit counts commits.
            """,
        options: [logSince, until, .keys, .types] + Option.paging + Option.common,
        examples: ["zonelog log ./store Chats --since 2024-03-01 --until 2024-03-02"]
    ) { arguments, output in
        let (start, end) = (try arguments.point(logSince), try arguments.point(until))
        let pageSize = try arguments.count(.pageSize)
        var remaining = try arguments.count(.limit) ?? .max
        let zone = try arguments.openZone()
        let printer = CommitPrinter(
            zone: zone, keys: arguments.list(.keys), asJSON: arguments.has(.json), output: output)
        let pages = zone.historyPages(
            since: try start.map(zone.token(at:)), until: try end.map(zone.token(at:)),
            desiredKeys: arguments.list(.keys),
            recordTypes: arguments.list(.types), limit: pageSize)
        for try await page in pages {
            for commit in page.commits.prefix(remaining) { try printer.print(commit) }
            remaining -= page.commits.count
            if remaining <= 0 { return }
        }
    }
}
