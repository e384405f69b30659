import Foundation
import ZoneLogReplica

extension Command {
    private static let redact: Option = Option(
        "--redact", help: "Replace names, text, bytes and places with noise of the same size")

    private static let sqlite: Option = Option(
        "--sqlite", "FILE", help: "Write the records and events to a new SQLite file instead")

    static let export: Command = Command(
        name: "export", operands: ["STORE", "[ZONE]"],
        summary: "Write the log as JSON Lines for replay, or as SQLite for questions",
        details: """
            Without ZONE it has every user's zones. JSON Lines include a deleted zone for as long as its log is kept.
            --sqlite has a table for each record type, as of --at, and one of the events up to then.
            """,
        options: [.until, redact, sqlite, .at, .user, .database, .maximumSize],
        examples: [
            "zonelog export ./store > store.jsonl", "zonelog export ./store Chats --redact > bug-report.jsonl",
            "zonelog export ./store Chats --sqlite chats.db",
        ]
    ) { arguments, output in
        let zoneID = try arguments.optionalZoneID(orStoreIs: "exported")
        try arguments.requireAtMostOne(of: [.until, .at])
        try arguments.requireAtMostOne(of: [redact, sqlite])
        let endOption: Option = arguments.has(.at) ? .at : .until
        let end = try arguments.point(endOption)
        if let file = arguments[sqlite] {
            guard !file.isEmpty, file != "-" else { throw arguments.error("--sqlite needs a file's name.") }
            let store = try arguments.openStore()
            if let zoneID { RoundingNote.print(for: end, as: endOption.name, in: store.ownersZone(zoneID)) }
            try await store.exportToSQLite(URL(fileURLWithPath: file), zoneID: zoneID, at: end)
            return StandardError.note("Wrote \(file)")
        }
        let options = ExportOptions(zoneID: zoneID, until: end, redacts: arguments.has(redact))
        var (progress, total) = (Progress(), 0)
        let rounding = try arguments.openStore().exportReportingRounding(options) { bytes in
            try output.write(bytes)
            total += bytes.count
            if !output.isTerminal { progress.show("\(total.readableBytes) written") }
        }
        progress.clear()
        RoundingNote.print(rounding, of: options.until, as: endOption.name)
    }
}
