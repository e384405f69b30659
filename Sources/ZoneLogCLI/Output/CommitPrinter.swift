import ZoneLog
import ZoneLogWire

/// Prints commits, for people or as JSON Lines.
struct CommitPrinter {
    let zone: Zone
    /// The fields to show; all if nil.
    let keys: [String]?
    let asJSON: Bool
    let output: Output

    func print(_ commit: Commit) throws {
        try asJSON ? output.jsonLine { writeMembers(of: commit, to: &$0) } : print(commit, showing: commit.events)
    }

    func print(_ commit: Commit, showing events: some Sequence<Event>) throws {
        let request = commit.requestID.map { ", request \(Names.quoted($0))" } ?? ""
        try output.line(
            output.styled(commit.stamp.readable + request, .yellow) + "  " + output.styled("\(commit.token)", .dim))
        for event in events { try print(event) }
        try output.line()
    }

    private func print(_ event: Event) throws {
        try output.print(
            event.change, replacing: event.change.record == nil ? nil : zone.record(before: event.sequence), keys: keys,
            label: "  " + output.styled("#\(event.sequence)", .dim) + " ", suffix: event.isErased ? " (erased)" : "")
    }

    private func writeMembers(of commit: Commit, to json: inout JSONWriter) {
        json.headMembers(of: commit)
        json.key("events")
        json.array(commit.events) { json, event in
            json.object { json in
                json.member("sequence", event.sequence)
                if event.isErased { json.member("erased", true) }
                json.key("record")
                json.change(event.change)
            }
        }
    }
}

extension Output {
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
        var columns = Columns()
        try columns.print(rows, indent: indent, to: self)
    }
}
