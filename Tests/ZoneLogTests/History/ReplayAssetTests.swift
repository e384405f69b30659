import Foundation
import Testing
import ZoneLog

@Suite struct ReplayAssetTests {
    /// The bytes "abc" become "abd", or their record gives them another size.
    @Test(arguments: [("YWJj", "YWJk"), (#""size":3,"fileChecksum""#, #""size":4,"fileChecksum""#)])
    func bytesThatAreNotTheRecordsAssetAreRefused(old: String, new: String) async throws {
        let (original, scratch) = (try await Fixture(), try Scratch())
        var record = note("a")
        record["file"] = .asset(try await original.zone.upload(chunks(Data("abc".utf8))))
        try await original.zone.save(record)
        let (export, copy) = (try original.store.exported(), try scratch.open())
        await expectError(.invalidArguments, mentioning: "lack the size and checksum", "Export again") {
            try await copy.replay(edited(export, replacing: old, with: new))
        }
        #expect(try copy.verify().problems.isEmpty)
        try await copy.replay(export)
        #expect(try copy.verify().problems.isEmpty && copy.exported() == export)
    }
}
