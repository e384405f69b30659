import Foundation
import Testing
import ZoneLog
import ZoneLogWire

struct JSONTests {
    func parse(_ value: String) throws -> JSONValue {
        try JSONObject(parsing: Data(#"{"v":\#(value)}"#.utf8)).required("v")
    }

    @Test(arguments: [
        "01", "1.", ".5", "+1", "1e", "tru", "[1,]", "[,1]", "[1 2]", #"{"a":1,}"#, #"{"a" 1}"#, "{a:1}", "'a'",
        #""\x""#, #""\udc00""#, #""\ud800\u0041""#, "\"\t\"", "[", #""a"#, "1}{", "NaN",
    ])
    func whatIsNotJSONIsRefused(text: String) async {
        await expectError(.invalidArguments, mentioning: "not valid") { try parse(text) }
    }

    @Test func numbersAreReadExactly() throws {
        let whole = try parse(
            "[-9223372036854775808, 9223372036854775808, 1e2, 1.0, 1.5, 1e18, 9007199254740993.5, -0, 1e-400]")
        #expect(try whole.array().map(\.asInteger) == [.min, nil, 100, 1, nil, 1_000_000_000_000_000_000, nil, 0, nil])
        #expect(try parse("[0.1, 0e-999, 1e999, 1e-999]").array().map(\.asDouble) == [0.1, 0, nil, nil])
    }

    @Test func integersOfEveryLengthAreWritten() {
        let powers = sequence(first: Int64(1)) { $0 < .max / 10 ? $0 * 10 : nil }
        var random = SeededRandom(state: 1)
        let others = (0..<2_000).map { Int64.random(in: .min ... .max, using: &random) >> ($0 % 64) }
        for number in powers.flatMap({ [$0 - 1, $0, $0 + 1, -$0] }) + others + [.min, .max] {
            var json = JSONWriter()
            json.bare(.int64(number))
            #expect(json.data == Data(String(number).utf8))
        }
    }

    /// Foundation is the second opinion, at every length and place that the writer treats differently.
    @Test func textSurvivesBothWays() throws {
        for special in (0..<0x100).compactMap(Unicode.Scalar.init) + ["\u{2028}", "😀"] {
            for (before, after) in [(0, 0), (3, 1), (7, 0), (0, 8), (9, 12)] {
                let text =
                    "x" + String(repeating: "a", count: before) + String(special) + String(repeating: "b", count: after)
                let written = JSONWriter.text { $0.member(text, text) }
                #expect(try JSONDecoder().decode([String: String].self, from: Data(written.utf8)) == [text: text])
                for json in [Data(written.utf8), try JSONEncoder().encode([text: text])] {
                    #expect(try JSONObject(parsing: json).requiredString(text).utf8.elementsEqual(text.utf8))
                }
            }
        }
        #expect(try parse(#""\ud83d\ude00\u00e9\/""#).string() == "😀é/")
    }
}
