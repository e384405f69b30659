import Foundation
import ZoneLog
import ZoneLogBytes
import ZoneLogPostgres

@main
enum ZoneLogCommand {
    static let commands: [Command] = [
        .demo, .modify, .fetch, .changes, .backfill, .token, .zones, .share, .accept, .log, .query, .show, .diff,
        .blame, .bisect, .revert, .rehearse, .refusals, .device, .export, .replay, .bench, .compact, .erase, .users,
        .verify, .backup, .stats, .schema, .rules,
        .credential,
        .serve, completions, manual,
    ]

    private static let completions: Command = Command(
        name: "completions", operands: ["SHELL"],
        summary: "Print a script that completes these commands in bash, zsh or fish",
        options: [], examples: ["zonelog completions bash > zonelog.bash"]
    ) { arguments, output in
        guard let script = Completions.script(for: arguments.operands[0], of: commands) else {
            throw arguments.error("SHELL is bash, zsh or fish, not \(Names.quoted(arguments.operands[0])).")
        }
        try output.write(script.utf8)
    }

    private static let manual: Command = Command(
        name: "manual", operands: [], summary: "Print every command's help as a manual page", options: [],
        examples: ["zonelog manual > zonelog.1"]
    ) { try $1.write(ManualPage.text(of: commands).utf8) }

    static func main() async {
        // Both would kill the process where an error can be reported.
        signal(SIGPIPE, SIG_IGN)
        signal(SIGXFSZ, SIG_IGN)
        let output = Output()
        do {
            try await run(Array(CommandLine.arguments.dropFirst()), output: output)
            try output.flush()
        } catch is ClosedPipe {
            return
        } catch {
            try? output.flush()
            exit(report(error))
        }
    }

    private static func run(_ words: [String], output: Output) async throws {
        guard let name = words.first else {
            StandardError.write(Help.overview(of: commands))
            throw UsageError(message: "Name a command.")
        }
        if ["--help", "-h", "help"].contains(name) {
            let topic = try words.dropFirst().first.map(command(named:))
            return try output.write((topic.map(Help.page(of:)) ?? Help.overview(of: commands)).utf8)
        }
        let command = try command(named: name)
        if words.prefix(while: { $0 != "--" }).contains(where: { $0 == "--help" || $0 == "-h" }) {
            return try output.write(Help.page(of: command).utf8)
        }
        let arguments = try Arguments(parsing: words.dropFirst(), for: command)
        output.isJSON = arguments.has(.json)
        do {
            try await command.run(arguments, output)
            // No other node may be running.
            if command.name != "serve" {
                let erases =
                    command.name == "erase" || words.contains { $0.hasPrefix("--purge") || $0.hasPrefix("--erase") }
                try await arguments.node.withLock { $0 }?.finishErasures(ofOthersToo: erases)
            }
        } catch var error as ZoneLogError where error.code == .zoneNotFound {
            if let advice = try? arguments.otherUsers()?.advice(
                lookingFor: arguments.operand(command.operands.firstIndex { $0.contains("ZONE") } ?? 1))
            {
                error.message += " " + advice
            }
            throw error
        }
    }

    private static func command(named name: String) throws -> Command {
        if let command = (commands + [.version]).first(where: { $0.name == name }) { return command }
        let suggestion = Spelling.suggestion(for: name, among: commands.map(\.name))
        throw UsageError(message: "There is no command \(Names.quoted(name)).\(suggestion)")
    }

    /// - Returns: The exit status.
    private static func report(_ error: any Error) -> Int32 {
        if let usage = error as? UsageError {
            StandardError.note("zonelog: usage: \(usage.message)")
            StandardError.note("See: zonelog \(usage.command.map { $0 + " " } ?? "")--help")
            return 2
        }
        StandardError.note("zonelog: \(error is ZoneLogError ? "" : "internalError: ")\(error)")
        return 1
    }
}
