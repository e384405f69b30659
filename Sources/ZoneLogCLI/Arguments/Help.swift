enum Help {
    static let pointHelp: String = """
        A POINT is a token, a sequence number (0 is the start), now, or an ISO 8601 date or time, in UTC unless it
        says otherwise. It means the last commit that ended at or before it, so the number of an event inside a
        commit means the commit before.
        """

    static func overview(of commands: [Command]) -> String {
        """
        ZoneLog keeps CloudKit's zones and records on an append-only log.

        Usage: zonelog COMMAND [ARGUMENTS]

        \(columns(commands.map { ($0.name, $0.summary) }))

        Start with "zonelog demo". Each command has --help, and "zonelog --version" prints the version.

        """
    }

    static func page(of command: Command) -> String {
        let options = rows(of: command.options)
        let paragraphs = [
            "Usage: zonelog \(command.name) \(command.operands.joined(separator: " ")) [OPTIONS]",
            command.summary + ".",
            command.details,
            (command.operands + options.map(\.0)).joined().contains("POINT") ? pointHelp : "",
            options.isEmpty ? "" : "Options:\n" + columns(options),
            "In a cluster, as options or as \(Option.cluster.map(\.variable).joined(separator: ", ")):\n"
                + columns(rows(of: Option.cluster)),
            "Example\(command.examples.count == 1 ? "" : "s"):\n"
                + command.examples.map { "  " + $0 }.joined(separator: "\n"),
        ]
        return paragraphs.filter { !$0.isEmpty }.joined(separator: "\n\n") + "\n"
    }

    private static func rows(of options: [Option]) -> [(String, String)] {
        options.map { ([$0.name, $0.value].compactMap(\.self).joined(separator: " "), $0.help) }
    }

    private static func columns(_ rows: [(String, String)]) -> String {
        let width = rows.map(\.0.count).max() ?? 0
        return rows.map { "  \($0.0.padded(to: width))  \($0.1)" }.joined(separator: "\n")
    }
}
