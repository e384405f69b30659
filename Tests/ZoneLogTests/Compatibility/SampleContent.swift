import Foundation
import ZoneLog

/// What the generator writes and the tests have to say again. Once the samples are released, it must keep its meaning.
enum SampleContent {
    static let users = ["ann", "bo", "cy", "dee"]
    static let harbour = Location(latitude: 59.4427, longitude: 24.7536)

    /// Every type but assets, whose IDs are random.
    static var values: [String: Value] {
        var fix = harbour
        (fix.altitude, fix.horizontalAccuracy, fix.verticalAccuracy) = (12.5, 3, 4)
        (fix.course, fix.speed, fix.timestamp) = (270, 1.25, day(-1))
        var partialFix = Location(latitude: -90, longitude: 180)
        (partialFix.verticalAccuracy, partialFix.speed) = (7, 8)
        return [
            "string": "Cafe\u{301} \"\u{1F30D}\"\n\0", "emptyString": "", "integer": -1_234_567_890_123,
            "double": 0.1, "date": .date(Date(timeIntervalSinceReferenceDate: 700_000_000.123_456_7)),
            "bytes": .bytes(Data([0, 1, 127, 128, 255])), "location": .location(fix),
            "reference": .reference(to: "nowhere"), "strings": ["a", ""], "integers": [.int64(.min), 0, .int64(.max)],
            "doubles": [.double(-0.0), .double(.leastNonzeroMagnitude), .double(.greatestFiniteMagnitude)],
            "dates": [.date(.distantPast), .date(day(0))], "blobs": [.bytes(Data()), .bytes(Data([9]))],
            "locations": [.location(harbour), .location(partialFix)],
            "references": [.reference(to: "here"), .reference(to: "there")], "untypedList": [],
            "emptyStrings": .list(Value.List([], of: .string)),
        ]
    }

    /// One byte more than a chunk, so that its file has a checksum that is seeded with another.
    static let pendingUpload = AbridgedUpload.firstChunk + [0xAA]

    /// A request's hash covers its values and policies, so this has each of them. Its second item fails.
    static func request(_ id: String) -> (items: [Modification], options: ModifyOptions) {
        let policies: [SavePolicy] = [.changedKeys, .allKeys, .replace, .replaceIfServerRecordUnchanged]
        let items: [Modification] =
            [
                .save(note("\(id)-values", parent: "root", type: "Everything", values)), .save(note("root")),
                .save(note("\(id)-orphan", parent: "nowhere")), .delete("\(id)-doomed"),
            ] + policies.enumerated().map { .save(note("\(id)-\($0)", ["count": 1]), savePolicy: $1) }
        return (items, ModifyOptions(isAtomic: false, requestID: id))
    }

    /// Its first item has field operations, and a rule refuses its second.
    static let countingRequest: (items: [Modification], options: ModifyOptions) = (
        [
            .save(note("tally", type: "Tally"), applying: [.increment("count")]),
            .save(note("greedy", type: "Tally", ["count": 11])),
        ], ModifyOptions(isAtomic: false, requestID: "counting")
    )

    static let rules = """
        [{"name": "modest", "recordType": "Tally", "operations": ["create", "update"],
          "require": "$new.count <= 10", "message": "That is too many."}]
        """

    static let tallies = Query("Tally", sortedBy: [.descending("count")])
    /// Its index in the zone "Unfinished" is half built.
    static let topDrafts = Query("Draft", where: .greater("rank", than: 8), sortedBy: [.ascending("rank")])

    /// Named for the index that each needs in the zone "Catalog". Each matches a small part of it.
    static let queries: KeyValuePairs<String, Query> = [
        "string": Query("Item", where: .equal("colour", "RED")),
        "cut string": Query("Item", where: .equal("path", longPath(3))),
        "number, descending": Query("Item", where: .greater("rank", than: 18), sortedBy: [.descending("rank")]),
        "double": Query("Item", where: .less("price", than: -3.0)),
        "reference, then date": Query(
            "Item", where: .equal("shelf", Record.ID("shelf1")), sortedBy: [.descending("added")]),
        "string, then a key that some lack": Query(
            "Item", where: .equal("colour", "green"), sortedBy: [.ascending("aisle")]),
        "members": Query("Item", where: .list("tags", contains: "tag2")),
        "words of every string": Query("Item", where: .anyWord(of: "creme")),
        "words of one field": Query("Item", where: .anyWord(of: "lantern", in: "title")),
        "places": Query("Item", where: .location("place", within: 5_000, of: harbour)),
    ]

    static let pagedQuery = Query(
        "Item", where: .greater("rank", than: 10), sortedBy: [.ascending("colour"), .descending("added")])
    static let nearestQuery = Query("Item", sortedBy: [.distance("place", from: harbour)])
    static let queryAcrossZones = Query("Note", sortedBy: [.descending(.creationDate)])

    /// Longer than an index keeps of a value.
    static func longPath(_ number: Int) -> String {
        number % 8 == 3 ? String(repeating: "deep/", count: 20) + "\(number)" : "top"
    }

    /// Ann's active ones in her private database, in order of ID.
    static var subscriptions: [Subscription] {
        let filters: KeyValuePairs<String, Filter> = [
            "never": .nothing, "equal": .equal("colour", anyOf: ["red", "blue"]),
            "exactly": .equal("colour", "Red", exactly: true), "negated": !.equal("colour", "red"),
            "prefix": .text("title", beginsWith: "Late"),
            "prefix-any-case": .text("title", beginsWith: "late", ignoringCase: true),
            "words": .anyWord(of: "lantern"), "radius": .location("place", within: 5_000, of: harbour),
            "member": .list("tags", contains: "tag2"),
            "all-members": Filter("tags", .allOf(["tag2", "late"]), overMembers: true),
            "between": .between("rank", 100, 101), "above": .greater("rank", than: 100),
            "below": .less("added", than: day(0)) && .less("price", than: 0.5, orEqual: true),
        ]
        let catalog = ZoneID(name: "Catalog", owner: "ann")
        var fromTheWeb = Subscription.zone(id: "web", catalog)
        fromTheWeb.notificationInfo = #"{"alertBody":"News"}"#
        let others: [Subscription] = [
            .database(id: "database"), .zone(id: "zone", catalog), fromTheWeb,
            .query(id: "deletions", Query("Item"), firesOn: .deleted),
            .query(id: "once-unfired", Query("Item", where: .nothing), firesOn: .updated, firesOnce: true),
        ]
        return (others + filters.map { .query(id: $0, Query("Item", where: $1), in: catalog) }).sorted { $0.id < $1.id }
    }

    static let declaredSchema = """
        DEFINE SCHEMA
        CREATE ROLE Editor;
        RECORD TYPE Note (count INT64, owner REFERENCE, text STRING QUERYABLE SEARCHABLE SORTABLE);
        RECORD TYPE Notice (
            "___createTime" TIMESTAMP SORTABLE, secret ENCRYPTED STRING, secrets LIST<ENCRYPTED BYTES>, text STRING,
            weight NUMBER PREFERRED AS DOUBLE, GRANT CREATE, WRITE TO Editor, GRANT READ TO "_world"
        );
        """

    static let serverKey = """
        -----BEGIN PUBLIC KEY-----
        MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE9gzd7iRu8NaCBfkUeaq8UNlFp6XI
        nfhmZSQAdYmHRYwNKqVXSTUdLUpX7PaLVYPUPHvFq+Pj3YaCac8UJaTNZQ==
        -----END PUBLIC KEY-----

        """
}
