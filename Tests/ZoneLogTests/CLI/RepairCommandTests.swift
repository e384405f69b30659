import Foundation
import Testing
import ZoneLogReplica

struct RepairCommandTests {
    private func imported() async throws -> Tool {
        let tool = try Tool()
        func title(_ text: String) -> String { #""title":{"value":"\#(text)"}"# }
        let batches = [
            batch(
                operation("create", "a", fields: title("A")), operation("create", "b", fields: title("B")),
                extras: #""time":"2024-03-01","user":"bo","device":"old","#),
            batch(
                operation("forceUpdate", "a", fields: title("")), operation("forceUpdate", "b", fields: title("")),
                extras: #""time":"2024-03-02","user":"cy","#),
            batch(operation("forceUpdate", "b", fields: title("Mine")), extras: #""time":"2024-03-03","#),
        ]
        let outcome = try await tool.run(
            "modify", "store", "Notes", "--import", "--device", "usual", input: batches.joined(separator: "\n"))
        try #require(outcome.status == 0, "\(outcome.errors)")
        return tool
    }

    @Test func anImportKeepsItsAuthorsAndARevertUndoesOne() async throws {
        let tool = try await imported()
        func authors(_ options: String = "") async throws -> [String] {
            try await tool.shell("zonelog log store Notes --json \(options)").lines().map {
                "\($0["user"].string ?? "") \($0["device"].string ?? "")"
            }
        }
        #expect(try await authors() == ["bo old", "cy usual", "local usual"])
        #expect(try await authors("--by-device usual --by-user cy") == ["cy usual"])
        #expect(try await authors("--keys rank") == [])

        for options in ["--dry-run", ""] {
            let outcome = try await tool.shell("zonelog revert store Notes --since 0 --by-user cy --json \(options)")
            let lines = try outcome.lines()
            #expect(
                outcome.status == 0 && lines.count == 1
                    && lines[0]["records"].first["fields"]["title"]["value"].string == "A")
            #expect(
                lines[0]["conflicts"].array.map { [$0["recordName"].string, $0["field"].string] } == [["b", "title"]])
            #expect(try await authors().count == (options.isEmpty ? 4 : 3))
        }
        #expect(try await tool.run("revert", "store", "Notes").status == 2)
        #expect(try await tool.run("revert", "store", "Notes", "--since", "now").output.contains("No commit matches"))
        try await tool.run("users", "store", "--erase", "bo")
        #expect(try await tool.run("verify", "store").status == 0)
        #expect(try await !tool.shell("zonelog export store").output.contains(#""bo""#))
    }

    @Test func rehearseAndBenchPrintTheirContracts() async throws {
        let tool = try await imported()
        let rules = #"[{"name":"titled","recordType":"Note","operations":["update"],"require":"$new.title != ''"}]"#
        let outcome = try await tool.run("rehearse", "store", "-", "Notes", "--json", input: rules)
        #expect(
            try outcome.lines().map {
                "\($0["zoneID"]["zoneName"].string ?? "") \($0["sequence"].int ?? 0) \($0["user"].string ?? "") \($0["rule"].string ?? "")"
            } == ["Notes 3 cy titled", "Notes 4 cy titled"])
        #expect(outcome.status == 0 && outcome.errors.hasSuffix("titled: 2 refusals\n"))
        #expect(try await tool.run("rehearse", "store", "-", "Nope", input: rules).errors.contains("zoneNotFound"))
        let timings = try await tool.run("bench", "store", "--json").lines()
        #expect(timings.strings == ["token 2", "changes 2", "backfill 2", "playback 5", "snapshot 2"])
    }

    @Test func sqliteKeepsNamesAndValuesAsDataAndOverwritesNothing() async throws {
        let fixture = try await Fixture()
        let (tool, sly) = (try Tool(in: fixture.scratch), "'); DROP TABLE events; --\0\"")
        let wide = Dictionary(uniqueKeysWithValues: (0..<2_100).map { ("k\($0)", Value.int64($0)) })
        try await fixture.zone.modify(saving: [
            note(
                sly,
                [
                    "title": .string(sly), "Title": "007", "recordname": 1, "select": 0.5, "due": .date(day(0)),
                    "tags": ["a"], "bytes": .bytes(Data([0, 255])),
                ]),
            note("b", type: "note"), note("c", type: "Events"), note("d", type: "sqlite_master"),
            note("e", type: "Wide", wide),
        ])
        try await fixture.zone.delete("b")
        try await fixture.store.privateDatabase(for: "bo").defaultZone.save(note("his"))
        #expect(
            try await tool.run("export", "store", "Chats", "--user", "ann", "--sqlite", "then.db", "--at", "5").status
                == 0)
        #expect(try await tool.run("export", "store", "--sqlite", "now.db").status == 0)
        let script = #"""
            import sqlite3
            then, now = sqlite3.connect("then.db"), sqlite3.connect("now.db")
            print(then.execute('select recordName, Title, title_2, recordname_2, "select", due, tags, bytes from Note').fetchall())
            print(then.execute('select recordType, "table" from _names where key is null order by 1').fetchall())
            print(then.execute("select k0, json_extract(_more, '$.k999') from Wide").fetchall())
            print([db.execute("select count(*), max(kind) from events").fetchone() for db in (then, now)])
            print(now.execute("select _owner from Note order by 1").fetchall())
            """#
        let shown = try await tool.shell("python3 -", input: Data(script.utf8))
        let text = #"'\'); DROP TABLE events; --\x00"'"#
        #expect(
            shown.output == """
                [(\(text), '007', \(text), 1, 0.5, '2023-11-14T22:13:20.000000Z', '["a"]', b'\\x00\\xff')]
                [('Events', 'Events_2'), ('Note', 'Note'), ('Wide', 'Wide'), ('note', 'note_2'), ('sqlite_master', '_sqlite_master')]
                [(0, 999)]
                [(5, 'created'), (7, 'deleted')]
                [('ann',), ('bo',)]

                """, "\(shown.errors)")
        let refused = try await tool.shell(
            "echo mine > taken; ln -s nowhere link; for f in taken link; do zonelog export store --sqlite $f; done; cat taken; ls -A"
        )
        #expect(refused.output == "mine\nlink\nnow.db\nstore\ntaken\nthen.db\n" && refused.errors.contains("exists"))
    }

    @Test func aDevicesFilesAreReadUnchangedAndHeldAgainstTheStore() async throws {
        let fixture = try await Fixture()
        let tool = try Tool(in: fixture.scratch)
        try await fixture.zone.modify(saving: [note("a"), note("b"), note("c")])
        try await fixture.store.setRules([
            Rule(name: "no", recordType: "Bad", operations: [.create], require: "$user != $owner")
        ])
        let phone = try Replica(
            at: fixture.scratch.url.appending(path: "phone"), transport: StoreTransport(fixture.store, user: "ann"))
        try await phone.createZone(named: "Chats").save(note("refused", type: "Bad"))
        try await phone.sync()
        try await phone.chats.save(note("unsent", ["text": "\u{1B}[2J"]))
        try await fixture.zone.delete("c")
        // It is taken while the app runs, so its last writes are in the write-ahead log.
        let outcome = try await tool.shell(
            """
            cp -r phone report; python3 -c "import sqlite3, os; db = sqlite3.connect('report/replica.sqlite'); db.execute('delete from records where name = ?', (b'b',)); db.commit(); os._exit(0)"
            before=$(ls -l --full-time report; cksum report/replica*)
            zonelog device report --against store --json && [ "$before" = "$(ls -l --full-time report; cksum report/replica*)" ]
            """)
        let lines = try outcome.lines()
        #expect(outcome.status == 0 && lines[0]["user"].string == "ann", "\(outcome.errors)")
        #expect(
            lines.compactMap { line in line["recordName"].string.map { "\(line["kind"].string ?? "") \($0)" } } == [
                "pending unsent", "rejected refused", "difference b",
            ])
        let text = try await tool.run("device", "report").output
        #expect(text.contains("1 edit pending, and 1 rejected") && !text.contains("\u{1B}"))
        #expect(try await tool.run("device", "store").errors.contains("incompatibleStore"))
        #expect(try await tool.run("device", "nowhere").errors.contains("storeNotFound"))

        let old = URL(filePath: #filePath).appending(path: "../../../Compatibility/format-1/replica").standardized
        let report = try ReplicaReport(at: old)
        #expect(!report.pendingEdits.isEmpty && FileManager.default.fileExists(atPath: old.path + "/data.mdb"))
    }
}

extension [JSON] {
    fileprivate var strings: [String] { map { "\($0["name"].string ?? "") \($0["events"].int ?? -1)" } }
}
