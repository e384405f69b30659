import ZoneLog
import ZoneLogWire

extension Command {
    private static let since: Option = Option("--since", "TOKEN", help: "List what changed after this token")

    static let changes: Command = Command(
        name: "changes", operands: ["STORE", "[ZONE]"],
        summary: "List what changed in a zone, or which zones changed",
        details: """
            Each record appears in its latest state, after its parent. Without --since, that is every live record.
            The last line has the token to resume from.
            """,
        options: [since, .keys, .types] + Option.paging + Option.common,
        examples: ["zonelog changes ./store Chats --types Chat", "zonelog changes ./store --since \"$TOKEN\" --json"]
    ) { arguments, output in
        try arguments.operand(1) == nil ? listZoneChanges(arguments, output) : listRecordChanges(arguments, output)
    }

    private static func listRecordChanges(_ arguments: Arguments, _ output: Output) throws {
        let zone = try arguments.openZone()
        try Listing.records(called: "change").print(
            from: arguments.token(since), resumeWith: since, arguments: arguments, to: output
        ) { token, limit in
            let page = try zone.changes(
                since: token, desiredKeys: arguments.list(.keys), recordTypes: arguments.list(.types), limit: limit)
            return Listing.Page(
                items: Array(page.changes), token: page.token, moreComing: page.moreComing,
                extras: [("digest", page.digest?.description)])
        }
    }

    private static func listZoneChanges(_ arguments: Arguments, _ output: Output) throws {
        guard !arguments.has(.keys) && !arguments.has(.types) else {
            throw arguments.error("--keys and --types are about records, so they need a ZONE.")
        }
        let database = try arguments.openDatabase()
        let listing = Listing<ZoneChange>(
            noun: "zone change", jsonKey: "zones",
            cells: {
                [.init("\($0.kind)", $0.kind == .changed ? .green : .red), .init($0.zoneID.label(in: database), .bold)]
            },
            writeJSON: { json, change in json.object { $0.zoneMembers(change.zoneID, change.kind) } })
        try listing.print(from: arguments.token(since), resumeWith: since, arguments: arguments, to: output) {
            token, limit in
            let page = try database.changes(since: token, limit: limit)
            return Listing.Page(items: page.changes, token: page.token, moreComing: page.moreComing)
        }
    }
}
