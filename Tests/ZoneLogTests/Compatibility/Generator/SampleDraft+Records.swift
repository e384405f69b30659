import Foundation
import ZoneLog

extension SampleDraft {
    func writeRecords() async throws {
        let zone = ann.zone(named: "Kinds")
        var everything = note("everything", type: "Everything", SampleContent.values)
        (everything["asset"], everything["assets"]) = (try asset("One asset"), [try asset("In a list"), try asset("")])
        try await zone.save(everything)

        // Saving a parent again leaves a marker, and another device makes its two stamps differ.
        try await zone.modify(saving: [note("child", parent: "root"), note("grandchild", parent: "child")])
        try await store.privateDatabase(for: "ann").zone(named: "Kinds")
            .save(note("root", ["text": "Second"]), savePolicy: .changedKeys)

        try await zone.modify(saving: [
            note("owner"), note("owned", owned(by: "owner")), note("late-owner"),
            note("late-owned", owned(by: "late-owner")), note("pinned"), note("kept-owner"),
            note("kept-owned", owned(by: "kept-owner")),
            note("pin", ["owner": .reference(to: "pinned", action: .validate)]), note("reused"),
            note("merged-doomed"), note("buffered-doomed"), note("Cafe\u{301}"), note("Caf\u{E9}"),
        ])
        try saved.keep(zone.currentToken(), as: "zone-before-deletions")
        try await zone.modify(deleting: ["owner", "reused"])
        try await zone.save(note("reused", type: "Other"))

        for text in ["Erase me", "Erase me too"] {
            try await zone.save(note("erased", ["text": .string(text)]), savePolicy: .changedKeys)
        }
        try await zone.erase("erased")
        try await send(request: "merged")
    }

    /// One commit for each record, with enough bytes in all for the older blocks to be packed.
    func writeCatalog() async throws {
        let zone = try await ann.createZone(named: "Catalog")
        for number in 0..<26 {
            let titles = ["Cr\u{E8}me pot", "Storm lantern", "Rope", "Oar", "Net", "Sail", "The anchor"]
            var item = Record(type: "Item", name: "item\(number)")
            item["title"] = .string(titles[number % 7])
            item["colour"] = .string(["Red", "green", "blue", "grey", "white"][number % 5])
            item["path"] = .string(SampleContent.longPath(number))
            (item["rank"], item["price"]) = (.int64(Int64(number)), .double(Double(number) - 5.5))
            (item["added"], item["tags"]) = (.date(day(-number)), ["tag\(number % 6)", "all"])
            item["shelf"] = .reference(to: "shelf\(number % 6)")
            item["place"] = .location(Location(latitude: 59.44 + Double(number) / 50, longitude: 24.75))
            item["aisle"] = number % 2 == 0 ? .int64(Int64(-number)) : nil
            item["padding"] = .bytes(Data(repeating: UInt8(number), count: 600))
            try await zone.save(item)
        }
    }

    /// Its times are imported, and older than the zone itself.
    func writeCompactedZone() async throws {
        let zone = try await ann.createZone(named: "Compacted")
        func write(on number: Int, saving records: [Record] = [], deleting ids: [Record.ID] = []) async throws {
            try await zone.modify(
                saving: records, deleting: ids, savePolicy: .changedKeys,
                options: ModifyOptions(requestID: "import\(number)", time: day(number)))
        }
        try await write(on: -400, saving: [note("parent"), note("child", parent: "parent"), note("dropped")])
        try saved.keep(zone.currentToken(), as: "expired-compacted")
        try await write(on: -300, saving: [note("parent", ["count": 1]), note("steady")], deleting: ["dropped"])
        try saved.keep(zone.currentToken(), as: "zone-at-horizon")
        try await write(on: -200, saving: [note("parent", ["count": 2])])
        try await zone.compact(before: .time(day(-250)))
    }

    func writeRulesAndARevert() async throws {
        try await store.setRules([Rule](json: SampleContent.rules.utf8))
        let zone = try await ann.createZone(named: "Counted")
        try await zone.save(note("tally", type: "Tally", ["count": 1, "chart": asset("A cached asset")]))
        _ = try await zone.modify(SampleContent.countingRequest.items, options: SampleContent.countingRequest.options)
        let before = try zone.currentToken()
        try await zone.delete("tally")
        try await zone.planRevert(since: .token(before)).apply()
    }

    func writeZoneLives() async throws {
        try await ann.defaultZone.save(note("default", ["text": "In the default zone"]))
        for name in ["Deleted", "Recreated", "Purged"] {
            let zone = try await ann.createZone(named: name)
            try await zone.save(note("former"))
            try saved.keep(zone.currentToken(), as: "expired-\(name.lowercased())")
        }
        try saved.keep(ann.currentToken(), as: "database")
        for name in ["Deleted", "Recreated"] { try await ann.deleteZone(named: name) }
        try await ann.createZone(named: "Recreated").save(note("latter"))
        try await ann.purgeZone(named: "Purged")
    }

    /// These come after most tokens and all subscriptions, and take back rows that have been merged.
    func writeLateChanges() async throws {
        try await send(request: "buffered")
        try await ann.zone(named: "Kinds").delete("late-owner")
        let fields: [String: Value] = [
            "title": "Late lantern", "colour": "Red", "rank": 101, "price": 0.5, "added": .date(day(-50)),
            "tags": ["tag2", "late"], "place": .location(SampleContent.harbour),
        ]
        try await ann.zone(named: "Catalog").modify(
            saving: [
                note("late", type: "Item", fields),
                note("item7", type: "Item", ["title": "later", "rank": 100, "padding": .bytes(Data())]),
            ], deleting: ["item4"], savePolicy: .changedKeys)
        try await store.sharedDatabase(for: "bo", device: "desk").zone(ann.zone(named: "Family").id)
            .modify(saving: [note("ferry", parent: "trip")], deleting: ["hotel"])
        try await store.publicDatabaseAsOperator().defaultZone.save(note("closing", type: "Notice", ["text": "Bye"]))
    }

    private func send(request id: String) async throws {
        let (items, options) = SampleContent.request(id)
        _ = try await ann.zone(named: "Kinds").modify(items, options: options)
    }
}
