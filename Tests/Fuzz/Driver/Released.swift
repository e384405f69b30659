#if Fuzzing
import Foundation

/// Real inputs to start from: the samples of each storage format, and the manual's examples.
enum Released {
    private static let root: URL = URL(fileURLWithPath: #filePath + "/../../../..").standardized
    private static let folders: [URL] = [1, 2].map { root.appending(path: "Tests/Compatibility/format-\($0)") }

    static var store: URL { folders[1].appending(path: "store") }

    /// One for each format, oldest first.
    static func files(named name: String) throws -> [Data] {
        try folders.map { try Data(contentsOf: $0.appending(path: name)) }
    }

    /// Tokens and cursors are among these.
    static func savedTexts() throws -> [String] {
        try files(named: "saved.txt").flatMap {
            String(decoding: $0, as: UTF8.self).split(whereSeparator: \.isWhitespace).map(String.init)
        }
    }

    /// Whatever a page has between backquotes.
    static func quotations(in page: String) throws -> [Data] {
        try String(contentsOf: root.appending(path: "docs/" + page), encoding: .utf8)
            .matches(of: /```\w*\n([^`]+)```|`([^`\n]+)`/).map { Data(($0.1 ?? $0.2 ?? "").utf8) }
    }
}
#endif
