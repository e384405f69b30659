#if Fuzzing
import Foundation
import ZoneLog
import ZoneLogWire

/// What people type, or save in files.
extension Target {
    static let predicates: Target = Target {
        [
            "n > 1 AND NOT (text BEGINSWITH[c] 'a\\u00e9') && n BETWEEN {1, 2.5e3}",
            "ANY tags IN {'a', \"b\"} AND %K == %@",
            "self CONTAINS 'word' AND allTokens TOKENMATCHES[cdl] 'x y'", "TRUEPREDICATE",
            "creationDate <= %@ AND 3 != n",
            "distanceToLocation:fromLocation:(place, %@) < 1000",
        ].map { Data($0.utf8) } + (try Released.quotations(in: "queries.md"))
    } run: { data in
        let lists: [[Value]] = [
            [], ["text", "x"], [.date(.distantPast)], [.location(Location(latitude: 90, longitude: 180))],
        ]
        for arguments in lists {
            guard let filter = try? Filter(String(decoding: data, as: UTF8.self), arguments: arguments) else {
                continue
            }
            _ = try Sample.shared.get().zone.records(matching: Query("Note", where: filter))
        }
    }

    static let rules: Target = Target {
        [
            "$old.creatorUserRecordID == $user OR $user == $owner", "$new.text.length <= 4000 AND $parent.#n != nil",
            "ALL $new.tags IN[cd] {'a', 1.5} || NOT ($roles.@count BETWEEN {0, 2}) && n > -1",
            "NONE $new.tags BEGINSWITH $old.text",
        ].map { Data($0.utf8) } + (try Released.quotations(in: "rules.md"))
    } run: { data in
        let text = String(decoding: data, as: UTF8.self)
        _ = try? [Rule](json: data)
        let rule = try Rule(name: "r", recordType: "Note", operations: [.create, .update, .delete], require: text)
        try blocking {
            let sample = try await Sample()
            try await sample.store.setRules([rule])
            precondition((try? sample.store.rules()) == [rule])
            try await sample.zone.modify(
                [.save(Sample.record, applying: [.increment("k")]), .delete("n0")],
                options: ModifyOptions(isAtomic: false))
        }
    }

    static let schemas: Target = Target {
        let more = """
            CREATE ROLE Mod; /* x */ RECORD TYPE "B" ("___recordID" REFERENCE QUERYABLE, // y
            s ENCRYPTED STRING, l LIST<NUMBER PREFERRED AS INT64> SORTABLE, GRANT READ, WRITE TO Mod);
            """
        return [Data((try await Sample().store.schema().ckdb + more).utf8)]
            + (try Released.files(named: "expected-schema.ckdb"))
    } run: { data in
        let schema = try Schema(ckdb: String(decoding: data, as: UTF8.self))
        // A store keeps its schema as this text.
        precondition((try? Schema(ckdb: schema.ckdb)) == schema)
    }

    /// The input of `zonelog modify`, a few bytes at a time.
    static let batches: Target = Target {
        let batch = JSONWriter.text { json in
            json.member("time", "2030-01-02T03:04:05.678+01:00")
            json.member("requestID", "r")
            json.objects("operations", Sample.modifications) { $0.members(of: $1) }
        }
        return [Data("\(batch)\r\n\(batch)".utf8), Data("\u{FEFF}[\(batch)]".utf8)]
            + [String.Encoding.utf16, .utf16BigEndian].compactMap { batch.data(using: $0) }
    } run: { data in
        var (unread, bodies): (Data, [ModifyBody]) = (data, [])
        var batches = JSONSplitter(maximumBytes: 4_096) {
            defer { unread = unread.dropFirst(61) }
            return Array(unread.prefix(61))
        }
        while let json = try batches.next() {
            bodies.append(try ModifyBody(json: json, zone: Sample.shared.get().zone.id, origin: batches.start))
        }
        guard let body = bodies.last else { return }
        try blocking {
            let sample = try await Sample()
            try await sample.zone.modify(body.modifications, options: ModifyOptions(isAtomic: false))
            sample.requireSound()
        }
    }

    static let times: Target = Target {
        ["2023-06-13", "2024-02-29T23:59:59.999999Z", "0001-01-01 00:00-2359"].map { Data($0.utf8) }
    } run: { data in
        guard let time = Instant(iso8601: String(decoding: data, as: UTF8.self)) else { return }
        // An offset can carry a time out of the years that have four digits.
        guard (Date.distantPast + 172_800..<Date.distantFuture).contains(time.date) else { return }
        precondition(Instant(iso8601: time.description) == time)
    }
}
#endif
