import Foundation
import Testing
import ZoneLog

struct WebQueryTests {
    static let comparisons: [(String, String, String, String)] = [
        ("EQUALS", "n", "2", "b"), ("NOT_EQUALS", "n", "2", "ac"), ("IN", "n", "[1,3]", "ac"),
        ("NOT_IN", "n", "[1,3]", "b"),
        ("LESS_THAN", "n", "2", "a"), ("LESS_THAN_OR_EQUALS", "n", "2", "ab"), ("GREATER_THAN", "n", "2", "c"),
        ("GREATER_THAN_OR_EQUALS", "n", "2", "bc"), ("BEGINS_WITH", "s", #""red""#, "ab"),
        ("NOT_BEGINS_WITH", "s", #""red""#, "c"),
        ("CONTAINS_ALL_TOKENS", "s", #""fox red""#, "a"), ("CONTAINS_ANY_TOKENS", "s", #""hen blue""#, "bc"),
        ("NEAR", "place", #"{"latitude":0,"longitude":1}"#, "a"), ("LIST_CONTAINS", "tags", #""x""#, "ab"),
        ("NOT_LIST_CONTAINS", "tags", #""x""#, "c"), ("LIST_CONTAINS_ALL", "tags", #"["x","yes"]"#, "a"),
        ("NOT_LIST_CONTAINS_ALL", "tags", #"["x","yes"]"#, "bc"), ("LIST_CONTAINS_ANY", "tags", #"["yes","z"]"#, "ac"),
        ("NOT_LIST_CONTAINS_ANY", "tags", #"["yes","z"]"#, "b"), ("LIST_MEMBER_BEGINS_WITH", "tags", #""y""#, "a"),
        ("NOT_LIST_MEMBER_BEGINS_WITH", "tags", #""y""#, "bc"), ("EQUALS", "___recordId", #"{"recordName":"c"}"#, "c"),
        ("GREATER_THAN", "___createTime", "1000", "abc"),
    ]

    /// A subscription's query is stored and written out again, and has to find the same.
    @Test func everyComparatorFindsItsRecords() async throws {
        try await Site.run { site in
            let rows: [(String, Value, Value)] = [
                ("a", "red fox", ["x", "yes"]), ("b", "red hen", ["x"]), ("c", "blue fox", ["z"]),
            ]
            try await site.zone.modify(
                saving: rows.enumerated().map {
                    note(
                        $1.0,
                        [
                            "n": .int64(Int64($0 + 1)), "s": $1.1, "tags": $1.2,
                            "place": .location(Location(latitude: 0, longitude: Double($0 + 1))),
                        ])
                })
            for (comparator, field, value, expected) in Self.comparisons {
                let query =
                    #"{"recordType":"Note","filterBy":[{"comparator":"\#(comparator)","fieldName":"\#(field)","distance":1000,"fieldValue":{"value":\#(value)}}]}"#
                try await site.json(
                    "subscriptions/modify",
                    #""operations":[{"operationType":"create","subscription":{"subscriptionID":"s","subscriptionType":"query","query":\#(query)}}]"#
                )
                for query in [query, try await site.json("subscriptions/list")["subscriptions"].first["query"].text] {
                    let found = try await site.json("records/query", #"\#(Site.chats),"query":\#(query)"#)
                    #expect(found.recordNames.compactMap(\.self).joined() == expected, "\(query)")
                }
            }
            let nearest = #""sortBy":[{"fieldName":"place","relativeLocation":{"latitude":0,"longitude":9}}]"#
            let body =
                #"\#(Site.chats),"resultsLimit":"1","query":{"recordType":"Note","predicate":"n > %@","arguments":[{"value":1}],\#(nearest)}"#
            let first = try await site.json("records/query", body)
            let second = try await site.json(
                "records/query", body + #","continuationMarker":"# + first["continuationMarker"].text)
            #expect(first.recordNames + second.recordNames == ["c", "b"] && second["continuationMarker"].value == nil)
        }
    }
}
