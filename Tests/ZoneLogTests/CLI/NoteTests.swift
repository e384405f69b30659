import Foundation
import Testing

/// What the tool says when an answer is right but would mislead. The zone's commits are events 1, 2 to 4, and 5 to 6.
@Suite struct NoteTests {
    let tool: Tool

    init() async throws {
        tool = try Tool()
        func save(_ name: String, _ number: Int) -> String {
            operation("forceUpdate", name, fields: #""reactions":{"value":\#(number)}"#)
        }
        try await tool.run(
            "modify", "store", "Notes",
            input: batch(save("a", 1)) + batch(save("a", 2), save("b", 2), save("c", 2))
                + batch(save("a", 3), operation("forceDelete", "b")))
    }

    @Test(arguments: [
        ("fetch store Notes a --at", "--at"), ("show store Notes --at", "--at"), ("token store Notes --at", "--at"),
        ("blame store Notes a --at", "--at"), ("query store Notes Note --at", "--at"),
        ("log store Notes --since", "--since"), ("log store Notes --until", "--until"),
        ("diff store Notes", "FROM"), ("diff store Notes 0", "TO"),
        ("bisect store Notes Note 'reactions > 0' --until", "--until"),
        ("export store Notes --until", "--until"), ("export store --until", "--until"),
        ("export store Notes --at", "--at"), ("export store Notes --sqlite $(mktemp -u -p .) --until", "--until"),
        ("export store >all; zonelog replay all $(mktemp -d -p .) --until", "--until"),
    ])
    func aSequenceNumberThatEndsNoCommitIsNoted(command: String, role: String) async throws {
        func notes(_ point: String) async throws -> [Substring] {
            let outcome = try await tool.shell("zonelog \(command) \(point)")
            #expect(outcome.status == 0, "\(outcome.errors)")
            return outcome.errors.split(separator: "\n").filter { $0.hasPrefix(role) }
        }
        let inside = "is inside the commit of events 2 to 4, so it means 1, before that commit."
        #expect(try await notes("3") == ["\(role) 3 \(inside) The point that includes it is 4."])
        #expect(try await notes("4") == [])
        let past = "is past the zone's end, so it means 6, the last event."
        #expect(try await notes("20230613") == ["\(role) 20230613 \(past) For a date, write 2023-06-13."])
        #expect(try await notes("now") == [])
    }

    @Test func compactNotesWhatItRoundsAndNotWhatItRefuses() async throws {
        #expect(
            try await tool.run("compact", "store", "Notes", "--before", "3").errors.hasPrefix(
                "--before 3 is inside the commit of events 2 to 4, so it means 1,"))
        #expect(
            try await tool.run("compact", "store", "Notes", "--before", "7").errors.hasPrefix(
                "zonelog: invalidArguments: There is no event 7"))
    }

    @Test(arguments: [(1_709_283_600, true), (1_709_283_600_000, false)])
    func aTimeThatLooksLikeSecondsIsNoted(time: Int, isNoted: Bool) async throws {
        let input = #"{"time":\#(time),"operations":[\#(operation("create", "a"))]}"#
        let outcome = try await tool.run("modify", "store", "Old", input: input)
        #expect(outcome.status == 0 && outcome.errors.contains("read as milliseconds") == isNoted)
    }

    @Test(arguments: [
        ("Note", "$new.reactions > $parent.reactions OR $new.parent == nil", ""),
        ("note", "reactions > 0", "is for the type note, which the schema lacks. Did you mean Note?"),
        ("Note", "Reactions > 0", "reads the field Reactions, which the schema lacks. Did you mean reactions?"),
        ("Note", "$new.Parent == nil", "reads the field Parent, which the schema lacks. Did you mean parent?"),
    ])
    func aRuleThatNamesWhatTheSchemaLacksIsNoted(type: String, test: String, note: String) async throws {
        let rules = #"[{"name":"r","recordType":"\#(type)","operations":["create"],"require":"\#(test)"}]"#
        let outcome = try await tool.run("rules", "store", "--import", "-", input: rules)
        #expect(outcome.status == 0 && outcome.errors == (note.isEmpty ? "" : "Note: the rule \"r\" \(note)\n"))
    }

    @Test func rulesInAnotherEncodingAreRefused() async throws {
        let rules = #"[{"name":"r","recordType":"Note","operations":["create"],"require":"t != 'Café'"}]"#
        let outcome = try await tool.shell(
            "zonelog rules store --import -", input: #require(rules.data(using: .windowsCP1252)))
        #expect(outcome.status == 1 && outcome.errors.contains("Line 1: The JSON is not valid UTF-8"))
    }

    @Test func aNoteLeavesTheAnswerAsItIs() async throws {
        let rounded = try await tool.run("fetch", "store", "Notes", "a", "--json", "--at", "2")
        #expect(try rounded.lines()[0]["records"].first["fields"]["reactions"]["value"].int == 1)
        #expect(
            try await tool.run("show", "store", "Notes", "--at", "7").errors
                == "--at 7 is past the zone's end, so it means 6, the last event.\n")
    }

    @Test func nowIsAPointAndWhereADiffEnds() async throws {
        #expect(try await tool.run("diff", "store", "Notes", "4", "now", "--json").recordNames() == ["a", "b"])
        #expect(try await tool.run("diff", "store", "Notes", "4", "--json").recordNames() == ["a", "b"])
        try await tool.run("modify", "store", "Other", input: batch(operation("create", "x")))
        #expect(try await tool.run("export", "store", "--until", "now").output == tool.run("export", "store").output)
        #expect(try await tool.run("compact", "store", "--before", "now", "--json").lines()[0]["events"].int == 4)
    }

    @Test func otherUsersAreNamedWhereTheStoreLooksEmpty() async throws {
        for user in ["ann", "bo\u{1B}", "cy"] { try await tool.run("zones", "store", "--create", "Z", "--user", user) }
        #expect(try await tool.run("zones", "store").errors == "")
        let listed = try await tool.run("zones", "store", "--user", "di")
        #expect(listed.status == 0 && listed.errors.contains(#"Other users have zones: "ann", "bo"#))
        #expect(listed.errors.hasSuffix(#""cy" and 1 more. Choose one with --user NAME.\#n"#))
        #expect(!listed.errors.contains("\u{1B}"))
        let missing = try await tool.run("show", "store", "Notes", "--user", "ann")
        #expect(missing.status == 1 && missing.errors.hasPrefix("zonelog: zoneNotFound: "))
        #expect(missing.errors.hasSuffix(#"a zone of that name: "local". Choose one with --user NAME.\#n"#))
    }

    @Test func namesThatTheSchemaLacksGetASuggestion() async throws {
        let (field, type) = (
            "The schema has no reactons. Did you mean reactions?\n", "The schema has no Nite. Did you mean Note?\n"
        )
        let bisect = try await tool.run("bisect", "store", "Notes", "Note", "reactons > 1")
        #expect(bisect.status == 1 && bisect.errors.hasPrefix(field))
        #expect(try await tool.run("query", "store", "Notes", "Note", "reactons > 1").errors == field)
        #expect(try await tool.run("changes", "store", "Notes", "--types", "Note,Nite").errors == type)
        #expect(try await tool.run("fetch", "store", "Notes", "a", "--keys", "reactons").errors == field)
        #expect(try await tool.run("show", "store", "Notes", "--types", "Note", "--keys", "reactions").errors == "")
    }

    @Test func blameSaysWhenARecordWasDeleted() async throws {
        let gone = try await tool.run("blame", "store", "Notes", "b")
        #expect(gone.status == 1 && gone.errors.hasPrefix("zonelog: unknownItem: "))
        #expect(gone.errors.contains("deleted at event 6, ") && gone.errors.hasSuffix("use --at 4.\n"))
        #expect(try await tool.run("blame", "store", "Notes", "b", "--at", "4").status == 0)
        #expect(try await tool.run("blame", "store", "Notes", "b", "--at", "1").errors.hasSuffix("record \"b\".\n"))
    }

    @Test func bisectShowsWhatTheCommandNamesAndEachKindOfEvent() async throws {
        let operations =
            (0..<50).map { operation("create", "n\($0)") } + [operation("forceDelete", "c")]
            + [operation("forceUpdate", "a", fields: #""reactions":{"value":9}"#)]
        try await tool.run("modify", "store", "Notes", input: batch(operations.joined(separator: ",")))
        let check = #"! zonelog fetch store Notes n42 --at "$ZONELOG_POINT""#
        let output = try await tool.shell("zonelog bisect store Notes --run '\(check)'").output
        let events = output.split(separator: "\n").filter { $0.hasPrefix("  #") }
        #expect(events.count == 20 && events.first?.hasSuffix("created Note n42") == true)
        #expect(output.contains("updated Note a\n") && output.contains("deleted Note c\n"))
        #expect(output.contains("Showing 20 of 52 events: first the 1 that the command names"))
        #expect(output.contains("The commit has 50 created Note, 1 deleted Note, 1 updated Note.\n"))
        #expect(
            try await tool.run("bisect", "store", "Notes", "Note", "reactions > 8").output.contains(
                "Showing 1 of 52 events: the matches."))
    }
}
