import ZoneLog
import ZoneLogWire

extension Command {
    static let refusals: Command = Command(
        name: "refusals", operands: ["STORE"],
        summary: "List the latest writes that a server has refused",
        details: "It keeps 100 for each user, without their contents. Each node of a cluster has only its own.",
        options: [.byUser, .json, .maximumSize],
        examples: ["zonelog refusals ./store --by-user bo"]
    ) { arguments, output in
        let refusals = try arguments.openStore().refusals(by: arguments[.byUser])
        guard output.isJSON else {
            if refusals.isEmpty { StandardError.note("No refusals.") }
            return try output.table(
                refusals.map { refusal in
                    let place = [refusal.recordID?.description, refusal.zoneID?.description].compactMap(\.self)
                    return [
                        .init(refusal.stamp.readable, .yellow), .init(Names.escaped(refusal.code.description), .red),
                        .init(
                            place.joined(separator: " in ")
                                + (refusal.rule.map { ", by the rule \(Names.quoted($0))" } ?? "")),
                    ]
                })
        }
        for refusal in refusals {
            try output.jsonLine { json in
                json.member("time", refusal.stamp.time.wireMilliseconds)
                json.member("user", refusal.stamp.user)
                json.member("device", orNull: refusal.stamp.device)
                if let zone = refusal.zoneID { json.zoneIDMember(zone) }
                json.member("recordName", orNull: refusal.recordID?.name)
                json.member("code", refusal.code.description)
                json.member("rule", refusal.rule)
            }
        }
    }
}
