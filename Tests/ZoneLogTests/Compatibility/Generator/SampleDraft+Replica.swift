import Foundation
import Testing
import ZoneLogReplica

extension SampleDraft {
    /// Leaves Ann's tablet with a zone in each standing, and an edit at each stage.
    func writeReplica() async throws {
        for name in ["Drafts", "InFlight", "Acknowledged", "Resyncing", "Absent", "Unwanted"] {
            try await ann.createZone(named: name).save(note("first", ["text": "Fetched", "count": 1]))
        }
        try await ann.zone(named: "Drafts").modify(saving: [note("second"), note("third")])
        var transport = StoreTransport(store, user: "ann", device: "tablet")
        transport.pageSize = 4
        let healthy = try openReplica(transport)
        try await healthy.sync()
        try await healthy.zone(named: "Counted").buildIndexes(for: SampleContent.tallies)
        let chart = try #require(healthy.zone(named: "Counted").record(for: "tally")["chart"]?.asset)
        _ = try await healthy.zone(named: "Counted").file(for: chart)
        healthy.close()

        let replica = try openReplica(StallingTransport(base: transport))
        try await stallASync(of: replica)
        try await editOffline(replica)
        replica.close()
    }

    private func stallASync(of replica: Replica) async throws {
        // In one transaction, or the edit with no asset would go ahead and stall alone.
        let sent = try note("sent", ["file": asset("An uploaded asset")])
        let first = try edited("first", in: replica.zone(named: "InFlight"))
        try await replica.zone(named: "InFlight").transaction { edits in
            edits.save(sent)
            edits.save(first)
        }
        try await replica.zone(named: "Acknowledged").save(note("applied"))
        try await replica.zone(named: "Absent").save(note("homeless", ["text": "Rejected"]))
        try await ann.deleteZone(named: "Absent")
        try await ann.createZone(named: "HeardOf").save(note("unseen"))

        let resyncing = ann.zone(named: "Resyncing")
        try await resyncing.modify(saving: [note("newer")], deleting: ["first"])
        try await resyncing.compact(before: .token(resyncing.currentToken()))
        await #expect(throws: ZoneLogError.self) { try await replica.sync() }
    }

    private func editOffline(_ replica: Replica) async throws {
        let drafts = replica.zone(named: "Drafts")
        var first = try edited("first", in: drafts)
        first.parent = "second"
        try await drafts.modify(
            saving: [first, note("queued", type: "Everything", ["asset": asset("A staged asset"), "double": 0.5])],
            deleting: ["third"])
        try await replica.zone(ZoneID(name: "Team", owner: "bo")).save(note("reply", ["text": "Ann's"]))
        try await replica.createZone(named: "ToCreate").save(note("new"))
        try await replica.deleteZone(named: "Unwanted")
        try await replica.zone(named: "Counted").transaction { edits in
            edits.save(note("vote", parent: "tally", type: "Tally", ["count": 0]))
            edits.increment("count", of: "tally")
        }
    }

    private func edited(_ id: Record.ID, in zone: ReplicaZone) throws -> Record {
        var record = try zone.record(for: id)
        (record["text"], record["count"]) = ("Edited", nil)
        return record
    }

    /// It does not backfill, so the larger zones are left with a token to do that from.
    private func openReplica(_ transport: any ReplicaTransport) throws -> Replica {
        var options = Replica.Options(backfills: false)
        options.maximumSize = 1 << 30
        return try Replica(at: url.appendingPathComponent("replica"), transport: transport, options: options)
    }
}
