import ZoneLog
import ZoneLogWire

extension Command {
    private static let sort: Option = Option(
        "--sort", "KEY[:desc]", help: "Sort by this key, after any before it", repeats: true)
    private static let near: Option = Option("--near", "KEY=LAT,LON", help: "Sort by distance, after any --sort")
    private static let explainPlan: Option = Option(
        "--explain", help: "Say which index was used, and how many rows were read")
    private static let allZones: Option = Option(
        "--all-zones", help: "Search every zone of the database, and ignore ZONE")
    private static let readOnly: Option = Option("--read-only", help: "Build no index: scan where there is none")

    static let query: Command = Command(
        name: "query", operands: ["STORE", "ZONE", "TYPE", "[PREDICATE]"],
        summary: "List the records that match a predicate",
        details:
            "The predicate is in CloudKit's format. The first time a query needs an index, it is built, and kept from then on.",
        options: [.argument, sort, near, .keys, .at, explainPlan, allZones, readOnly] + Option.paging + Option.common,
        examples: [
            #"zonelog query ./store Chats Message "author == 'dara' AND reactions > 8" --sort creationDate:desc --limit 10"#,
            #"zonelog query ./store Chats Message "chat == %@" --arg '{"value": {"recordName": "general"}}' --explain --limit 5"#,
        ]
    ) { arguments, output in
        let query = Query(arguments.operands[2], where: try arguments.filter(), sortedBy: try sortKeys(arguments))
        let read = try await reader(of: query, arguments)
        var budget = try PageBudget(arguments)
        var table = RecordTable(keys: arguments.list(.keys), showsZones: arguments.has(allZones))
        var (cursor, count, plans): (QueryCursor?, Int, [QueryPlan]) = (nil, 0, [])
        repeat {
            let page = try read(budget.nextSize, cursor)
            try output.isJSON ? printJSON(page, arguments, output) : table.print(page, to: output)
            (cursor, count) = (page.cursor, count + page.records.count)
            plans.append(page.plan)
            // Each such page goes through all of those records again, so there had better be few pages.
            if page.plan.recordsRead > 4 * page.records.count && !arguments.has(.pageSize) {
                budget.pageSize = Limits().pageRecords
            }
            if !budget.spend(page.records.count) { break }
        } while cursor != nil

        if plans.first?.unknownNames.isEmpty == false {
            SpellingNote.print(for: query, in: try arguments.openStore().declaredSchema())
        }
        guard !output.isJSON else { return }
        try output.line(output.styled(count.counting("record") + (cursor == nil ? "." : ", and more match."), .dim))
        guard arguments.has(explainPlan), let first = plans.first else { return }
        let (rows, records) = (plans.reduce(0) { $0 + $1.indexRowsRead }, plans.reduce(0) { $0 + $1.recordsRead })
        try output.line(
            "Plan: \(first). Read \(rows.counting("index row")) and \(records.counting("record")) for \(plans.count.counting("page"))."
        )
    }

    private typealias PageReader = (_ limit: Int, QueryCursor?) throws -> QueryPage

    /// Builds the indexes that the query needs, unless told not to.
    private static func reader(of query: Query, _ arguments: Arguments) async throws -> PageReader {
        let keys = arguments.list(.keys)
        if arguments.has(.at) {
            guard !arguments.has(allZones) else {
                throw arguments.error("A point is in one zone, so --at cannot go with --all-zones.")
            }
            let snapshot = try arguments.openSnapshot()
            return { try snapshot.records(matching: query, desiredKeys: keys, limit: $0, cursor: $1) }
        }
        let database = try arguments.openDatabase()
        let zone = arguments.has(allZones) ? nil : database.zone(try arguments.zoneID())
        var progress = Progress()
        func show(_ left: Int) { progress.show("Building an index: \(left.counting("event")) to go") }
        do {
            if !arguments.has(readOnly) {
                if let zone {
                    try await zone.buildIndexes(for: query, progress: show)
                } else {
                    try await database.buildIndexes(for: query, progress: show)
                }
            }
        } catch ZoneLogError.Code.storeFull {
            StandardError.note("The store has no room for an index, so this is a scan.")
        }
        progress.clear()
        return {
            try zone?.records(matching: query, desiredKeys: keys, limit: $0, cursor: $1)
                ?? database.records(matching: query, desiredKeys: keys, limit: $0, cursor: $1)
        }
    }

    private static func sortKeys(_ arguments: Arguments) throws -> [SortKey] {
        let keys = try arguments.all(sort).map { text -> SortKey in
            let parts = text.split(separator: ":", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
            guard let isDescending = ["asc": false, "desc": true][parts.count == 2 ? parts[1].lowercased() : "asc"]
            else {
                throw arguments.error("--sort takes KEY, KEY:asc or KEY:desc, not \(Names.quoted(text)).")
            }
            return isDescending ? .descending(QueryKey(parts[0])) : .ascending(QueryKey(parts[0]))
        }
        guard let text = arguments[near] else { return keys }
        let parts = text.split { "=, ".contains($0) }.map(String.init)
        guard parts.count == 3, let latitude = Double(parts[1]), let longitude = Double(parts[2]) else {
            throw arguments.error(
                "--near takes a key and a place, such as location=51.5,-0.12, not \(Names.quoted(text)).")
        }
        return keys + [.distance(QueryKey(parts[0]), from: Location(latitude: latitude, longitude: longitude))]
    }

    private static func printJSON(_ page: QueryPage, _ arguments: Arguments, _ output: Output) throws {
        try output.jsonLine { json in
            json.array("records", zip(page.records, page.zoneIDs)) {
                $0.record($1.0, in: arguments.has(allZones) ? $1.1 : nil)
            }
            json.member("syncToken", page.token.description)
            guard arguments.has(explainPlan) else { return }
            json.object("plan") { json in
                json.member("choice", page.plan.description)
                json.member("indexRowsRead", page.plan.indexRowsRead)
                json.member("recordsRead", page.plan.recordsRead)
            }
        }
    }
}
