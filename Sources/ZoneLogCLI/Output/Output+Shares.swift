import ZoneLog

extension Output {
    func print(_ shares: [Share]) throws {
        if shares.isEmpty && !isJSON { try line("No shares.") }
        for share in shares {
            guard !isJSON else {
                try jsonLine { json in
                    json.zoneIDMember(share.zoneID)
                    json.members(of: share)
                }
                continue
            }
            let subject = share.root.map { "\($0) in " } ?? "All of "
            try line(
                styled("\(subject)\(share.zoneID)", .bold) + ", with the link \(share.link)"
                    + (share.linkPermission.map { ", open to anyone as \($0)" } ?? ""))
            try table(
                share.participants.map {
                    [
                        .init(Names.escaped($0.user)), .init("\($0.permission)"),
                        .init($0.hasAccepted ? "accepted" : "invited", .dim),
                    ]
                }, indent: 2)
        }
    }
}
