import Foundation
import ZoneLog

extension Command {
    private static let runOption: Option = Option(
        "--run", "COMMAND", help: "A shell command that succeeds while all is well")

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
        let found: Commit?
        if let script = arguments[runOption] {
            found = try await zone.bisect(since: start, until: end) { snapshot in
                let fails = try await fails(script, at: snapshot, arguments)
                Console.note("After event \(snapshot.sequence.grouped) the command \(fails ? "fails" : "succeeds").")
                return fails
            }
        } else {
            found = try await zone.firstCommit(
                matching: Query(arguments.operands[2], where: arguments.filter()), since: start, until: end)
        }
        guard let commit = found else {
            throw ZoneLogError(
                .unknownItem,
                "\(arguments.has(runOption) ? "The command succeeds at the end" : "No record ever matches"), so there is no commit to find."
            )
        }
        // Nothing matched before this commit, so whatever matches after it is its doing.
        let matches = try arguments.operand(2).map {
            try zone.snapshot(at: .token(commit.token)).records(
                matching: Query($0, where: arguments.filter()), limit: 10
            ).records
        }
        guard arguments.has(.json) else {
            let (first, last) = (commit.token.head - commit.events.count + 1, commit.token.head)
            try output.line(
                "It first \(matches == nil ? "fails" : "matches") after the commit of events \(first) to \(last):\n")
            let isShown = { (event: Event) in
                matches?.contains { $0.id == event.change.id }
                    ?? (commit.events.count <= 20 || event.change.record == nil)
            }
            try CommitPrinter(zone: zone, keys: nil, asJSON: false, output: output).print(
                commit, showing: commit.events.lazy.filter(isShown).prefix(20))
            return try output.line("To see all of it, run log with --since \(first - 1) --until \(last).")
        }
        try output.jsonLine { json in
            if let matches {
                json.key("records")
                json.array(matches) { $0.record($1) }
            }
            json.member("sequence", commit.token.head)
            json.member("time", commit.stamp.time.wireMilliseconds)
            json.member("user", commit.stamp.user)
            json.member("device", commit.stamp.device)
            json.member("syncToken", commit.token.description)
        }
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
                "/bin/sh", ["-c", script], variables: variables, output: .standardError), status < 126
        else {
            throw ZoneLogError(
                .invalidArguments,
                "The command could not be run, or was killed, at event \(snapshot.sequence). Check it by itself.")
        }
        return status != 0
    }
}
