import ZoneLog

extension Command {
    private static let create: Option = Option("--create", "NAME", help: "Create a zone, unless it exists")
    private static let delete: Option = Option("--delete", "NAME", help: "Delete a zone and keep its log")
    private static let purge: Option = Option("--purge", "NAME", help: "Remove a zone and all its history, for good")

    static let zones: Command = Command(
        name: "zones", operands: ["STORE"],
        summary: "List a database's zones, or create, delete or purge one",
        options: [create, delete, purge, .device] + Option.paging + Option.common,
        examples: ["zonelog zones ./store --user ann", "zonelog zones ./store --create Notes"]
    ) { arguments, output in
        try arguments.requireAtMostOne(of: [create, delete, purge])
        let database = try arguments.openDatabase()
        func report(_ name: String, _ kind: ZoneChange.Kind, _ outcome: String) throws {
            guard output.isJSON else { return try output.line("The zone \(Names.quoted(name)) \(outcome).") }
            try output.jsonLine { json in
                json.objects("zones", [database.zone(named: name).id]) { $0.zoneMembers($1, kind) }
            }
        }
        if let name = arguments[create] {
            try await database.createZone(named: name)
            try report(name, .changed, "is ready")
        } else if let name = arguments[delete] {
            try await database.deleteZone(named: name)
            try report(name, .deleted, "is deleted")
        } else if let name = arguments[purge] {
            try await database.purgeZone(named: name)
            try report(name, .purged, "is purged")
        } else {
            try listZones(of: database, arguments, output)
            try noteOtherUsers(ifEmpty: database, arguments, output)
        }
    }

    private static func noteOtherUsers(ifEmpty database: Database, _ arguments: Arguments, _ output: Output) throws {
        // The default zone is always listed, so one more is enough to spare reading every user's.
        guard try database.zones().count == 1, let users = try arguments.otherUsers(), !users.userHasZones,
            let advice = users.advice()
        else { return }
        try output.flush()
        StandardError.note("The user \(Names.quoted(arguments.userName)) has created no zones. \(advice)")
    }

    private static func listZones(of database: Database, _ arguments: Arguments, _ output: Output) throws {
        var budget = try PageBudget(arguments)
        var remaining = try database.zones()[...]
        var columns = Columns()
        while !remaining.isEmpty {
            let page = try remaining.prefix(budget.nextSize).compactMap { zone in
                do {
                    return (id: zone.id, token: try zone.currentToken(), count: try zone.recordCount())
                } catch ZoneLogError.Code.zoneNotFound, ZoneLogError.Code.userDeletedZone {
                    // Another process has just removed it.
                    return nil
                }
            }
            remaining = remaining.dropFirst(budget.nextSize)
            if output.isJSON {
                try output.jsonLine { json in
                    json.objects("zones", page) { json, zone in
                        json.zoneMembers(zone.id, .changed)
                        json.member("syncToken", zone.token.description)
                        json.member("atomic", true)
                        json.member("recordCount", zone.count)
                    }
                }
            } else {
                let rows = page.map { zone -> [Columns.Cell] in
                    [
                        .init(zone.id.label(in: database), .bold), .init(zone.count.counting("record")),
                        .init(zone.token.head.counting("event")),
                    ]
                }
                try columns.print(rows, to: output)
            }
            guard budget.spend(page.count) else { return }
        }
    }
}
