import ZoneLog

extension Command {
    private static let redact: Option = Option(
        "--redact", help: "Replace names, text, bytes and places with noise of the same size")

    static let export: Command = Command(
        name: "export", operands: ["STORE", "[ZONE]"],
        summary: "Write the log as JSON Lines, for replay",
        details: "Without ZONE it has every user's zones. A deleted zone is included for as long as its log is kept.",
        options: [.until, redact, .user, .database, .maximumSize],
        examples: ["zonelog export ./store > store.jsonl", "zonelog export ./store Chats --redact > bug-report.jsonl"]
    ) { arguments, output in
        try arguments.requireZoneIfUserIsGiven(orStoreIs: "exported")
        let options = ExportOptions(
            zoneID: try arguments.operand(1).map { _ in try arguments.zoneID() }, until: try arguments.point(.until),
            redacts: arguments.has(redact))
        var (progress, total) = (Progress(), 0)
        let rounding = try arguments.openStore().exportReportingRounding(options) { bytes in
            try output.write(bytes)
            total += bytes.count
            if !output.isTerminal { progress.show("\(total.readableBytes) written") }
        }
        progress.clear()
        RoundingNote.print(rounding, of: options.until, as: Option.until.name)
    }
}
