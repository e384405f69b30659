import ZoneLog

extension Command {
    static let blame: Command = Command(
        name: "blame", operands: ["STORE", "ZONE", "NAME"],
        summary: "Show the commit that last changed each field of a record",
        options: [.at] + Option.common,
        examples: ["zonelog blame ./store Chats general"]
    ) { arguments, output in
        let blame = try origins(of: Record.ID(arguments.operands[2]), in: arguments.openSnapshot())
        var rows = blame.fields.sorted { $0.key < $1.key }.map {
            (key: $0.key, value: blame.record[$0.key]?.description ?? "", origin: $0.value)
        }
        if let origin = blame.parent, let parent = blame.record.parent {
            rows.append(("(parent)", parent.description, origin))
        }
        guard output.isJSON else {
            return try output.table(
                rows.map { key, value, origin in
                    [
                        .init(key, .bold), .init("#\(origin.sequence)\(origin.mayBeOlder ? " or earlier" : "")", .dim),
                        .init(origin.stamp.readable, .yellow), .init(value),
                    ]
                })
        }
        for (key, _, origin) in rows {
            try output.jsonLine { json in
                json.member("field", key)
                json.member("sequence", origin.sequence)
                json.members(of: origin.stamp)
                json.member("mayBeOlder", origin.mayBeOlder)
            }
        }
    }

    private static func origins(of id: Record.ID, in snapshot: Snapshot) throws -> Blame {
        do { return try snapshot.blame(id) } catch var error as ZoneLogError where error.code == .unknownItem {
            guard let deletion = try snapshot.deletion(of: id) else { throw error }
            error.message += " It was deleted at event \(deletion.sequence), \(deletion.stamp.readable)."
            if let point = deletion.pointBefore { error.message += " To see it just before, use --at \(point)." }
            throw error
        }
    }
}
