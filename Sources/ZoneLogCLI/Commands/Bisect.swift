import Foundation
import ZoneLog

extension Command {
    private static let runOption: Option = Option(
        "--run", "COMMAND", help: "A shell command that succeeds while all is well")
    private static let maximumMatches: Int = 10
    private static let maximumEvents: Int = 20

    static let bisect: Command = Command(
        name: "bisect", operands: ["STORE", "ZONE", "[TYPE]", "[PREDICATE]"],
        summary: "Find the first commit after which a record matches, or a command fails",
        details: """
            Give a TYPE and a PREDICATE, as for query, or --run.
            The command must succeed at the start and fail at the end. It runs once for each halving of the history, with
            ZONELOG_STORE, ZONELOG_ZONE, ZONELOG_USER, ZONELOG_DATABASE, ZONELOG_POINT (a token) and ZONELOG_SEQUENCE
            set, and its output goes to standard error. If it cannot be run, or is killed, the search stops.
            """,
        options: [runOption, .argument, .sincePoint, .until] + Option.common,
        examples: [
            #"zonelog bisect ./store Chats Message "reactions > 10""#,
            """
            zonelog bisect ./store Chats --since 2023-06-01 \\
                --run 'zonelog fetch "$ZONELOG_STORE" Chats offsite-address --at "$ZONELOG_POINT" >/dev/null 2>&1'
            """,
        ]
    ) { arguments, output in
        guard arguments.has(runOption) != (arguments.operand(2) != nil) else {
            throw arguments.error("bisect needs either a TYPE and a PREDICATE, or --run COMMAND.")
        }
        let (start, end) = (try arguments.point(.sincePoint), try arguments.point(.until))
        let zone = try arguments.openZone()
        RoundingNote.print(for: start, as: Option.sincePoint.name, in: zone)
        RoundingNote.print(for: end, as: Option.until.name, in: zone)
        if let script = arguments[runOption] {
            let found = try await zone.bisect(since: start, until: end) { snapshot in
                let fails = try await fails(script, at: snapshot, arguments)
                StandardError.note(
                    "After event \(snapshot.sequence.grouped) the command \(fails ? "fails" : "succeeds").")
                return fails
            }
            guard let found else { throw noCommit(because: "The command succeeds at the end") }
            return try printCulprit(found, of: zone, matches: nil, arguments, output)
        }
        let query = Query(arguments.operands[2], where: try arguments.filter())
        SpellingNote.print(for: query, in: try arguments.openStore().declaredSchema())
        guard let found = try await zone.firstCommit(matching: query, since: start, until: end) else {
            throw noCommit(because: "No record ever matches")
        }
        // Nothing matched before this commit, so whatever matches after it is its doing.
        let matches = try zone.snapshot(at: .token(found.token)).records(matching: query, limit: maximumMatches).records
        try printCulprit(found, of: zone, matches: matches, arguments, output)
    }

    private static func noCommit(because reason: String) -> ZoneLogError {
        ZoneLogError(.unknownItem, "\(reason), so there is no commit to find.")
    }

    /// - Parameter matches: Nil if the search was for a command's failure.
    private static func printCulprit(
        _ commit: Commit, of zone: Zone, matches: [Record]?, _ arguments: Arguments, _ output: Output
    ) throws {
        guard !output.isJSON else {
            return try output.jsonLine { json in
                if let matches { json.array("records", matches) { $0.record($1) } }
                json.member("sequence", commit.token.head)
                json.members(of: commit.stamp)
                json.member("syncToken", commit.token.description)
            }
        }
        let (first, last) = (commit.token.head - commit.events.count + 1, commit.token.head)
        try output.line(
            "It first \(matches == nil ? "fails" : "matches") after the commit of events \(first) to \(last):\n")
        let (shown, choice) = eventsToShow(of: commit, matches: matches, script: arguments[runOption] ?? "")
        try CommitPrinter(zone: zone, keys: nil, output: output).print(commit, showing: shown)
        if shown.count < commit.events.count {
            try output.line("Showing \(shown.count) of \(commit.events.count.counting("event")): \(choice)")
        }
        try output.line("To see all of it, run log with --since \(first - 1) --until \(last).")
    }

    /// - Returns: With the events, how they were chosen.
    private static func eventsToShow(of commit: Commit, matches: [Record]?, script: String) -> ([Event], String) {
        if let matches {
            let ids = Set(matches.map(\.id))
            let choice = matches.count < maximumMatches ? "the matches." : "the first matches."
            return (commit.events.filter { ids.contains($0.change.id) }, choice)
        }
        guard commit.events.count > maximumEvents else { return (Array(commit.events), "") }
        let sample = EventSample(of: commit.events, limit: maximumEvents, command: script)
        let lead = sample.named.isEmpty ? "" : "first the \(sample.named.count) that the command names, then "
        return (sample.named + sample.others, "\(lead)some of each kind.\nThe commit has \(sample.tally).")
    }

    private static func fails(_ script: String, at snapshot: Snapshot, _ arguments: Arguments) async throws -> Bool {
        let variables = [
            "ZONELOG_STORE": URL(fileURLWithPath: arguments.operands[0]).path, "ZONELOG_ZONE": arguments.operands[1],
            "ZONELOG_USER": arguments.userName, "ZONELOG_DATABASE": arguments[.database] ?? "private",
            "ZONELOG_POINT": snapshot.token.description, "ZONELOG_SEQUENCE": String(snapshot.sequence),
        ]
        // A shell exits with 126 or more where it could not run the command, or a signal ended it.
        guard
            case .exited(let status) = try await Child.run(
                "/bin/sh", ["-c", script], variables: variables, output: STDERR_FILENO), status < 126
        else {
            throw ZoneLogError(
                .invalidArguments,
                "The command could not be run, or was killed, at event \(snapshot.sequence). Check it by itself.")
        }
        return status != 0
    }
}
