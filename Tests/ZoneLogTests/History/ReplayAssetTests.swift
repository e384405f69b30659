import Foundation
import Testing
import ZoneLog

@Suite struct ReplayAssetTests {
    /// The bytes "abc" become "abd", their record gives them another size, or their line is left out.
    @Test(arguments: [
        ("YWJj", "YWJk"), (#""size":3,"fileChecksum""#, #""size":4,"fileChecksum""#), (#".*"kind":"asset".*\n"#, ""),
    ])
    func bytesThatAreNotTheRecordsAssetAreRefused(old: String, new: String) async throws {
        let (original, scratch) = (try await Fixture(), try Scratch())
        var record = note("a")
        record["file"] = .asset(try await original.zone.upload(chunks(Data("abc".utf8))))
        try await original.zone.save(record)
        let (export, copy) = (try original.store.exported(), try scratch.open())
        let found = try #require(export.range(of: old, options: .regularExpression))
        await expectError(.invalidArguments, mentioning: "Line ", "missing, or lack the size", "Export again") {
            try await copy.replay(edited(export, replacing: String(export[found]), with: new))
        }
        #expect(try copy.verify().problems.isEmpty)
        try await copy.replay(export)
        #expect(try copy.verify().problems.isEmpty && copy.exported() == export)
    }
}
