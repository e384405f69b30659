import Testing
import ZoneLog

/// What clients kept from the sample store, such as tokens and cursors. In its file, each line is a name and a text.
struct SavedTexts {
    private var texts: [String: String] = [:]

    init(parsing file: String = "") {
        for words in file.split(separator: "\n").map({ $0.split(separator: " ") }) where words.count == 2 {
            texts[String(words[0])] = String(words[1])
        }
    }

    var file: String { texts.sorted { $0.key < $1.key }.map { "\($0) \($1)\n" }.joined() }

    mutating func keep(_ value: (some CustomStringConvertible)?, as name: String) throws {
        texts[name] = try #require(value, "\(name)").description
    }

    func text(_ name: String) throws -> String { try #require(texts[name], "\(name)") }
    func token(_ name: String) throws -> ChangeToken { try ChangeToken(text(name)) }
    func cursor(_ name: String) throws -> QueryCursor { try QueryCursor(text(name)) }
}
