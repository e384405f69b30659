import Foundation
import Testing
import ZoneLog

@Suite struct FieldOperationTests {
    static let cases: [(before: Value?, operation: FieldOperation, after: Value?)] = [
        (nil, .increment("k"), 1), (5, .increment("k", by: -7), -2), (0.5, .increment("k", by: 2), 2.5),
        (nil, .increment("k", by: 0.25), 0.25), (nil, .add(["a", "b", "a"], to: "k"), ["a", "b"]),
        (["b", "b"], .add(["B", "b", "a"], to: "k"), ["b", "b", "B", "a"]),
        ([1.0], .add([1, 2], to: "k"), [1.0, 2.0]),
        (["a", "b", "a"], .remove(["a", "c"], from: "k"), ["b"]), (nil, .remove(["a"], from: "k"), nil),
        ([1], .remove([1], from: "k"), .list(Value.List([], of: .int64))),
        (
            [.reference(to: "x", action: .deleteSelf), .reference(to: "y")], .remove([.reference(to: "x")], from: "k"),
            [.reference(to: "y")]
        ),
    ]

    @Test(arguments: cases.indices) func anOperationChangesTheServersField(index: Int) async throws {
        let (fixture, (before, operation, after)) = (try await Fixture(), Self.cases[index])
        var record = note("a", ["j": 1, "l": 2])
        record["k"] = before
        try await fixture.zone.save(record)
        let saved = try await fixture.zone.update("a", operation)
        #expect(saved["k"] == after && saved["j"] == 1 && saved["l"] == 2)
        #expect(try fixture.zone.history().events.last?.change.record == saved)
    }

    static let refusals: [(before: Value, operation: FieldOperation, reason: String)] = [
        (.int64(.max), .increment("k"), "overflow"), (1e308, .increment("k", by: 1e308), "overflow"),
        (1, .increment("k", by: 0.5), "whole"), ("a", .increment("k"), "not a number"),
        ([1], .increment("k"), "not a number"),
        (1, .add([1], to: "k"), "not a list"), ([1], .remove(["a"], from: "k"), "another type"),
        (0.5, .increment("k", by: .nan), "finite"), ([1], .add([1, "a"], to: "k"), "mixed"),
        (1, .increment("no good"), "must start"),
    ]

    @Test(arguments: refusals.indices) func oneThatDoesNotSuitItsFieldChangesNothing(index: Int) async throws {
        let (fixture, (before, operation, reason)) = (try await Fixture(), Self.refusals[index])
        let saved = try await fixture.zone.save(note("a", ["k": before]))
        await expectError(.invalidArguments, mentioning: reason) {
            try await fixture.zone.update("a", .increment("j"), operation)
        }
        #expect(try fixture.zone.record(for: "a") == saved)
    }

    @Test func operationsGoWithASaveOfAnyPolicyAndApplyOnce() async throws {
        let fixture = try await Fixture()
        defer { withExtendedLifetime(fixture) {} }
        let zone = fixture.zone
        await expectError(.unknownItem) { try await zone.update("a", .increment("n")) }
        let first = try await zone.modify([.save(note("a", ["t": "x"]), applying: [.increment("n", by: 5)])])
            .savedRecords[0]
        try await zone.update("a", .increment("n"))
        var stale = first
        stale["t"] = nil
        let once = ModifyOptions(requestID: "r")
        for _ in 0..<2 {
            try await zone.modify([.save(stale, savePolicy: .replace, applying: [.increment("n")])], options: once)
        }
        #expect(try zone.record(for: "a").fields == ["n": 7])
        await expectError(.invalidArguments, mentioning: "other contents") {
            try await zone.modify(
                [.save(stale, savePolicy: .replace, applying: [.increment("n", by: 2)])], options: once)
        }
        await expectError(.serverRecordChanged) {
            try await zone.modify([.save(stale, savePolicy: .ifServerRecordUnchanged, applying: [.increment("n")])])
        }
        await expectError(.invalidArguments, mentioning: "twice") {
            try await zone.modify([.save(note("a", ["n": 1]), applying: [.increment("n")])])
        }
    }

    @Test func anAbsentFieldTakesTheSchemasType() async throws {
        let fixture = try await Fixture()
        defer { withExtendedLifetime(fixture) {} }
        let zone = fixture.zone
        try await zone.modify(saving: [note("a", ["x": 0.5, "xs": [0.5]]), note("b")])
        #expect(try await zone.update("b", .increment("x"), .add([2], to: "xs")).fields == ["x": 1.0, "xs": [2.0]])
    }

    @Test func theWebAndTheCommandLineTakeThem() async throws {
        func operation(_ fields: String) -> String {
            #"{"operationType":"forceUpdate","record":{"recordName":"a","recordType":"Note","fields":{\#(fields)}}}"#
        }
        let good = operation(#""n":{"increment":2},"tags":{"add":["x"]},"at":{"add":[5],"type":"TIMESTAMP_LIST"}"#)
        try await Site.run { site in
            try await site.modify(good)
            let fields = try await site.modify(operation(#""n":{"increment":-3},"at":{"remove":[5]}"#))[0]["fields"]
            #expect(fields["n"]["value"].text == "-1" && fields["at"]["value"].text == "[]")
            for (bad, reason) in [
                (#"{"increment":"1"}"#, "a number"), (#"{"increment":true}"#, "a number"), (#"{"add":1}"#, "an array"),
                (#"{"value":0,"increment":1}"#, "only one"), (#"{"add":[],"remove":[]}"#, "only one"),
            ] {
                let refusal = try await site.modify(operation(#""k":\#(bad)"#))[0]
                #expect(refusal["reason"].string?.contains(reason) == true, "\(refusal.text)")
            }
        }
        let line = #"{"operations":[\#(good)]}"# + "\n"
        let saved = try await Tool().run("modify", "store", "Z", "--json", input: line + line).lines()
        #expect(saved.map { $0["records"].first["fields"]["n"]["value"].text } == ["2", "4"])
        #expect(saved.last?["records"].first["fields"]["tags"]["value"].text == #"["x"]"#)
    }
}
