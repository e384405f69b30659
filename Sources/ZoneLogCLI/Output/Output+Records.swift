import ZoneLog
import ZoneLogWire

extension Output {
    /// A line of `{"records"}`.
    func printJSON(records: some Sequence<RecordChange>) throws {
        try jsonLine { json in json.array("records", records) { $0.change($1) } }
    }

    /// A line for the record, and one for each of its differences.
    func print(_ change: RecordChange, replacing old: Record?, keys: [String]?, label: String = "", suffix: String = "")
        throws
    {
        let verb = change.record == nil ? styled("deleted", .red) : styled(old == nil ? "created" : "updated", .green)
        let type = styled(change.record?.type ?? change.deletion?.type ?? "", .cyan)
        let cause = change.deletion?.cause.map { " because \($0) was deleted" } ?? ""
        try line("\(label)\(verb) \(type) \(styled(Names.escaped(change.id.name), .bold))\(cause)\(suffix)")
        if let record = change.record {
            try printDifferences(from: old, to: record, keys: keys, indent: label.isEmpty ? 4 : 6)
        }
    }

    /// A line for the parent and for each field that differs.
    private func printDifferences(from old: Record?, to new: Record, keys: [String]?, indent: Int) throws {
        func row(_ name: String, _ before: String?, _ after: String?) -> [Columns.Cell] {
            let newText = after.map { styled($0, .green) } ?? styled("(removed)", .dim)
            let oldText = before.map { styled($0, .red) } ?? styled("(unset)", .dim)
            return [.init(name), .init(old == nil ? newText : "\(oldText) ⇒ \(newText)")]
        }
        var rows = old?.parent == new.parent ? [] : [row("(parent)", old?.parent?.description, new.parent?.description)]
        let (before, after) = (old?.fields ?? [:], new.fields)
        for key in Set(before.keys).union(after.keys).sorted()
        where before[key] != after[key] && keys?.contains(key) != false {
            rows.append(row(key, before[key]?.inFull, after[key]?.inFull))
        }
        try table(rows, indent: indent)
    }
}
