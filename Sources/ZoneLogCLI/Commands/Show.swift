import ZoneLog

extension Command {
    private static let seenBy: Option = Option(
        "--seen-by", "USER", help: "Only what this participant could see then. POINT may be a token of theirs.")

    static let show: Command = Command(
        name: "show", operands: ["STORE", "ZONE"],
        summary: "List every record as it was at a point",
        options: [.at, seenBy, .keys, .types] + Option.paging + Option.common,
        examples: [
            "zonelog show ./store Chats --at 2023-06-12 --types Chat", "zonelog show ./store Chats --seen-by bo",
        ]
    ) { arguments, output in
        let snapshot =
            try arguments[seenBy].map { user in
                let zone = try arguments.openZone()
                return try zone.snapshot(at: arguments.point(.at, in: zone) ?? .sequence(.max), seenBy: user)
            } ?? arguments.openSnapshot()
        let (limit, size) = (try arguments.count(.limit) ?? .max, try arguments.count(.pageSize))
        var (columns, count) = (Columns(), 0)
        for try await page in snapshot.recordPages(
            desiredKeys: arguments.list(.keys), recordTypes: arguments.list(.types), limit: size)
        {
            let records = page.prefix(limit - count).map(RecordChange.saved)
            try output.isJSON
                ? output.printJSON(records: records)
                : columns.print(records.map { Array($0.cells.dropFirst()) }, to: output)
            count += records.count
            if count == limit { break }
        }
        if count == 0, let user = arguments[seenBy] {
            StandardError.note(
                "\(Names.quoted(user)) could see no such record then. log --shares lists who has taken part.")
        }
        guard !output.isJSON else { return }
        try output.line(output.styled("\(count.counting("record")) as of event \(snapshot.sequence.grouped).", .dim))
    }
}
