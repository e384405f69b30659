import Foundation
import ZoneLog

/// The commands' help, in roff.
enum ManualPage {
    static func text(of commands: [Command]) -> String {
        let lines =
            [
                #".TH ZONELOG 1 "" "ZoneLog \#(ZoneLogBuild.version)""#, ".SH NAME",
                #"zonelog \- CloudKit's zones and records on an append-only log"#, ".SH SYNOPSIS", ".B zonelog",
                "COMMAND [ARGUMENTS]", ".SH DESCRIPTION", escaped(Help.pointHelp), ".SH COMMANDS",
            ] + commands.flatMap(section) + [
                #".SH "IN A CLUSTER""#,
                escaped(
                    "Each command also takes these, as options or as \(Option.cluster.map(\.variable).joined(separator: ", "))."
                ),
            ] + Option.cluster.flatMap(entry) + [
                #".SH "EXIT STATUS""#, "0 on success, 1 on failure and 2 on wrong usage.",
            ]
        return lines.filter { !$0.isEmpty }.joined(separator: "\n") + "\n"
    }

    private static func section(for command: Command) -> [String] {
        let usage = (["zonelog", command.name] + command.operands).joined(separator: " ")
        return [".SS", escaped(usage), escaped(command.summary + "."), escaped(command.details)]
            + command.options.flatMap(entry)
            + [".PP", ".RS", ".nf"] + command.examples.map(escaped) + [".fi", ".RE"]
    }

    private static func entry(for option: Option) -> [String] {
        [
            ".TP", ".B " + escaped([option.name, option.value].compactMap(\.self).joined(separator: " ")),
            escaped(option.help),
        ]
    }

    /// So that a command that is copied from the page has the characters that the shell needs.
    private static func escaped(_ text: String) -> String {
        let plain = text.unicodeScalars.map { scalar in
            [#"\"#: #"\e"#, "-": #"\-"#, "'": #"\(aq"#, "`": #"\(ga"#, "\"": #"\(dq"#][scalar]
                ?? (scalar.isASCII ? String(scalar) : String(format: #"\[u%04X]"#, scalar.value))
        }
        return plain.joined().split(separator: "\n").map { ($0.hasPrefix(".") ? #"\&"# : "") + $0 }.joined(
            separator: "\n")
    }
}
