import Foundation
import ZoneLog

extension Command {
    static let backup: Command = Command(
        name: "backup", operands: ["STORE", "DESTINATION"],
        summary: "Copy a live store to a new directory, and verify the copy",
        details:
            "The copy is a store like any other, without free pages. To restore, stop the server and open it instead.",
        options: [.json, .maximumSize],
        examples: ["zonelog backup ./store ./backups/monday"]
    ) { arguments, output in
        guard !arguments.operands[1].isEmpty else { throw arguments.error("DESTINATION is empty. Name a directory.") }
        try await Child.takeOver(reading: arguments.operands[0])
        let store = try arguments.openStore()
        let copy = try Progress.whileVerifying {
            try store.backUp(to: URL(fileURLWithPath: arguments.operands[1]), progress: $0)
        }
        try output.report(
            "Backed up and verified \(copy.summary) in \(Names.escaped(arguments.operands[1])).",
            Fact("commits", copy.commitCount), Fact("events", copy.eventCount))
    }
}
