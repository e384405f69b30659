import ZoneLog

extension Command {
    private static let leave: Option = Option("--leave", help: "Leave the share instead")

    static let accept: Command = Command(
        name: "accept", operands: ["STORE", "LINK"],
        summary: "Join a share, or leave one",
        details: "Its zone is then in the user's shared database.",
        options: [leave, .user, .device, .json, .maximumSize],
        examples: ["zonelog accept ./store \"$LINK\" --user bo"]
    ) { arguments, output in
        let (database, link) = (try arguments.openDatabase(), arguments.operands[1])
        guard arguments.has(leave) else {
            return try await output.print([database.acceptShare(link: link)])
        }
        try await database.leaveShare(link: link)
        try output.report("You have left the share.", Fact("link", link))
    }
}
