import Foundation
import Testing
import ZoneLogReplica

/// `make format-samples` runs this. Released samples stand for what users have stored, and are never written again.
struct SampleGenerator {
    @Test(.enabled(if: ProcessInfo.processInfo.environment["ZONELOG_WRITE_SAMPLES"] != nil), .timeLimit(.minutes(5)))
    func writeSamples() async throws {
        let destination = Samples.committed(ZoneLogBuild.storageFormat)
        try #require(
            !FileManager.default.fileExists(atPath: destination.path),
            "There are samples already. Delete them first, but only if no release has had their format.")
        try #require(Samples.lmdb == "0.9", "The samples are written with LMDB 0.9.")
        let draft = try SampleDraft()
        try await draft.write()
        try await addTranscripts(to: draft)
        for file in try FileManager.default.subpathsOfDirectory(atPath: draft.url.path) {
            let url = draft.url.appendingPathComponent(file)
            if url.lastPathComponent == "lock.mdb" { try FileManager.default.removeItem(at: url) }
            let path = (try? Data(contentsOf: url))?.range(of: Data(draft.scratch.url.lastPathComponent.utf8))
            try #require(path == nil, "\(file) holds a path of this machine.")
        }
        try FileManager.default.createDirectory(
            at: destination.deletingLastPathComponent(), withIntermediateDirectories: true)
        try FileManager.default.copyItem(at: draft.url, to: destination)
    }

    private func addTranscripts(to draft: SampleDraft) async throws {
        let copy = try Samples(copying: draft.url)
        let store = try copy.openStore()
        let replica = try copy.openReplica(of: store)
        try draft.add(await Transcript(contentsOf: store).text, as: "expected-contents.txt")
        try draft.add(await Transcript(answersOf: store, to: copy.saved()).text, as: "expected-answers.txt")
        try draft.add(Transcript(contentsOf: replica).text, as: "expected-replica.txt")
        withExtendedLifetime(copy) {}
    }
}
