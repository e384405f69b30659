import ZoneLog
import ZoneLogWire

/// Prints commits, for people or as JSON Lines.
struct CommitPrinter {
    let zone: Zone
    /// The fields to show; all if nil.
    let keys: [String]?
    let output: Output

    func print(_ commit: Commit) throws {
        guard output.isJSON else { return try print(commit, showing: commit.events) }
        try output.jsonLine { json in
            json.headMembers(of: commit)
            json.objects("events", commit.events) { json, event in
                json.member("sequence", event.sequence)
                if event.isErased { json.member("erased", true) }
                json.key("record")
                json.change(event.change)
            }
        }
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
}
