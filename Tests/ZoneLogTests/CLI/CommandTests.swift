import Foundation
import Testing

@Suite struct CommandTests {
    let tool: Tool

    init() async throws {
        tool = try Tool()
        let input =
            batch(
                operation("create", "a", fields: #""title":{"value":"Milk"}"#), operation("create", "b"),
                extras: #""time":"2024-01-01","#)
            + batch(
                operation("forceUpdate", "a", fields: #""title":{"value":"Oat\u001b[2J"}"#),
                extras: #""time":"2024-02-01","#)
            + batch(operation("forceDelete", "b"), operation("create", "c"), extras: #""time":1709251200000,"#)
        let outcome = try await tool.run("modify", "store", "Z", input: input)
        try #require(outcome.status == 0 && outcome.errors == "Created a store in store\n")
    }

    @Test func changesPageAndResume() async throws {
        let first = try await tool.run("changes", "store", "Z", "--json", "--limit", "1").lines()
        #expect(first.map(\.keys) == [["moreComing", "records", "syncToken"]])
        let rest = try await tool.run(
            "changes", "store", "Z", "--json", "--since", #require(first[0]["syncToken"].string))
        #expect(try rest.recordNames() == ["c"])
        #expect(try await tool.run("token", "store", "Z").output == (rest.lines()[0]["syncToken"].string ?? "") + "\n")
        #expect(
            try await tool.run("changes", "store", "--json").lines()[0]["zones"].array.map(
                \.["zoneID"]["zoneName"].string) == ["Z"])
        #expect(try await tool.run("backfill", "store", "Z", "--json", "--page-size=1").recordNames() == ["c", "a"])
    }

    @Test func theLogShowsOldAndNewValuesBetweenPoints() async throws {
        let text = try await tool.run("log", "store", "Z", "--since", "2024-01-15", "--until", "3").output
        #expect(text.contains(#"title  "Milk" ⇒ "Oat\u{1b}[2J""#))
        let commits = try await tool.run("log", "store", "Z", "--json").lines()
        #expect(commits.map { $0["events"].array.map(\.["sequence"].int) } == [[1, 2], [3], [4, 5]])
        #expect(commits.last?["time"].int == 1_709_251_200_000)
    }

    @Test(arguments: [
        "fetch store Z a", "changes store Z", "backfill store Z", "log store Z --json", "fetch store $'\\e[2J' a",
        "$'\\e[2J'",
    ])
    func controlCharactersNeverReachTheTerminal(command: String) async throws {
        let outcome = try await tool.shell("zonelog " + command)
        #expect((outcome.output + outcome.errors).contains("[2J"))
        #expect(!(outcome.output + outcome.errors).unicodeScalars.contains("\u{1B}"))
    }

    @Test func zonesAreCreatedDeletedAndPurged() async throws {
        for change in ["--create=Y", "--create=X", "--delete=Z", "--purge=X"] {
            #expect(try await tool.run("zones", "store", change).status == 0)
        }
        let zones = try await tool.run("zones", "store", "--json").lines()[0]["zones"].array
        #expect(zones.map(\.["zoneID"]["zoneName"].string) == ["_defaultZone", "Y"])
    }

    @Test(arguments: [
        ("chnages", 2, "Did you mean changes?"), ("changes store Z --sinse x", 2, "Did you mean --since?"),
        ("fetch store Z", 2, "needs NAME"),
        ("changes store Z --limit 0", 2, "--limit"), ("log store Z --since tuesday", 2, "tuesday"),
        ("changes store Z --since junk", 1, "zonelog: invalidArguments: "),
        ("fetch store Z a nope", 1, "zonelog: unknownItem: "),
        ("changes store Z --user bob", 1, "zonelog: zoneNotFound: "), ("token nowhere", 1, "zonelog: storeNotFound: "),
        ("modify nowhere Z missing.json", 1, "missing.json"), ("modify nowhere Z <<< junk", 1, "Line 1"),
        ("changes store Z > /dev/full", 1, "Could not write"),
    ])
    func aFailureNamesItsCause(command: String, status: Int32, finding: String) async throws {
        let outcome = try await tool.shell("zonelog " + command)
        #expect(outcome.status == status)
        #expect(outcome.errors.contains(finding), "\(outcome.errors)")
        #expect(try FileManager.default.contentsOfDirectory(atPath: tool.scratch.url.path) == ["store"])
    }

    @Test func modifyStopsAtTheFirstBadBatch() async throws {
        let input =
            batch(operation("create", "d")) + "\n" + batch(operation("create", "e"), operation("create", "a"))
            + batch(operation("create", "f"))
        let outcome = try await tool.run("modify", "store", "Z", "--json", input: input)
        #expect(outcome.status == 1)
        #expect(outcome.errors.hasPrefix("zonelog: serverRecordChanged: Line 3: "))
        #expect(outcome.errors.hasSuffix("1 batch was committed.\n"))
        #expect(
            try outcome.lines()[1]["records"].array.map(\.["serverErrorCode"].string) == ["ATOMIC_ERROR", "CONFLICT"])
        #expect(try await tool.run("changes", "store", "Z", "--json").recordNames() == ["a", "c", "d"])
    }

    @Test func everyCommandHasHelpWithAnExample() async throws {
        let names = try await tool.run("--help").output.matches(of: #/\n  ([a-z]+) /#).map { String($0.1) }
        #expect(names.count >= 8)
        for name in names {
            let examples = try await tool.run(name, "--help").output.split(separator: "Example").last
            #expect(examples?.contains("zonelog \(name) ") == true)
        }
    }

    @Test func theDemosSuggestionsRunAndAClosedPipeIsQuiet() async throws {
        let demo = try await tool.run("demo", "it's a store", "--events", "4000").output
        #expect(["Token at now", "Changes", "Full playback"].allSatisfy(demo.contains))
        let suggestions = try #require(demo.split(separator: "Try next:").last)
        let tried = try await tool.shell("set -e\n" + suggestions)
        #expect(tried.status == 0 && tried.output.contains("general"))
        let piped = try await tool.shell("set -o pipefail; zonelog log \"it's a store\" Chats | head -1")
        #expect(piped.status == 0 && piped.errors.isEmpty)
    }

    @Test func credentialsAreListedAndRevokedOneByOne() async throws {
        let outcome = try await tool.shell(
            """
            set -e
            first=$(zonelog credential store user ann); zonelog credential store user ann --role Mod >/dev/null
            zonelog credential store user ann --revoke --only "$first" >/dev/null
            zonelog credential store list --json
            zonelog credential store api --revoke
            """)
        #expect(try outcome.lines().map { $0["roles"].text } == [#"["Mod"]"#])
        #expect(outcome.status == 1 && outcome.errors.contains("unknownItem"))
    }
}
