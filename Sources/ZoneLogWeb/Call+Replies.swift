import ZoneLog
import ZoneLogWire

/// How replies show records. They differ from the command line's where CloudKit's clients would misread those.
extension Call {
    /// - Parameter recordCount: Roughly how many it will hold.
    func reply(recordCount: Int = 0, _ members: (inout JSONWriter) throws -> Void) throws -> WebResponse {
        var json = JSONWriter(
            writesExactDates: try body.flag("exactDates") ?? false, capacity: 1_024 + 768 * min(recordCount, 500))
        json.writesNumbersAsStrings = try body.flag("numbersAsStrings") ?? false
        try json.object(members)
        return WebResponse(json: json)
    }

    /// Readies a writer for one zone's records.
    func enter(_ zone: ZoneID, of scope: Database.Scope? = nil, in json: inout JSONWriter) {
        var prefix: String?
        json.downloadURL = { asset in
            let start = prefix ?? "\(baseURL)/download/\(ticket(to: .download, in: zone, of: scope ?? database.scope))/"
            prefix = start
            return start + asset.urlName + "/${f}"
        }
        json.setZone(zone)
    }

    /// Applies one item's own `numbersAsStrings`, and the keys that it or the request desires.
    func applyOptions(of item: JSONObject, to json: inout JSONWriter) throws {
        json.writesNumbersAsStrings = try item.flag("numbersAsStrings") ?? body.flag("numbersAsStrings") ?? false
        json.desiredKeys = try strings("desiredKeys", of: item).map(Set.init)
    }
}

extension JSONWriter {
    /// A client takes anything with a `recordType` for a live record, so a deletion's has another key.
    mutating func webMembers(of change: RecordChange) {
        switch change {
        case .saved(let record):
            members(of: record)
        case .deleted(let deletion):
            deletionMembers(deletion.id.name)
            member("deletedRecordType", deletion.type)
            recordName("cause", deletion.cause)
        }
    }

    mutating func deletionMembers(_ name: String) {
        member("recordName", name)
        member("deleted", true)
    }

    mutating func pageEnd(moreComing: Bool, token: ChangeToken, key: String = "syncToken") {
        member("moreComing", moreComing)
        member(key, token.description)
    }
}
