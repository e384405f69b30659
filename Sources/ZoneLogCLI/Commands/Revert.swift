import ZoneLog
import ZoneLogWire

extension Command {
    private static let commit: Option = Option(
        "--commit", "POINT", help: "Undo one commit, named by its token or the number of any of its events")
    private static let dryRun: Option = Option("--dry-run", help: "Show what would change, and write nothing")

    static let revert: Command = Command(
        name: "revert", operands: ["STORE", "ZONE"],
        summary: "Undo commits with a new one, and keep what others have done since",
        details: """
            Give --commit, or --since and perhaps --until. Deleted records come back, with what their cascade took.
            What has to be left as it is gets listed, and is no failure. Rules do not judge a revert.
            A large one takes several commits. If it is stopped, run it again.
            """,
        options: [commit, .sincePoint, .until, .byUser, .byDevice, dryRun] + Option.common,
        examples: ["zonelog revert ./store Chats --since 2023-06-13 --until 2023-06-14 --by-device beta --dry-run"]
    ) { arguments, output in
        guard arguments.has(commit) || arguments.has(.sincePoint) else {
            throw arguments.error("Say what to undo, with --commit POINT or --since POINT.")
        }
        try arguments.requireAtMostOne(of: [commit, .sincePoint])
        try arguments.requireAtMostOne(of: [commit, .until])
        let (zone, user, device) = (try arguments.openZone(), arguments[.byUser], arguments[.byDevice])
        let revert =
            try arguments.point(commit).map { try zone.planRevert(of: $0, user: user, device: device) }
            ?? zone.planRevert(
                since: arguments.point(.sincePoint, in: zone) ?? .sequence(.max),
                until: arguments.point(.until, in: zone),
                user: user, device: device)
        var printer = RevertPrinter(revert, to: output)
        if arguments.has(dryRun) || revert.recordCount == 0 {
            for try await page in revert.differences { try printer.print(page) }
            return try printer.finish(writtenAt: nil)
        }
        // A closed pipe must not stop it halfway.
        var failure: (any Error)?
        let token = try await revert.apply { result in
            do { if failure == nil { try printer.print(result) } } catch { failure = error }
        }
        if let failure { throw failure }
        try printer.finish(writtenAt: token)
    }
}

/// With `--json`, a line for each commit, of which the last has the conflicts.
private struct RevertPrinter {
    private let revert: Revert
    private let output: Output
    private var recordsLeft: Int
    /// The points around each run of its commits, as others' may come between.
    private var written: [ClosedRange<Int>] = []

    init(_ revert: Revert, to output: Output) {
        (self.revert, self.output, recordsLeft) = (revert, output, revert.recordCount)
    }

    mutating func print(_ differences: [RecordDifference]) throws {
        guard !output.isJSON else { return try printJSON(differences, token: revert.token) { $0.change($1.change) } }
        for difference in differences { try output.print(difference.change, replacing: difference.old, keys: nil) }
    }

    mutating func print(_ result: ModifyResult) throws {
        let start = result.token.head - result.items.count
        written.append(
            (written.last?.upperBound == start ? written.removeLast().lowerBound : start)...result.token.head)
        if output.isJSON { try printJSON(result.items, token: result.token) { $0.item($1) } }
    }

    func finish(writtenAt token: ChangeToken?) throws {
        guard !output.isJSON else { return }
        for leftover in revert.leftovers { try output.line(output.styled("left ", .yellow) + "\(leftover)") }
        let (commits, records) = (revert.commitCount.counting("commit"), revert.recordCount.counting("record"))
        if let token {
            try output.line("Reverted \(commits), which changed \(records). The zone's token is \(token)")
            let ranges = written.reversed().map { "--since \($0.lowerBound) --until \($0.upperBound)" }
            try output.line("To undo this, revert " + ranges.joined(separator: ", and then "))
        } else if revert.recordCount > 0 {
            try output.line("Reverting \(commits) would change \(records). Nothing was written.")
        } else {
            try output.line(
                (revert.commitCount == 0 ? "No commit matches" : "Reverting \(commits) changes no record")
                    + ", so nothing was written.")
        }
    }

    private mutating func printJSON<Item>(_ items: [Item], token: ChangeToken, write: (inout JSONWriter, Item) -> Void)
        throws
    {
        recordsLeft -= items.count
        try output.jsonLine { json in
            json.array("records", items, write)
            json.objects("conflicts", recordsLeft > 0 ? [] : revert.leftovers) { json, leftover in
                json.member("recordName", leftover.recordID.name)
                json.member("field", orNull: leftover.field)
                json.member("reason", leftover.reason.description)
            }
            json.member("syncToken", token.description)
        }
        try output.flush()
    }
}
