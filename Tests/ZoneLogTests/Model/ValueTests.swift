import Foundation
import Testing
import ZoneLog

/// Every kind of value, at its edges.
let awkwardValues: [Value] = {
    var place = Location(latitude: -90, longitude: 180)
    (place.altitude, place.speed, place.timestamp) = (-0.0, 3.5, Date(timeIntervalSince1970: 1.000_001))
    let singles: [Value] = [
        "", "e\u{301}\u{0}\"\\\n\u{2028}\u{1B}👩‍👩‍👧", .string(String(repeating: "long ", count: 5_000)), 0, .int64(.min),
        .int64(.max),
        0.1, 1.0, .double(-0.0), .double(.leastNonzeroMagnitude), .double(.greatestFiniteMagnitude),
        .date(Date(timeIntervalSince1970: 1_700_000_000.000_001)),
        .date(Date(timeIntervalSince1970: 1_700_000_000.000_002)),
        .date(Date(timeIntervalSince1970: -1_234_567.891)), .date(.distantPast), .date(.distantFuture),
        .bytes(Data()), .bytes(Data(0...255)), .location(place), .location(Location(latitude: 0, longitude: 0)),
        .reference(to: "dangling"), .reference(to: "other", action: .deleteSelf),
    ]
    return singles + singles.map { [$0, $0] } + [[]] + Value.Kind.allCases.map { .list(Value.List([], of: $0)) }
}()

func awkwardFields() -> [String: Value] {
    Dictionary(uniqueKeysWithValues: awkwardValues.enumerated().map { ("f\($0)", $1) })
}

@Suite struct ValueTests {
    @Test func valuesComeBackExactly() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("a", awkwardFields()))
        let record = try fixture.zone.record(for: "a")
        #expect(record.fields.count == awkwardValues.count)
        // Reflection does not go through the encoding under test, as `==` does.
        func dumped(_ value: Value?) -> String {
            var text = ""
            let blobs = value.map { $0.list.map(Array.init) ?? [$0] }?.compactMap(\.bytes) ?? []
            if blobs.isEmpty { dump(value, to: &text) } else { dump(blobs.map(Array.init), to: &text) }
            return text
        }
        for (index, value) in awkwardValues.enumerated() { #expect(dumped(record["f\(index)"]) == dumped(value)) }
    }

    @Test func equalityIsExact() {
        #expect(Set(awkwardValues).count == awkwardValues.count)
        #expect(Value.string("caf\u{E9}") != .string("cafe\u{301}"))
    }

    @Test(arguments: [
        Value.double(.nan), .double(.infinity), [1.0, .double(-.infinity)], [1, "mixed"], [[1]],
        .list(Value.List([1], of: .string)), .date(Date(timeIntervalSince1970: .nan)),
        .date(Date(timeIntervalSince1970: 1e300)),
        .location(Location(latitude: 90.1, longitude: 0)), .location(Location(latitude: 0, longitude: .nan)),
    ])
    func impossibleValuesAreRefused(value: Value) async throws {
        #expect(!value.description.isEmpty)
        let fixture = try await Fixture()
        await expectError(.invalidArguments, mentioning: "price", "\"a\"") {
            try await fixture.zone.save(note("a", ["price": value]))
        }
    }

    @Test(arguments: ["1st", "_x", "a-b", "a b", "é", "a@"])
    func keysAndTypesFollowCloudKitsRule(name: String) async throws {
        let fixture = try await Fixture()
        await expectError(.invalidArguments, mentioning: "field key") {
            try await fixture.zone.save(note("a", [name: 1]))
        }
        await expectError(.invalidArguments, mentioning: "record type") {
            try await fixture.zone.save(note("a", type: name))
        }
    }

    @Test func aRecordIsAValueAndOutlivesItsStore() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("a", ["x": 1]))
        var original = try fixture.zone.record(for: "a")
        fixture.store.close()
        original["y"] = 2
        var copy = original
        copy["x"] = nil
        #expect(original.fields == ["x": 1, "y": 2])
        #expect(copy.fields == ["y": 2])
        #expect(copy.changedKeys == ["x", "y"])
    }
}
