import Foundation
import Testing
import ZoneLog

struct ModifyInputTests {
    @Test func cktoolsTypeNamesMeanOurs() async throws {
        let samples = [
            ("string", #""a""#, "STRING"), ("int64", "2", "INT64"), ("double", "2", "DOUBLE"),
            ("timestamp", #""2024-03-01T09:00:00Z""#, "TIMESTAMP"), ("bytes", #""AQI=""#, "BYTES"),
            ("location", #"{"latitude":48.85,"longitude":2.35}"#, "LOCATION"),
            ("reference", #"{"recordName":"b"}"#, "REFERENCE"),
        ]
        let fields = samples.map { name, value, _ in
            #""\#(name)":{"type":"\#(name)Type","value":\#(value)},"\#(name)s":{"type":"\#(name)ListType","value":[\#(value)]}"#
        }
        let input = batch(operation("create", "a", fields: fields.joined(separator: ",") + #","none":{}"#))
        let outcome = try await Tool().run("modify", "store", "Z", "--json", input: input)
        let saved = try #require(outcome.lines().first, "\(outcome.errors)")["records"].first["fields"]
        for (name, _, type) in samples {
            #expect(saved[name]["type"].string == type && saved[name + "s"]["type"].string == type + "_LIST")
        }
    }

    /// Its second batch starts on line 2, and has a line for each part.
    static let input = """
        {"operations":[{"operationType":"create","record":{"recordName":"old","recordType":"Note","fields":{"n":{"value":1}}}}]}
        {
          "operations": [
            {"operationType": "create", "record": {"recordName": "é", "recordType": "Note"}},
            {
              "operationType": "forceUpdate",
              "record": {
                "recordName": "b",
                "recordType": "Note" ,
                "parent": {"recordName": "old"},
                "fields": {
                  "n": {"value": 2},
                  "at": {
                    "type": "LOCATION",
                    "value": {
                      "latitude": 1,
                      "longitude": 3
                    }
                  },
                  "list": {"value": [
                    4.5,
                    5.5
                  ]},
                  "other": {"value": "text"}
                }
              }
            }
          ],
          "requestID": "r",
          "time": null
        }

        """

    static let asset = #"{"fileChecksum":"1","size":1,"receipt":"\#(String(repeating: "0", count: 32))"}"#

    /// What to replace, with what, and the line and words of the message.
    static let mistakes: [(String, String, Int, String)] = [
        ("forceUpdate", "upsert", 6, "operations[1].operationType"),
        (#""b""#, #""""#, 8, "operations[1].record.recordName"),
        (#""b""#, #""é""#, 8, "appears twice"),
        (#""Note" ,"#, #""No te","#, 9, "operations[1].record.recordType"),
        (#""parent": {"recordName": "old"}"#, #""parent": {"recordName": "lost"}"#, 10, "record.parent"),
        (#""parent""#, #""parnet""#, 10, "Did you mean parent?"),
        (#""other""#, "“other”", 24, "straight double quote"), ("4.5", "// four", 21, "no comments"),
        ("4.5", "\u{A0}4.5", 21, "U+00A0"), ("1}}}}]}", "1}}}}]}\0", 1, "mixed encodings"),
        (#""value": 2"#, #""value": "two""#, 12, "operations[1].record.fields.n"),
        ("LOCATION", "placeType", 14, "fields.at.type"),
        (#""longitude": 3"#, #""longitude": 181"#, 17, "fields.at.value.longitude"),
        (#""longitude": 3"#, #""longitude": "east""#, 17, "fields.at.value.longitude"),
        ("5.5", #""five""#, 22, "fields.list.value[1]"),
        (#""other""#, #""an other""#, 24, "field key"),
        (#""text""#, #""photo", "type": "assetType""#, 24, "local file"),
        (#""text""#, #"["photo"], "type": "assetListType""#, 24, "local file"),
        (#""text""#, asset, 24, "fields.other"),
        (#""text""#, #"{"recordName": "lost", "action": "VALIDATE"}"#, 24, "fields.other"),
        (#""r""#, #""""#, 29, "requestID"), ("null", "0", 30, "before the zone's last event"),
        (#""latitude": 1,"#, #""latitude": 1"#, 16, "a comma or a closing bracket at column 28"),
        (#""longitude": 3"#, #""longitude": 3,"#, 17, "after the comma at column 29"),
        ("4.5", "four", 21, "a value"), (#""text"}"#, #""text""#, 28, "a comma or a closing bracket"),
        (#""text""#, #""text"#, 24, "still open"), ("1}}}}]}", "1}}}}]", 1, "a comma or a closing bracket"),
    ]

    @Test(arguments: mistakes)
    func aMistakeIsReportedWhereItIs(old: String, new: String, line: Int, words: String) async throws {
        let input = Self.input.replacingOccurrences(of: old, with: new)
        for lineEnd in ["\n", "\r\n"] {
            let outcome = try await Tool().run(
                "modify", "store", "Z", input: input.replacingOccurrences(of: "\n", with: lineEnd))
            #expect(outcome.status == 1 && outcome.errors.contains(": Line \(line): "), "\(outcome.errors)")
            #expect(outcome.errors.contains(words))
        }
    }

    @Test func aKeyThatOnlyResemblesOursIsIgnored() async throws {
        let input = Self.input.replacing(#""time": null"#, with: #""title": "x", "Time": 1, "time": "2999-01-01""#)
        #expect(try await Tool().run("modify", "store", "Z", input: input).status == 0)
    }

    @Test func optionalKeysMayBeInAnotherCase() async throws {
        let fields =
            #""d":{"value":"2024-03-05","Type":"TIMESTAMP"},"at":{"value":{"latitude":1,"longitude":2,"Speed":3,"Course":null}}"#
        let input = #"{"User":"ann","TIME":1709283600000,"operations":[\#(operation("create", "a", fields: fields))]}"#
        let outcome = try await Tool().run("modify", "store", "Z", "--import", "--json", input: input)
        let saved = try #require(outcome.lines().first, "\(outcome.errors)")["records"].first
        #expect(saved["fields"]["d"]["type"].string == "TIMESTAMP" && saved["fields"]["at"]["value"]["speed"].int == 3)
        #expect(saved["created"]["userRecordName"].string == "ann")
        #expect(saved["created"]["timestamp"].int == 1_709_283_600_000)
    }

    /// The first release took these, as unknown keys.
    @Test func aKeyInAnotherCaseWithAnotherKindOfValueIsIgnoredWithANote() async throws {
        let fields =
            #""s":{"value":"x","Type":"String","IsEncrypted":"False"},"n":{"value":5,"Type":2},"#
            + #""at":{"value":{"latitude":1,"longitude":2,"Course":"NE","Timestamp":"noon"}}"#
        let input = #"{"Time":"09:00","operations":[\#(operation("create", "a", fields: fields))]}"#
        let outcome = try await Tool().run("modify", "store", "Z", "--json", input: input)
        let saved = try #require(outcome.lines().first, "\(outcome.errors)")["records"].first["fields"]
        #expect(saved["s"]["value"].string == "x" && saved["n"]["type"].string == "INT64")
        for key in ["Type", "IsEncrypted", "Course", "Timestamp", "Time"] {
            #expect(outcome.errors.ranges(of: #"A key "\#(key)" was ignored"#).count == 1)
        }
    }

    @Test(arguments: [#""Time":930"#, #""Time":638448804000000000"#, #""Device":{"os":"iOS"}"#])
    func anotherProgramsTimeOrDeviceIsIgnoredWithANote(member: String) async throws {
        let input = #"{\#(member),"operations":[\#(operation("create", "a"))]}"#
        let outcome = try await Tool().run("modify", "store", "Z", "--import", input: input)
        #expect(outcome.status == 0 && outcome.errors.contains("was ignored"), "\(outcome.errors)")
    }

    @Test func aFieldMarkedAsEncryptedInAnotherCaseIsNotStoredPlain() async throws {
        let input = batch(operation("create", "a", fields: #""s":{"value":"x","Type":"ENCRYPTED_STRING"}"#))
        #expect(try await Tool().run("modify", "store", "Z", input: input).errors.contains("marked as encrypted"))
    }

    @Test func anImportsAuthorIsFoundAmongAnotherSystemsKeys() async throws {
        let keys = #""title":"x","users":2,"service":"y","user\u00a0":"ann","Device":"phone","time ":"1970-01-02""#
        let input = #"{\#(keys),"operations":[\#(operation("create", "a"))]}"#
        let outcome = try await Tool().run("modify", "store", "Z", "--import", "--json", input: input)
        let created = try #require(outcome.lines().first, "\(outcome.errors)")["records"].first["created"]
        #expect(created["userRecordName"].string == "ann" && created["deviceID"].string == "phone")
        #expect(created["timestamp"].int == 86_400_000)
        #expect(try await Tool().run("modify", "store", "Z", input: input).errors.contains("only with --import"))
    }

    @Test func anArrayOfBatchesMayNotEndInAComma() async throws {
        let outcome = try await Tool().run("modify", "store", "Z", input: "[\(batch(operation("create", "a"))),]")
        #expect(outcome.errors.contains("The array ends in a comma"))
    }

    @Test func aByteThatIsNotUTF8IsReportedOnItsLine() async throws {
        let outcome = try await Tool().shell(
            "zonelog modify store Z", input: #require(Self.input.data(using: .isoLatin1)))
        #expect(outcome.errors.contains("Line 4: ") && outcome.errors.contains("Save the file as UTF-8"))
    }
}
