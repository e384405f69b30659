import Foundation
import Testing
import ZoneLog
import ZoneLogWire

@Suite struct WireTests {
    func decoded(_ text: String) throws -> ModifyBody {
        try ModifyBody(json: Data(text.utf8), zone: ZoneID(name: "Z", owner: "ann"))
    }

    func fields(_ json: String) throws -> [String: Value] {
        guard
            case .save(let record, _) = try decoded(batch(operation("create", "a", fields: json))).modifications[0]
                .action
        else { return [:] }
        return record.fields
    }

    @Test func whatIsWrittenReadsBackExceptForFractionsOfAMillisecond() async throws {
        let fixture = try await Fixture()
        let exact = awkwardFields().filter { _, value in
            let single = value.list?.first ?? value
            return single.date == nil && single.location?.timestamp == nil
        }.merging(["when": .date(Date(wireMilliseconds: -1_234_567_891))]) { $1 }
        for record in [note("a", exact), try await fixture.zone.save(note("a", exact))] {
            var json = JSONWriter()
            json.record(record)
            let body = try decoded(
                batch(#"{"operationType":"create","record":\#(String(decoding: json.bytes, as: UTF8.self))}"#))
            guard case .save(let read, _) = body.modifications[0].action else { throw CancellationError() }
            #expect(read.fields == exact)
            #expect(!json.bytes.contains { $0 < 0x20 })
        }
    }

    @Test(
        arguments: [
            (#""x""#, "x"), ("9007199254740993", 9_007_199_254_740_993), ("1.5", 1.5), ("true", 1),
            ("[1, 2.5]", [1.0, 2.5]), ("[]", []),
            (#"{"recordName":"b","action":"DELETE_SELF"}"#, .reference(to: "b", action: .deleteSelf)),
            (#"{"latitude":1,"longitude":2}"#, .location(Location(latitude: 1, longitude: 2))),
            (#""1970-01-01T00:00:01Z","type":"TIMESTAMP""#, .date(Date(timeIntervalSince1970: 1))),
            (#"2,"type":"NUMBER_DOUBLE""#, 2.0),
        ] as [(String, Value)])
    func aValuesShapeOrTypeDecidesItsKind(json: String, expected: Value) throws {
        #expect(try fields(#""f":{"value":\#(json)}"#) == ["f": expected])
    }

    @Test(arguments: [
        (#""bare""#, "must be an object"), (#"{"value":1,"type":"INT"}"#, "Use one of"),
        (#"{"value":1.5,"type":"INT64"}"#, "whole number"),
        (#"{"value":1e999}"#, "double"), (#"{"value":1e-400}"#, "double"),
        (#"{"value":"====","type":"BYTES"}"#, "base64"),
        (#"{"value":9007199254740993.5,"type":"INT64"}"#, "whole number"),
        (#"{"value":{"recordName":"b","acton":"VALIDATE"}}"#, "Did you mean action?"),
        (#"{"value":"!","type":"BYTES"}"#, "base64"),
        (#"{"value":[[1]]}"#, "flat list"),
        (#"{"value":1,"type":"STRING_LIST"}"#, "array"), (#"{"value":{"latitude":1}}"#, "longitude"),
        (#"{"value":{"recordName":"b","zoneID":{"zoneName":"Other"}}}"#, "stay in their zone"),
    ])
    func aBadFieldIsNamedByItsPlace(json: String, finding: String) async {
        await expectError(.invalidArguments, mentioning: "operations[0].record.fields.f", finding) {
            try fields(#""f":\#(json)"#)
        }
    }

    @Test(arguments: [
        "{}", #"{"operations":{}}"#, #"{"operations":[null]}"#, #"{"operations":[],"time":"soon"}"#,
        #"{"operations":[],}x"#,
        batch(operation("upsert", "a")), batch(operation("update", "a")), batch(operation("create", #"\ud800"#)),
        batch(operation("create", "a", fields: #""\ud800":{"value":1}"#)),
        batch(operation("create", "a", fields: #""\q":{"value":1}"#)),
        batch(operation("create", "a", fields: #""f":{"value":"\u12"}"#)),
        batch(operation("create", "a", fields: #""f":{"value":-}"#)),
    ])
    func aBadBodyThrows(json: String) async {
        await expectError(.invalidArguments) { try decoded(json) }
    }

    @Test(arguments: [String.Encoding.utf8, .utf16LittleEndian, .utf16BigEndian], ["", "\u{FEFF}"])
    func aStreamSplitsTheSameHoweverItArrives(encoding: String.Encoding, mark: String) throws {
        let objects = [#"{"a":"}\"é😀\\"}"#, "{\r\n\"b\":[{}]\r\n}"]
        for text in [objects.joined(separator: "\r\n\r\n"), "[\(objects.joined(separator: ",\n\n"))]\n"] {
            var bytes = Array(try #require((mark + text).data(using: encoding)))[...]
            var splitter = JSONSplitter(maximumBytes: 100) { bytes.popFirst().map { [$0] } ?? [] }
            var found: [String] = []
            while let object = try splitter.next() {
                found.append("\(splitter.line) " + String(decoding: object, as: UTF8.self))
            }
            #expect(found == ["1 " + objects[0], "3 " + objects[1]])
        }
    }
}
