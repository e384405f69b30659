import ZoneLog
import ZoneLogWire

/// How replies show records. They differ from the command line's where CloudKit's clients would misread those.
extension Call {
    /// - Parameters:
    ///   - recordCount: Roughly how many it will hold.
    ///   - canPack: Whether the route has a packed form.
    func reply(recordCount: Int = 0, canPack: Bool = false, _ members: (inout JSONWriter) throws -> Void) throws
        -> WebResponse
    {
        var json = JSONWriter(
            writesExactDates: try body.flag("exactDates") ?? false, isPacking: canPack && context.acceptsPacked,
            capacity: 1_024 + 768 * min(recordCount, 500))
        json.style.numbersAsStrings = try body.flag("numbersAsStrings") ?? false
        json.writesEveryDevice = !isReplicasCallOnZone
        try json.object(members)
        return WebResponse(json: json)
    }

    /// A token as this client can read it. Only the routes whose tokens a replica reads need this.
    func text(of token: ChangeToken) -> String {
        (token.kind == .database ? context.hasReplicasURL : isReplicasCallOnZone)
            ? token.firstSpelling : token.description
    }

    /// The first release's replica does not say what it is. It reads only the first spelling of a token, and takes
    /// any `deviceID` for a device's name.
    var isReplicasCallOnZone: Bool { context.hasReplicasURL && (try? body.flag("exactDates")) == true }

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

    /// Each item's own `numbersAsStrings` and `desiredKeys`, or else the request's.
    func itemStyles(of items: [JSONObject?]) throws -> [JSONWriter.Style] {
        let keys = try body.strings("desiredKeys").map(Set.init)
        let asStrings = try body.flag("numbersAsStrings") ?? false
        return try items.map {
            try JSONWriter.Style(
                desiredKeys: $0?.strings("desiredKeys").map(Set.init) ?? keys,
                numbersAsStrings: $0?.flag("numbersAsStrings") ?? asStrings)
        }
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

    mutating func pageEnd(moreComing: Bool, token: String, key: String = "syncToken") {
        member("moreComing", moreComing)
        member(key, token)
    }
}
