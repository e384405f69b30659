import ZoneLog

extension Command {
    private static let root: Option = Option(
        "--root", "NAME", help: "The share of this record and all under it, not of the whole zone")
    private static let invite: Option = Option("--invite", "USER", help: "Invite a user, or change their permission")
    private static let open: Option = Option("--open", help: "Let anyone with the link accept")
    private static let close: Option = Option("--close", help: "Close the link, and remove those who came by it")
    private static let readWrite: Option = Option("--read-write", help: "With --invite or --open, let them write too")
    private static let remove: Option = Option("--remove", "USER", help: "Remove a participant")
    private static let stop: Option = Option("--stop", help: "Stop sharing")

    static let share: Command = Command(
        name: "share", operands: ["STORE", "ZONE"],
        summary: "List a zone's shares, or make or change one",
        details: "--invite and --open make the share if need be. The other user then runs accept with its link.",
        options: [root, invite, open, readWrite, close, remove, stop, .device] + Option.common,
        examples: ["zonelog share ./store Chats --root general --invite bo --read-write"]
    ) { arguments, output in
        let actions = [invite, open, close, remove, stop]
        let grants = arguments.has(invite) || arguments.has(open)
        try arguments.requireAtMostOne(of: actions)
        guard grants || !arguments.has(readWrite) else {
            throw arguments.error("--read-write goes with --invite or --open.")
        }
        let (zone, id) = (try arguments.openZone(), arguments[root].map { Record.ID($0) })
        guard actions.contains(where: arguments.has) else {
            return try output.print(zone.shares().filter { id == nil || $0.root == id })
        }
        guard arguments[invite] != arguments.userName else {
            throw arguments.error("The owner needs no invitation. Invite another user.")
        }
        try arguments[invite].map { try Names.validate($0, as: "user name") }
        guard let share = try await grants ? zone.share(ofRoot: id) : zone.shares().first(where: { $0.root == id })
        else {
            throw ZoneLogError(
                .unknownItem,
                "\(id.map { "The record \($0) is not a share's root" } ?? "The whole zone is not shared"). Run share without options to list them."
            )
        }
        let permission: Share.Permission = arguments.has(readWrite) ? .readWrite : .readOnly
        if let user = arguments[invite] {
            try await output.print([zone.invite(user, to: share, permission: permission)])
        } else if let user = arguments[remove] {
            try await output.print([zone.remove(user, from: share)])
        } else if arguments.has(stop) {
            try await zone.stopSharing(share)
            try output.report("It is no longer shared.", Fact("link", share.link))
        } else {
            try await output.print([zone.setLinkPermission(grants ? permission : nil, of: share)])
        }
    }
}
