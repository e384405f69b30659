import Foundation
import Testing
import ZoneLog

@Suite(.timeLimit(.minutes(5))) struct SubscriptionTests {
    @Test func aRecordThatComesBackIsHeardOfLast() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("first"))
        try await fixture.database.save(.query(id: "all", Query("Note"), in: fixture.zone.id))
        let start = try fixture.store.notifications().startToken
        try await fixture.zone.save(note("a"))
        try await fixture.zone.delete("a")
        for _ in 0..<3 { try await fixture.zone.save(note("a"), savePolicy: .changedKeys) }
        var batches = try fixture.store.notifications(since: start).makeAsyncIterator()
        #expect(try await batches.next()?.notifications.map(\.reason) == [.created, .deleted, .created, .updated])
    }

    /// Everything up to now, found by writing something that is sure to be notified last.
    func drain(_ notifications: Notifications, _ store: Store, as user: String = "ann") async throws -> [String] {
        let database = store.privateDatabase(for: user)
        try await database.save(.query(id: "end", Query("End"), in: database.defaultZone.id))
        try await database.defaultZone.save(Record(type: "End"))
        var found: [String] = []
        for try await batch in notifications {
            for item in batch.notifications {
                if item.subscriptionID == "end" { return found }
                guard item.zoneID.name != ZoneID.defaultName || item.scope == .public else { continue }
                let reason =
                    item.reason.map { $0 == .created ? " created" : $0 == .updated ? " updated" : " deleted" } ?? ""
                found.append("\(item.user) \(item.subscriptionID) \(item.recordID?.name ?? item.zoneID.name)\(reason)")
            }
        }
        return found
    }

    @Test func eachKindFiresForItsOwnChangesAndIsMerged() async throws {
        let fixture = try await Fixture()
        let (database, zone) = (fixture.database, fixture.zone)
        let notifications = try fixture.store.notifications()
        try await zone.save(note("early", ["rank": 9]))
        let urgent = Query("Note", where: .greater("rank", than: 5))
        let all: [Subscription] = [
            .database(id: "any"), .zone(id: "chats", zone.id), .query(id: "gone", urgent, firesOn: .deleted),
            .query(id: "urgent", urgent, in: zone.id),
        ]
        for subscription in all { try await database.save(subscription) }
        #expect(try database.subscriptions() == all && fixture.store.privateDatabase(for: "bo").subscriptions().isEmpty)
        try await zone.modify(saving: [note("low", ["rank": 1]), note("high", ["rank": 6])])
        try await zone.modify(saving: [note("low", ["rank": 7])], deleting: ["early"], savePolicy: .allKeys)
        try await database.createZone(named: "New")
        try await fixture.store.privateDatabase(for: "bo").createZone(named: "Chats").save(note("theirs", ["rank": 9]))
        #expect(
            try await drain(notifications, fixture.store).sorted() == [
                "ann any Chats", "ann any New", "ann chats Chats", "ann gone early deleted", "ann urgent early deleted",
                "ann urgent high created", "ann urgent low updated",
            ])
    }

    @Test(arguments: [nil, "ann"])
    func aHostThatRestartsBeforeItsFirstBatchMissesNothing(user: String?) async throws {
        let scratch = try Scratch()
        func stream(of store: Store, since token: ChangeToken?) throws -> Notifications {
            try user.map { try store.notifications(for: $0, since: token) } ?? store.notifications(since: token)
        }
        let first = try scratch.open()
        let saved = try stream(of: first, since: nil).startToken.description
        try await first.privateDatabase(for: "ann").save(.database(id: "any"))
        try await first.privateDatabase(for: "ann").createZone(named: "Chats")
        first.close()
        let second = try scratch.open()
        #expect(try await drain(stream(of: second, since: ChangeToken(saved)), second) == ["ann any Chats"])
    }

    @Test func theWritingDeviceIsSkippedAndOnceMeansOnceForEveryConsumer() async throws {
        let fixture = try await Fixture()
        try await fixture.database.save(.query(id: "first", Query("Note"), firesOnce: true))
        let streams = try [
            fixture.store.notifications(for: "ann", device: "phone"),
            fixture.store.notifications(for: "ann", device: "laptop"), fixture.store.notifications(),
        ]
        for record in notes(3) { try await fixture.zone.save(record) }
        #expect(try await drain(streams[0], fixture.store).isEmpty)
        #expect(try await drain(streams[1], fixture.store) == ["ann first n0 created"])
        var host = streams[2].makeAsyncIterator()
        #expect(
            try await host.next()?.notifications.filter { $0.subscriptionID == "first" }.map(\.skippedDevice) == [
                "phone"
            ])
        #expect(try fixture.database.subscriptions().map(\.id) == ["end"])
    }

    @Test func aSlowConsumerGetsBoundedBatchesAndCanResumeInAReplayedStore() async throws {
        let (fixture, copy) = (try await Fixture(), try Scratch())
        try await fixture.database.save(
            .query(id: "each", Query("Note", where: Filter("rank BETWEEN {1, 2} AND NOT title BEGINSWITH[c] 'x'"))))
        var batches = try fixture.store.notifications().makeAsyncIterator()
        try await fixture.zone.modify(saving: notes(2_500, ["rank": 1, "title": "a"]))
        let first = try #require(await batches.next())
        #expect(first.notifications.count == 1_000)
        let store = try copy.open()
        try await store.replay(fixture.store.exported())
        #expect(
            try store.verify().problems.isEmpty
                && store.privateDatabase(for: "ann").subscriptions() == fixture.database.subscriptions())
        #expect(
            try await drain(store.notifications(since: ChangeToken(first.token.description)), store)
                == (1_000..<2_500).map { "ann each n\($0) created" })
    }

    @Test func savingASubscriptionAgainLosesNoNotification() async throws {
        let fixture = try await Fixture()
        let urgent = Subscription.query(id: "urgent", Query("Note", where: try Filter("rank > 5")))
        try await fixture.database.save(urgent)
        let notifications = try fixture.store.notifications()
        try await fixture.zone.save(note("high", ["rank": 6]))
        try await fixture.database.save(urgent)
        #expect(try fixture.database.subscriptions() == [urgent])
        #expect(try await drain(notifications, fixture.store) == ["ann urgent high created"])
    }

    @Test func subscriptionIDsDifferWhenTheirBytesDo() async throws {
        let fixture = try await Fixture()
        for id in ["caf\u{E9}", "cafe\u{301}"] { try await fixture.database.save(.database(id: id)) }
        #expect(try fixture.database.subscriptions().count == 2)
    }

    @Test func aTokenThatResumesPastTheEndOfItsCommitGoesOnToTheNext() async throws {
        let fixture = try await Fixture()
        try await fixture.database.save(.query(id: "each", Query("Note")))
        var batches = try fixture.store.notifications().makeAsyncIterator()
        try await fixture.zone.save(note("a"))
        var token = try #require(await batches.next()).token
        token.incarnation = .max
        try await fixture.zone.save(note("b"))
        #expect(try await drain(fixture.store.notifications(since: token), fixture.store) == ["ann each b created"])
    }

    @Test func aParticipantHearsOnlyOfWhatIsShared() async throws {
        let fixture = try await Fixture()
        let (zone, bo) = (fixture.zone, fixture.store.sharedDatabase(for: "bo"))
        await expectError(.zoneNotFound) { try await bo.save(.zone(id: "spy", zone.id)) }
        try await zone.modify(saving: [note("chat"), note("secret")])
        try await bo.acceptShare(link: zone.invite("bo", to: zone.share("chat"), permission: .readOnly).link)
        for subscription in [Subscription.database(id: "any"), .query(id: "each", Query("Note"))] {
            try await bo.save(subscription)
        }
        let quiet = try fixture.store.notifications(for: "bo")
        try await zone.save(note("hidden", parent: "secret"))
        #expect(try await drain(quiet, fixture.store, as: "bo").isEmpty)
        let later = try fixture.store.notifications(for: "bo")
        try await zone.save(note("m", parent: "chat"))
        try await zone.save(note("m", parent: "secret"), savePolicy: .changedKeys)
        #expect(
            try await drain(later, fixture.store, as: "bo").sorted() == [
                "bo any Chats", "bo each m created", "bo each m deleted",
            ])
    }

    @Test func badSubscriptionsAreRefusedAndADeletedOneIsSilent() async throws {
        let fixture = try await Fixture { $0.limits.subscriptions = 1 }
        for subscription in [
            Subscription.database(id: ""), .query(id: "a", Query("Users")), .query(id: "a", Query("Note"), firesOn: []),
        ] {
            await expectError(.invalidArguments) { try await fixture.database.save(subscription) }
        }
        await expectError(.notAuthenticated) {
            try await fixture.store.publicDatabase(for: nil).save(.database(id: "a"))
        }
        await expectError(.invalidArguments) { try fixture.store.notifications(since: fixture.database.currentToken()) }
        try await fixture.database.save(.database(id: "a"))
        await expectError(.limitExceeded) { try await fixture.database.save(.database(id: "b")) }
        try await fixture.database.deleteSubscription(withID: "a")
        let notifications = try fixture.store.notifications()
        try await fixture.zone.save(note("n"))
        #expect(try await drain(notifications, fixture.store).isEmpty)
    }
}
