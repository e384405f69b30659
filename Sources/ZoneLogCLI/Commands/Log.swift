import ZoneLog

extension Command {
    private static let record: Option = Option("--record", "NAME", help: "Show only this record's events")
    private static let follow: Option = Option("--follow", help: "Wait for more commits, until interrupted")
    private static let shares: Option = Option("--shares", help: "Also show who was invited to shares, joined and left")
    private static let changedKeys: Option = Option("--keys", "a,b", help: "Show only changes to these fields")

    static let log: Command = Command(
        name: "log", operands: ["STORE", "ZONE"],
        summary: "List a zone's commits, with each field's old and new value",
        details: """
            --by-user, --by-device, --types and --keys leave out the events that do not match, and the commits that have none.
            --page-size counts events, and --limit counts commits.
            """,
        options: [.sincePoint, .until, record, follow, shares, .byUser, .byDevice, changedKeys, .types] + Option.paging
            + Option.common,
        examples: [
            "zonelog log ./store Chats --since 2024-03-01 --until 2024-03-02",
            "zonelog log ./store Chats --record general",
            "zonelog log ./store Chats --by-device beta --types Chat --keys title",
            "zonelog log ./store Chats --follow --since \"$(zonelog token ./store Chats)\"",
        ]
    ) { arguments, output in
        guard !arguments.has(follow) || !arguments.has(.until) else {
            throw arguments.error("--follow has no end, so it takes no --until.")
        }
        try arguments.requireAtMostOne(of: [follow, shares])
        try arguments.requireAtMostOne(of: [record, .types])
        var remaining = try arguments.count(.limit) ?? .max
        let zone = try arguments.openZone()
        let printer = CommitPrinter(zone: zone, keys: arguments.list(.keys), output: output)
        var sharing =
            try arguments.has(shares)
            ? SharePrinter(
                zone: zone, root: arguments[record], since: arguments.point(.sincePoint),
                until: arguments.point(.until), output: output) : nil
        sharing?.author = (arguments[.byUser], arguments[.byDevice])
        var isEmpty = true
        for try await page in try history(of: zone, arguments) {
            for commit in page.commits.prefix(remaining) {
                try sharing?.print(notAfter: Instant(microseconds: commit.stamp.instant.microseconds - 1))
                try printer.print(commit)
            }
            (remaining, isEmpty) = (remaining - page.commits.count, isEmpty && page.commits.isEmpty)
            if remaining <= 0 { return }
            try output.flush()
        }
        try sharing?.print(notAfter: nil)
        let horizon = try zone.earliestToken().head
        if horizon > 0 && !arguments.has(.sincePoint) {
            StandardError.note("The history up to event \(horizon) has been compacted.")
        }
        if isEmpty && !output.isJSON { StandardError.note("No commits.") }
    }

    private static func history(of zone: Zone, _ arguments: Arguments) throws -> Pages<HistoryPage> {
        let (start, end) = (
            try arguments.point(.sincePoint, in: zone).map(zone.token(at:)),
            try arguments.point(.until, in: zone).map(zone.token(at:))
        )
        let (keys, size) = (arguments.list(.keys), try arguments.count(.pageSize))
        // No keys at all asks for the events without their fields.
        let filter = HistoryFilter(
            user: arguments[.byUser], device: arguments[.byDevice], recordTypes: arguments.list(.types),
            changedKeys: keys?.isEmpty == true ? nil : keys, recordID: arguments[record].map { Record.ID($0) })
        return arguments.has(follow)
            ? zone.watchHistory(matching: filter, since: start, desiredKeys: keys, limit: size)
            : zone.historyPages(matching: filter, since: start, until: end, desiredKeys: keys, limit: size)
    }
}
