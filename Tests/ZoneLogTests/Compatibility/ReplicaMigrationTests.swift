import Foundation
import Testing
import ZoneLogBytes
import ZoneLogReplica

@Suite(.enabled(if: Samples.suitThisMachine)) struct ReplicaMigrationTests {
    let samples: Samples
    let store: Store
    var directory: URL { samples.url.appendingPathComponent("replica") }

    init() throws {
        samples = try Samples()
        store = try samples.openStore()
    }

    /// A kill leaves the files as they are at that moment, which a copy of the directory catches.
    @Test func killedAtAnyStepItStillHasEverything() async throws {
        let images = Locked<[Samples]>([])
        var options = Replica.Options()
        options.beforeWrite = { [url = samples.url] in try images.withLock { $0.append(try Samples(copying: url)) } }
        try Replica(at: directory, transport: StoreTransport(store, user: "ann"), options: options).close()
        let stages = images.withLock { $0 }
        #expect(
            stages.map { FileManager.default.fileExists(atPath: $0.url.path + "/replica/data.mdb") } == [
                true, true, false,
            ])
        for image in stages + [samples] {
            let replica = try image.openReplica(of: store)
            try Transcript(contentsOf: replica).expect(toEqual: samples.text("expected-replica.txt"))
            let drafts = replica.zone(named: "Drafts")
            #expect(
                try await Data(contentsOf: drafts.file(for: #require(drafts.record(for: "queued")["asset"]?.asset)))
                    == Data("A staged asset".utf8))
            replica.close()
            #expect(
                try FileManager.default.contentsOfDirectory(atPath: image.url.path + "/replica").sorted() == [
                    "cache", "replica.sqlite", "staged",
                ])
        }
    }

    @Test func theClientAloneAndAnotherUserLeaveItUntouched() async throws {
        func files() throws -> [String: Data?] {
            let names = try FileManager.default.subpathsOfDirectory(atPath: directory.path).filter { $0 != "lock.mdb" }
            return Dictionary(
                uniqueKeysWithValues: names.map { ($0, try? Data(contentsOf: directory.appendingPathComponent($0))) })
        }
        let before = try files()
        await expectError(.incompatibleStore, mentioning: "imports ZoneLogReplica") {
            try Replica(
                at: directory, transport: StoreTransport(store, user: "ann"), options: Replica.Options(), migration: nil
            )
        }
        await expectError(.incompatibleStore, mentioning: "replica of") {
            try Replica(at: directory, transport: StoreTransport(store, user: "bo"))
        }
        #expect(try files() == before)
    }

    @Test func aStoreOrOtherFilesAreNoReplica() async throws {
        let scratch = try Scratch()
        try Data("Not a database, though it has the name of one.".utf8).write(
            to: scratch.url.appendingPathComponent("replica.sqlite"))
        store.close()
        for url in [samples.url, samples.url.appendingPathComponent("store"), scratch.url] {
            await expectError(.incompatibleStore) {
                try Replica(at: url, transport: StoreTransport(store, user: "ann"))
            }
        }
        #expect(try samples.openStore().verify().problems.isEmpty)
    }
}
