import ZoneLog

/// The simulation's rules, once as the store takes them and once in plain Swift.
struct ModelRules {
    /// False for a participant who writes a share's root.
    var seesParents = true

    static func forStore() throws -> [Rule] {
        try [
            Rule(
                name: "bound", recordType: "Note", operations: [.create, .update],
                require: "$new.n == nil OR $new.n <= 6"),
            Rule(name: "tags", recordType: "Note", operations: [.update], require: "NOT $new.tags.@count > 2"),
            Rule(
                name: "kept", recordType: "Folder", operations: [.update, .delete], require: "$old.n != 5 OR $new.n < 5"
            ),
            Rule(name: "open", recordType: "Note", operations: [.create, .update, .delete], require: "$parent.n != 3"),
        ]
    }

    /// Those to drop next. What only a parent's change makes wrong waits until that change is sure.
    /// - Parameter changer: The item that changes a record, if any does.
    func refused(
        among ids: Set<Record.ID>, deleting: Bool = false, from before: Model.Rows, to after: Model.Rows,
        changer: (Record.ID) -> Record.ID?
    ) -> Set<Record.ID> {
        var (sure, waiting): (Set<Record.ID>, [Record.ID: Record.ID]) = ([], [:])
        for id in ids {
            let (old, new) = (before[id], deleting ? nil : after[id])
            let n = new?.fields["n"]?.int64
            guard let row = new ?? old else { continue }
            if row.type == "Folder" && old?.fields["n"] == 5 && n ?? 5 >= 5 { sure.insert(id) }
            guard row.type == "Note" else { continue }
            if n ?? 0 > 6 || (old != nil && new?.fields["tags"]?.list?.count ?? 0 > 2) {
                sure.insert(id)
            } else if seesParents, let parent = row.parent, after[parent]?.fields["n"] == 3 {
                if let item = changer(parent) { waiting[id] = item } else { sure.insert(id) }
            }
        }
        return sure.isEmpty ? Set(waiting.filter { waiting[$1] == nil }.keys) : sure
    }
}
