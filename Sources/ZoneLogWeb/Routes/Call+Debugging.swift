import ZoneLog
import ZoneLogWire

/// What the console shows of shares and reverts. Each can read a zone's whole history in one request, so only an admin may ask.
extension Call {
    /// A marker has the point of the records but not that of the shares, so each page needs the same `at`.
    func snapshot(of zone: Zone, seenBy user: String) throws -> Snapshot {
        try caller.requireAdmin()
        return try zone.snapshot(at: point("at") ?? .sequence(.max), seenBy: user)
    }

    func shareHistory() throws -> WebResponse {
        try caller.requireAdmin()
        var (history, events): (ShareHistory, [ShareEvent]) = (ShareHistory(of: try zone(of: body)), [])
        var skipped = try body.wholeNumber("skip") ?? 0
        while events.count <= Self.maximumItems, let event = try history.next(notAfter: nil) {
            if skipped > 0 { skipped -= 1 } else { events.append(event) }
        }
        return WebResponse.json { json in
            json.objects("events", events.prefix(Self.maximumItems)) { json, event in
                json.member("shareEvent", event.kind.rawValue)
                json.member("root", event.root?.name)
                json.member("participant", event.user)
                json.member("permission", event.permission?.description)
                json.members(of: event.stamp)
            }
            json.member("moreComing", events.count > Self.maximumItems)
        }
    }

    /// It writes nothing.
    func revertPreview() throws -> WebResponse {
        try caller.requireAdmin()
        let (zone, user, device) = try (zone(of: body), body.string("byUser"), body.string("byDevice"))
        let revert: Revert
        if let commit = try point("commit") {
            revert = try zone.planRevert(of: commit, user: user, device: device)
        } else if let start = try point("since") {
            revert = try zone.planRevert(since: start, until: point("until"), user: user, device: device)
        } else {
            throw ZoneLogError(.invalidArguments, "Say what to undo, with commit or since.")
        }
        let differences = try revert.differences(inCommit: 0, limit: 50)
        return try reply(recordCount: differences.count) { json in
            enter(zone.id, in: &json)
            json.member("commitCount", revert.commitCount)
            json.member("recordCount", revert.recordCount)
            json.objects("changes", differences) { json, difference in
                json.object("record") { $0.webMembers(of: difference.change) }
                if let old = difference.old { json.object("previous") { $0.members(of: old) } }
            }
            json.member("conflictCount", revert.leftovers.count)
            json.objects("conflicts", revert.leftovers.prefix(Self.maximumItems)) { json, leftover in
                json.member("recordName", leftover.recordID.name)
                json.member("field", leftover.field)
                json.member("reason", leftover.reason.description)
                json.member("explanation", leftover.reason.explanation)
            }
            json.member("syncToken", revert.token.description)
        }
    }
}
