import ZoneLog
import ZoneLogWire

extension Command {
    static let rehearse: Command = Command(
        name: "rehearse", operands: ["STORE", "RULES", "[ZONE]"],
        summary: "Judge past commits by a file of rules, and write nothing",
        details: """
            Each commit is judged against the state that it met. Without ZONE, every user's zones are.
            In the public database, a user has the roles of their credentials today.
            It ends with a count for each rule, which with --json goes to standard error.
            """,
        options: [.json, .user, .database, .maximumSize],
        examples: ["zonelog rehearse ./store rules.json", "zonelog rehearse ./store rules.json Chats --json"]
    ) { arguments, output in
        var rehearsal = try Rehearsal(
            rules: [Rule](file: arguments.operands[1]), zoneID: arguments.optionalZoneID(at: 2, orStoreIs: "judged"))
        let store = try arguments.openStore()
        try rehearsal.rules.noteUnknownNames(in: store)
        rehearsal.operators.insert(Arguments.defaultUser)
        for credential in try store.credentials() {
            if let user = credential.user { rehearsal.roles[user, default: []].formUnion(credential.roles) }
        }
        let result = try store.rehearse(rehearsal) { refusal in
            guard output.isJSON else {
                return try output.line(
                    output.styled(refusal.rule.map(Names.escaped) ?? "", .red)
                        + "  #\(refusal.sequence) \(refusal.recordID) in \(refusal.zoneID), \(refusal.stamp.readable)")
            }
            try output.jsonLine { json in
                json.zoneIDMember(refusal.zoneID)
                json.member("sequence", refusal.sequence)
                json.members(of: refusal.stamp)
                json.member("recordName", refusal.recordID.name)
                json.member("rule", refusal.rule)
            }
        }
        let erased = result.erasedCount > 0 ? " \(result.erasedCount.grouped) could not be, as they were erased." : ""
        let summary =
            ["Judged \(result.changeCount.counting("change")) in \(result.commitCount.counting("commit")).\(erased)"]
            + rehearsal.rules.map {
                "\(Names.escaped($0.name)): \((result.refusalsByRule[$0.name] ?? 0).counting("refusal"))"
            }
        for line in summary { if output.isJSON { StandardError.note(line) } else { try output.line(line) } }
    }
}
