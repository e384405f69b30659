import ZoneLogReplica

extension Transcript {
    /// What the replica shows before it has synced.
    init(contentsOf replica: Replica) throws {
        self.init()
        section("Status")
        let status = try replica.status()
        add("\(status.pendingEditCount) pending, \(status.rejectedEditCount) rejected")
        add("has more to backfill: \(status.backfillProgress < 1)")
        for zone in try replica.zones().sorted(by: { Spelt.zone($0.id) < Spelt.zone($1.id) }) {
            section("Records of \(Spelt.zone(zone.id))")
            for record in try zone.records() { add(record) }
        }
        for edit in try replica.rejectedEdits() {
            section("Rejected edit \(edit.id) of \(Spelt.text(edit.recordID.name)) in \(Spelt.zone(edit.zoneID))")
            add(Spelt.error(edit.error))
            if let record = edit.record { add(record) }
        }
    }
}
