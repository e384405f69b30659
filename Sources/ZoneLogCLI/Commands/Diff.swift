import ZoneLog

extension Command {
    static let diff: Command = Command(
        name: "diff", operands: ["STORE", "ZONE", "FROM-POINT", "[TO-POINT]"],
        summary: "List the net change between two points, field by field",
        details: "Without TO-POINT, it is the change up to now.",
        options: [.keys, .types] + Option.paging + Option.common,
        examples: ["zonelog diff ./store Chats 2023-06-13 2023-06-14 --types Chat"]
    ) { arguments, output in
        let (start, end) = (
            try arguments.point(arguments.operands[2], for: "FROM"),
            try arguments.point(arguments.operand(3) ?? "now", for: "TO")
        )
        let limit = try arguments.count(.limit) ?? .max
        let zone = try arguments.openZone()
        RoundingNote.print(for: start, as: "FROM", in: zone)
        RoundingNote.print(for: end, as: "TO", in: zone)
        let pages = try zone.differences(
            since: start, until: end, desiredKeys: arguments.list(.keys), recordTypes: arguments.list(.types),
            limit: arguments.count(.pageSize))
        var count = 0
        for try await page in pages {
            let differences = page.prefix(limit - count)
            if output.isJSON {
                try output.printJSON(records: differences.map(\.change))
            } else {
                for difference in differences {
                    try output.print(difference.change, replacing: difference.old, keys: nil)
                }
            }
            count += differences.count
            if count == limit { break }
        }
        if !output.isJSON { try output.line(output.styled("\(count.counting("record")) changed.", .dim)) }
    }
}
