import ZoneLog

extension Command {
    static let stats: Command = Command(
        name: "stats", operands: ["STORE"],
        summary: "Show what a store holds, and where its bytes go",
        details: "It lists the ten zones with the longest logs, or as many as --limit says.",
        options: [.limit, .json, .maximumSize],
        examples: ["zonelog stats ./store"]
    ) { arguments, output in
        let statistics = try arguments.openStore().statistics()
        let longest = statistics.zones.sorted { $0.eventCount > $1.eventCount }.prefix(
            try arguments.count(.limit) ?? 10)
        let tables = statistics.tableBytes.sorted { ($1.value, $0.key) < ($0.value, $1.key) }
        let totals = [
            ("zoneCount", "zone", statistics.zones.count { !$0.isDeleted }),
            ("recordCount", "record", statistics.zones.reduce(0) { $0 + $1.recordCount }),
            ("eventCount", "event", statistics.zones.reduce(0) { $0 + $1.eventCount }),
        ]
        guard !output.isJSON else {
            return try output.jsonLine { json in
                for (key, _, count) in totals { json.member(key, count) }
                json.member("fileBytes", statistics.fileBytes)
                json.member("assetBytes", statistics.assetBytes)
                json.object("tableBytes") { json in for table in tables { json.member(table.key, table.value) } }
                json.objects("zones", longest) { json, zone in
                    json.zoneMembers(zone.id, zone.isDeleted ? .deleted : .changed)
                    json.member("recordCount", zone.recordCount)
                    json.member("eventCount", zone.eventCount)
                    json.member("horizon", zone.horizon)
                }
            }
        }
        try output.line(
            totals.map { $2.counting($1) }.joined(separator: ", ")
                + ", in a file of \(statistics.fileBytes.readableBytes).\n")
        let free = max(0, statistics.fileBytes - tables.reduce(0) { $0 + $1.value })
        try output.table(
            (tables.filter { $0.value > 0 } + [("(free)", free), ("(asset files)", statistics.assetBytes)]).map {
                [.init($0.key), .init($0.value.readableBytes)]
            }, indent: 2)
        try output.line()
        try output.table(
            longest.map { zone in
                let notes =
                    (zone.isDeleted ? ["deleted"] : [])
                    + (zone.horizon > 0 ? ["compacted up to event \(zone.horizon.grouped)"] : [])
                return [
                    .init("\(zone.id)", .bold), .init(zone.recordCount.counting("record")),
                    .init(zone.eventCount.counting("event")), .init(notes.joined(separator: ", "), .dim),
                ]
            }, indent: 2)
    }
}
