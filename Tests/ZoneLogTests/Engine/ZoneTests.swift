import Foundation
import Testing
import ZoneLog

@Suite struct ZoneTests {
    @Test func usersHaveTheirOwnZonesAndShareThePublicOne() async throws {
        let fixture = try await Fixture()
        let bob = fixture.store.privateDatabase(for: "bob")
        try await fixture.database.defaultZone.save(note("private"))
        try await fixture.store.publicDatabase(for: "ann").defaultZone.save(note("public"))
        #expect(try fixture.database.zones().map(\.id.name) == ["_defaultZone", "Chats"])
        #expect(try bob.zones().map(\.id.name) == ["_defaultZone"])
        #expect(try await bob.defaultZone.names().isEmpty)
        #expect(try await fixture.store.publicDatabase(for: "bob").defaultZone.names() == ["public"])
        await expectError(.zoneNotFound, mentioning: "Chats") { try await bob.zone(named: "Chats").save(note("a")) }
        await expectError(.badDatabase) { try await fixture.store.publicDatabase(for: "ann").createZone(named: "Z") }
    }

    @Test func creatingAZoneTwiceKeepsIt() async throws {
        let fixture = try await Fixture()
        let token = try await fixture.zone.modify(saving: [note("a")]).token
        #expect(try await fixture.database.createZone(named: "Chats").currentToken() == token)
    }

    @Test func theDefaultZoneHasTokensBeforeItsFirstWriteAndCanOnlyBePurged() async throws {
        let fixture = try await Fixture()
        let zone = fixture.database.defaultZone
        let token = try zone.currentToken()
        try await zone.save(note("a"))
        #expect(try zone.changes(since: token).changes.count == 1)
        await expectError(.invalidArguments) { try await fixture.database.deleteZone(named: "_defaultZone") }
        try await fixture.database.purgeZone(named: "_defaultZone")
        #expect(try zone.history().events.isEmpty)
        await expectError(.changeTokenExpired) { try zone.changes(since: token) }
    }

    @Test func theDatabaseFeedListsEachChangedZoneOnce() async throws {
        let fixture = try await Fixture()
        for name in ["A", "B", "C"] { try await fixture.database.createZone(named: name) }
        let token = try fixture.database.currentToken()
        try await fixture.store.privateDatabase(for: "bob").defaultZone.save(note("x"))
        #expect(try fixture.database.currentToken() == token)
        for (index, name) in ["B", "A", "B"].enumerated() {
            try await fixture.database.zone(named: name).save(note("\(index)"))
        }
        try await fixture.database.deleteZone(named: "C")
        let changes = try await fixture.database.changePages(since: token, limit: 1).all().flatMap(\.changes)
        #expect(changes.map { "\($0.zoneID.name) \($0.kind)" } == ["A changed", "B changed", "C deleted"])
        #expect(try fixture.database.changes().changes.map(\.zoneID.name) == ["Chats", "A", "B"])
    }

    @Test func aZoneRecreatedManyTimesIsListedTwice() async throws {
        let fixture = try await Fixture()
        let token = try fixture.database.currentToken()
        for _ in 0..<5 {
            try await fixture.database.deleteZone(named: "Chats")
            try await fixture.database.createZone(named: "Chats")
        }
        #expect(try fixture.database.changes(since: token).changes.map(\.kind) == [.deleted, .changed])
    }

    @Test func namesAreEqualOnlyWhenTheirBytesAre() async throws {
        let fixture = try await Fixture()
        let names = ["caf\u{E9}", "cafe\u{301}", "a\u{0}b", "a", String(repeating: "é", count: 127) + "x"]
        for name in names {
            let zone = try await fixture.store.privateDatabase(for: name, device: name).createZone(named: name)
            try await zone.modify(
                saving: names.map { note($0, owned(by: Record.ID(name))) },
                options: .init(requestID: String(repeating: "r", count: 128)))
            #expect(try zone.changes().records.map(\.id) == names.map { Record.ID($0) })
            #expect(try fixture.store.privateDatabase(for: name).zones().count == 2)
        }
    }

    @Test(arguments: ["", String(repeating: "é", count: 128)])
    func badNamesAreRefusedEverywhere(name: String) async throws {
        let fixture = try await Fixture()
        let id = Record.ID(name)
        let calls: [() async throws -> Any] = [
            { try await fixture.database.createZone(named: name) },
            { try await fixture.database.purgeZone(named: name) },
            { try fixture.database.zone(named: name).changes() },
            { try fixture.store.privateDatabase(for: name).zones() },
            { try await fixture.store.privateDatabase(for: "ann", device: name).defaultZone.save(note("a")) },
            { try await fixture.zone.save(note(name)) }, { try await fixture.zone.save(note("a", parent: id)) },
            { try await fixture.zone.save(note("a", owned(by: id))) }, { try await fixture.zone.delete(id) },
            { try fixture.zone.record(for: id) }, { try await fixture.zone.save(note("a", [name: 1])) },
            { try await fixture.zone.save(note("a", type: name)) },
        ]
        for call in calls { await expectError(.invalidArguments, call) }
        #expect(try fixture.zone.currentToken().head == 0)
    }
}
