import Foundation
import Testing
import ZoneLogReplica

@Suite(.enabled(if: Samples.suitThisMachine), .timeLimit(.minutes(5)))
struct SampleReplicaTests {
    private func open(_ format: Int) throws -> (Samples, Store, Replica) {
        let samples = try Samples(format: format)
        let store = try samples.openStore()
        return (samples, store, try samples.openReplica(of: store))
    }

    @Test(arguments: Samples.formats) func itShowsItsRecordsAndEditsOffline(format: Int) async throws {
        let (samples, store, replica) = try open(format)
        store.close()
        try Transcript(contentsOf: replica).expect(toEqual: samples.text("expected-replica.txt"))
        let drafts = replica.zone(named: "Drafts")
        #expect(try drafts.records().map(\.id) == ["first", "queued", "second"])
        #expect(try drafts.record(for: "first").fields == ["text": "Edited"])

        let file = samples.url.appendingPathComponent("download")
        try await drafts.download(#require(drafts.record(for: "queued")["asset"]?.asset), to: file)
        #expect(try Data(contentsOf: file) == Data("A staged asset".utf8))
    }

    @Test(arguments: Samples.formats) func itsEditsReachTheStoreOnce(format: Int) async throws {
        let (samples, store, replica) = try open(format)
        defer { withExtendedLifetime(samples) {} }
        let own = store.privateDatabase(for: "ann").zone(named:)
        let applied = [own("InFlight"), own("Acknowledged")]
        let tokens = try applied.map { try $0.currentToken() }
        try await replica.sync()
        #expect(try applied.map { try $0.currentToken() } == tokens)
        #expect(try replica.status().pendingEditCount == 0)
        #expect(try replica.rejectedEdits().map(\.recordID) == ["homeless"])

        #expect(try await own("Drafts").names() == ["first", "queued", "second"])
        let first = try own("Drafts").record(for: "first")
        #expect(first.fields == ["text": "Edited"] && first.parent == "second")
        let asset = try #require(own("Drafts").record(for: "queued")["asset"]?.asset)
        #expect(try await own("Drafts").bytes(of: asset).reduce(Data(), +) == Data("A staged asset".utf8))
        #expect(try await own("ToCreate").names() == ["new"])
        #expect(try await store.privateDatabase(for: "bo").zone(named: "Team").names() == ["plan", "reply"])
        await expectError(.zoneNotFound) { try own("Unwanted").currentToken() }
        #expect(try store.verify().problems.isEmpty)
    }

    @Test(arguments: Samples.formats) func itEndsUpWithWhatTheStoreHas(format: Int) async throws {
        let (samples, store, replica) = try open(format)
        defer { withExtendedLifetime(samples) {} }
        try await replica.sync()
        let zones = try store.privateDatabase(for: "ann").zones() + store.sharedDatabase(for: "ann").zones()
        #expect(try Set(replica.zones().map(\.id)) == Set(zones.map(\.id)))
        for zone in zones {
            let records = try await zone.allChanges().compactMap(\.record).sorted { $0.id < $1.id }
            #expect(try replica.zone(zone.id).records() == records, "\(zone.id)")
        }
    }
}
