import Foundation
import Testing
import ZoneLog

/// An export is text, so this holds on every kind of machine.
@Suite(.timeLimit(.minutes(5)))
struct SampleExportTests {
    @Test(arguments: Samples.formats) func itReplaysIntoANewStoreWithTheSameAnswers(format: Int) async throws {
        let samples = try Samples(format: format)
        let store = try Store(
            at: samples.url.appendingPathComponent("replayed"),
            options: Store.Options(maximumSize: 1 << 30, buildsIndexes: false))
        try await store.replay(samples.text("export.jsonl"))
        #expect(try store.verify().problems.isEmpty)
        try await Transcript(contentsOf: store).expect(toEqual: samples.text("expected-contents.txt"))
        try await Transcript(answersOf: store, to: samples.saved())
            .expect(toEqual: Transcript.answers(in: samples, of: format))
        #expect(try store.privateDatabase(for: "ann").subscriptions() == SampleContent.subscriptions)
        #expect(try store.schema() == Schema(ckdb: samples.text("expected-exported-schema.ckdb")))
    }

    @Test(.enabled(if: Samples.suitThisMachine), arguments: Samples.formats)
    func theStoreThatItCameFromHasEveryCommitAlready(format: Int) async throws {
        let samples = try Samples(format: format)
        let result = try await samples.openStore().replay(samples.text("export.jsonl"))
        #expect(result.commitCount == 0 && result.skippedCount > 0)
    }
}
