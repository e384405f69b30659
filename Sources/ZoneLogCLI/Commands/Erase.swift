import ZoneLog

extension Command {
    static let erase: Command = Command(
        name: "erase", operands: ["STORE", "ZONE", "NAME"],
        summary: "Delete a record and remove its past contents, for good",
        details: """
            Its name, type, parent and authors stay in the log. Records that it owns are deleted, but not erased.
            Freed pages keep the old bytes until they are reused. A backup made afterwards has none.
            """,
        options: [.device] + Option.common,
        examples: ["zonelog erase ./store Chats message-7"]
    ) { arguments, output in
        let id = Record.ID(arguments.operands[2])
        let result = try await arguments.openZone().erase(id)
        let owned =
            result.deletionCount > 1
            ? " It owned \((result.deletionCount - 1).counting("record")), now deleted but not erased." : ""
        try output.report(
            "Erased \(result.versionCount.counting("version")) of \(id).\(owned)",
            Fact("versions", result.versionCount), Fact("deletions", result.deletionCount))
    }
}
