import Foundation
import Testing
import ZoneLog

@Suite struct SchemaTests {
    static let clean = """
        DEFINE SCHEMA

            CREATE ROLE Editor;

            RECORD TYPE Note (
                "___createTime" TIMESTAMP SORTABLE,
                cover           ASSET,
                "grant"         NUMBER PREFERRED AS DOUBLE,
                list            LIST<ENCRYPTED STRING>,
                rank            INT64 QUERYABLE,
                summary         STRING,
                title           STRING QUERYABLE SEARCHABLE SORTABLE,
                GRANT CREATE, WRITE TO Editor,
                GRANT READ TO "_world"
            );

            RECORD TYPE "cloudkit.share" (
            );

        """

    @Test func anUntidyFileReadsLikeACleanOne() throws {
        let untidy = """
            \u{FEFF}define schema -- ours
            record type "cloudkit.share"(); /* several
            lines */ Record Type "Note" ( // fields
              "title" string sortable Queryable searchable, "___etag" STRING, "___createTime" timestamp sortable, rank int64 queryable,
              grant write to Editor, list list<encrypted string>, "grant" number preferred as double, cover asset, summary string,
              grant read to "_world", grant create to "Editor",
            ); create role Editor
            """
        #expect(try Schema(ckdb: untidy.replacingOccurrences(of: "\n", with: "\r\n")).ckdb == Self.clean)
        #expect(try Schema(ckdb: Self.clean).ckdb == Self.clean)
    }

