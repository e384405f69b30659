import ZoneLog
import ZoneLogWire

/// Prints a read page by page, for people or as JSON Lines, until it ends or reaches `--limit`.
struct Listing<Item> {
    struct Page {
        let items: [Item]
        let token: ChangeToken
        let moreComing: Bool
        /// Further members for its JSON line.
        var extras: [(name: String, text: String?)] = []
    }

    /// What to call an item, and the JSON key of a page's items.
    let noun: String
    let jsonKey: String
    let cells: (Item) -> [Columns.Cell]
    let writeJSON: (inout JSONWriter, Item) -> Void

    /// - Parameter resumeOption: The option that takes the last page's token.
    func print(
        from start: ChangeToken?, resumeWith resumeOption: Option, arguments: Arguments, to output: Output,
        read: (_ token: ChangeToken?, _ limit: Int) throws -> Page
    ) throws {
        var budget = try PageBudget(arguments)
        var columns = Columns()
        var (token, total) = (start, 0)
        while true {
            let page = try read(token, budget.nextSize)
            if output.isJSON {
                try output.jsonLine { json in
                    json.array(jsonKey, page.items, writeJSON)
                    json.member("syncToken", page.token.description)
                    json.member("moreComing", page.moreComing)
                    for extra in page.extras { json.member(extra.name, extra.text) }
                }
            } else {
                try columns.print(page.items.map(cells), to: output)
            }
            (token, total) = (page.token, total + page.items.count)
            if budget.spend(page.items.count) && page.moreComing { continue }

            guard !output.isJSON else { return }
            let count = total.counting(noun) + (page.moreComing ? ", and more to come" : "")
            let hasNext = page.moreComing || page.token.kind != .backfill
            return try output.line(
                output.styled(count + (hasNext ? ". Resume with " : "."), .dim)
                    + (hasNext ? "\(resumeOption.name) \(page.token)" : ""))
        }
    }
}

extension Listing<RecordChange> {
    static func records(called noun: String) -> Listing {
        Listing(noun: noun, jsonKey: "records", cells: \.cells) { $0.change($1) }
    }
}
