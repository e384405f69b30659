import Testing
import ZoneLog

@Suite struct ReferenceTests {
    @Test func aMissingParentIsNamedWithWhatBecameOfIt() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("gone"))
        try await fixture.zone.delete("gone")
        for (parent, finding) in [("ghost", "never existed"), ("gone", "was deleted")] {
            await expectError(.referenceViolation, mentioning: "\"child\"", parent, finding) {
                try await fixture.zone.save(note("child", parent: Record.ID(parent)))
            }
        }
    }

    @Test func deletingAnOwnerReportsEachOfItsRecords() async throws {
        let fixture = try await Fixture()
        let token = try await fixture.zone.modify(
            saving: [note("owner")] + notes(5_000, parent: "owner", owned(by: "owner"))
        ).token
        try await fixture.zone.delete("owner")
        let deletions = try await fixture.zone.allChanges(since: token).compactMap(\.deletion)
        #expect(deletions.count == 5_001)
        #expect(deletions.map(\.cause) == Array(repeating: "owner", count: 5_000) + [nil])
        #expect(try fixture.zone.history(since: token).commits.map(\.events.count) == [5_001])
    }

    @Test func aCascadeFollowsAnyOwnerThroughLongCycles() async throws {
        let fixture = try await Fixture()
        let ring = (0..<3_000).map { note("r\($0)", owned(by: "r\(($0 + 1) % 3_000)")) }
        let shared = note(
            "shared",
            ["owners": [.reference(to: "kept", action: .deleteSelf), .reference(to: "r7", action: .deleteSelf)]])
        try await fixture.zone.modify(saving: ring + [shared, note("kept", ["link": .reference(to: "r1")])])
        try await fixture.zone.delete("r0")
        #expect(try await fixture.zone.names() == ["kept"])
    }

    @Test(arguments: [["parent", "child"], ["child", "parent"]] as [[Record.ID]])
    func aParentGoesOnlyWithItsChildren(order: [Record.ID]) async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("child", parent: "parent"), note("parent")])
        await expectError(.referenceViolation, mentioning: "\"parent\"", "\"child\"") {
            try await fixture.zone.delete("parent")
        }
        try await fixture.zone.modify(deleting: order)
        #expect(try fixture.zone.recordCount() == 0)
    }

    @Test func aValidateReferenceNeedsAndHoldsItsTarget() async throws {
        let fixture = try await Fixture()
        var holder = note("holder", ["link": .reference(to: "target", action: .validate)])
        await expectError(.referenceViolation, mentioning: "target") { try await fixture.zone.save(holder) }
        try await fixture.zone.modify(saving: [holder, note("target", owned(by: "owner")), note("owner")])
        for id in ["target", "owner"] as [Record.ID] {
            await expectError(.referenceViolation, mentioning: "holder", "target") { try await fixture.zone.delete(id) }
        }
        holder["link"] = nil
        try await fixture.zone.modify(saving: [holder], deleting: ["owner"], savePolicy: .changedKeys)
        #expect(try await fixture.zone.names() == ["holder"])
    }

    @Test func parentsCannotFormACycle() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.modify(saving: [note("a"), note("b", parent: "a")])
        for records in [
            [note("a", parent: "a")], [note("a", parent: "b")], [note("x", parent: "y"), note("y", parent: "x")],
        ] {
            await expectError(.referenceViolation, mentioning: "own ancestor") {
                try await fixture.zone.modify(saving: records, savePolicy: .changedKeys)
            }
        }
        try await fixture.zone.modify([
            .save(note("a", parent: "b"), savePolicy: .replace), .save(note("b"), savePolicy: .replace),
        ])
        #expect(try await fixture.zone.allChanges().first?.id == "b")
    }
}