    @Test(arguments: [
        ("a STRNG)", 18, "one of STRING"), ("a STRING b INT64)", 25, "\",\""), ("a STRING, a INT64)", 26, "twice"),
        ("a LIST<LIST<STRING>>)", 23, "one of"),
        ("sortable STRING)", 16, "reserved"), (#""___modTime" STRING)"#, 16, "TIMESTAMP"),
        (#""___x" STRING)"#, 16, "no system field"), ("é STRING)", 16, "ASCII"),
        ("GRANT READ TO Nobody)", 30, "no role"), ("a ENCRYPTED ASSET)", 18, "ENCRYPTED"),
        ("/* open", 16, "never closed"), ("a STRING", 24, "end of the file"),
        ("); RECORD TYPE T ()", 31, "twice"), (#""a STRING)"#, 16, "not closed"),
    ])
    func aBadFileGetsItsLineAndColumn(members: String, column: Int, finding: String) async {
        await expectError(.invalidArguments, mentioning: "Line 2, column \(column): ", finding) {
            try Schema(ckdb: "DEFINE SCHEMA\r\nRECORD TYPE T (" + members)
        }
    }

    @Test func developmentLearnsTypesAndTheIndexesThatQueriesNeed() async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.modify(saving: [
            note("a", ["price": 1, "count": 1, "tags": []]), note("b", ["price": 1.5, "title": "x"]),
        ])
        await expectError(.invalidArguments, mentioning: "Note.count", "INT64") {
            try await zone.save(note("c", ["count": 1.5, "failed": 1]))
        }
        await expectError(.invalidArguments, mentioning: "Note.new") {
            try await zone.modify(saving: [note("c", ["new": 1]), note("d", ["new": "x"])])
        }
        #expect(try await zone.save(note("c", ["price": 2, "tags": ["x"]]))["price"] == 2)
        let query = Query(
            "Note", where: try Filter("count != 2 AND self CONTAINS 'x'"), sortedBy: [.descending(.creationDate)])
        try await zone.buildIndexes(for: query)
        let expected =
            #"DEFINE SCHEMA RECORD TYPE Note ("___createTime" TIMESTAMP SORTABLE, count INT64 QUERYABLE, price DOUBLE, tags LIST<STRING> SEARCHABLE, title STRING SEARCHABLE)"#
        #expect(try fixture.store.schema() == Schema(ckdb: expected))
        try await fixture.store.setSchema(environment: .production)
        #expect(try fixture.store.schema() == Schema(ckdb: expected) && zone.records(matching: query).records.isEmpty)
        try await fixture.store.setSchema(environment: .development)
        try await zone.buildIndexes(for: Query("Note", where: .equal("price", 1)))
        let bare = try Schema(ckdb: "DEFINE SCHEMA RECORD TYPE Note (price DOUBLE)")
        try await fixture.store.setSchema(bare)
        #expect(try fixture.store.schema() == bare && fixture.store.statistics().tableBytes["entries"] == 0)
    }

    @Test func productionTakesOnlyWhatIsDeclaredAndSurvivesAReplay() async throws {
        let (fixture, copy) = (try await Fixture(), try Scratch())
        try await fixture.zone.save(note("old", ["legacy": 1, "title": "red"]))
        try await fixture.zone.buildIndexes(for: Query("Note", where: .equal("legacy", 1)))
        try await fixture.store.setSchema(Schema(ckdb: Self.clean), environment: .production)
        #expect(try fixture.store.statistics().tableBytes["entries"] == 0)
        try await copy.open().replay(fixture.store.exported())
        for zone in [fixture.zone, try copy.open().chats] {
            try await zone.modify(
                saving: [note("old", ["rank": 1]), note("new", ["summary": "red", "grant": 1])],
                savePolicy: .changedKeys)
            await expectError(.invalidArguments, mentioning: "legacy") { try await zone.save(note("x", ["legacy": 1])) }
            await expectError(.invalidArguments, mentioning: "Task") { try await zone.save(note("x", type: "Task")) }
            #expect(try zone.records(matching: Query("Note", where: .anyWord(of: "red"))).records.map(\.id) == ["old"])
            let refused = [
                (Query("Note", where: .equal("summary", "x")), "summary of Note is not QUERYABLE"),
                (Query("Note", sortedBy: [.ascending("rank")]), "not SORTABLE"),
                (Query("Note", where: .anyWord(of: "x", in: "summary")), "not SEARCHABLE"),
                (Query("Note", where: .list("list", contains: "x")), "ENCRYPTED"),
                (Query("Note", sortedBy: [.ascending(.modificationDate)]), "___modTime"),
                (Query("Task"), "no record type"),
            ]
            for (query, finding) in refused {
                await expectError(.invalidArguments, mentioning: finding) { try zone.records(matching: query) }
            }
        }
    }

    @Test(arguments: [
        ("summary         STRING,", "", "drops the field Note.summary"),
        ("INT64", "DOUBLE", "Note.rank from INT64 to DOUBLE"), ("Note", "Memo", "drops the type Note"),
    ])
    func productionRefusesToLoseOrRetypeAField(old: String, new: String, finding: String) async throws {
        let fixture = try await Fixture()
        try await fixture.store.setSchema(Schema(ckdb: Self.clean), environment: .production)
        let changed = try Schema(ckdb: Self.clean.replacingOccurrences(of: old, with: new))
        await expectError(.invalidArguments, mentioning: finding) { try await fixture.store.setSchema(changed) }
        #expect(try fixture.store.schema().ckdb == Self.clean)
        try await fixture.store.setSchema(
            Schema(ckdb: Self.clean.replacingOccurrences(of: "cover ", with: "extra BYTES, cover ")))
        #expect(try fixture.store.schema().ckdb.contains("extra"))
    }

    @Test func aValueFromBeforeItsFieldWasRetypedCountsAsAbsent() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("a", ["rank": "high"]), note("b", ["title": ["x"]])])
        try await fixture.store.setSchema(Schema(ckdb: Self.clean))
        try await fixture.zone.save(note("c", ["rank": 2, "title": "x"]))
        for predicate in ["rank > 0", "rank != 1", "title == 'x'"] {
            let query = Query("Note", where: try Filter(predicate))
            try await fixture.zone.buildIndexes(for: query)
            for isIndexed in [true, false] {
                #expect(
                    try fixture.zone.page(of: query, limit: nil, cursor: nil, usingIndexes: isIndexed).records.map(\.id)
                        == ["c"])
            }
        }
    }
}
