import ZoneLog

/// The events of a large commit that are likeliest to explain why a command fails after it.
struct EventSample {
    /// Those whose records the command names.
    let named: [Event]
    /// Taken from each kind in turn, so that a lone update is not lost among hundreds of creations.
    let others: [Event]
    /// What the whole commit does, such as "260 created Message, 1 updated Chat".
    let tally: String

    init(of events: Events, limit: Int, command: String) {
        let words = Self.words(of: command)
        var (named, kinds): ([Event], [String: (count: Int, first: [Event])]) = ([], [:])
        for event in events {
            let kind = Self.kind(of: event.change)
            var group = kinds[kind] ?? (0, [])
            group.count += 1
            if named.count < limit && words.contains(event.change.id) {
                named.append(event)
            } else if group.first.count < limit {
                group.first.append(event)
            }
            kinds[kind] = group
        }
        let turns = kinds.values.flatMap { $0.first.enumerated() }.sorted {
            ($0.offset, $0.element.sequence) < ($1.offset, $1.element.sequence)
        }
        self.named = named
        others = turns.prefix(limit - named.count).map(\.element).sorted { $0.sequence < $1.sequence }
        let commonestFirst = kinds.sorted { ($1.value.count, $0.key) < ($0.value.count, $1.key) }
        tally = commonestFirst.map { "\($0.value.count.grouped) \($0.key)" }.joined(separator: ", ")
    }

    private static func kind(of change: RecordChange) -> String {
        switch change {
        case .saved(let record): "\(record.created == record.modified ? "created" : "updated") \(record.type)"
        case .deleted(let deletion): "deleted \(deletion.type)\(deletion.cause == nil ? "" : " by cascade")"
        }
    }

    /// Roughly a shell's words, and whatever stands between quotes.
    private static func words(of command: String) -> Set<Record.ID> {
        let bare = command.split { $0.isWhitespace || "'\"=,;|()".contains($0) }
        let quoted = command.split { $0 == "'" || $0 == "\"" }
        return Set((bare + quoted).map { Record.ID(String($0)) })
    }
}
