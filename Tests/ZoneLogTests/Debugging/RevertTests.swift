import Foundation
import Testing
import ZoneLog

struct RevertTests {
    private func left(by revert: Revert) -> [String] {
        revert.leftovers.map { "\($0.recordID.name) \($0.field ?? "-") \($0.reason)" }
    }

    @Test func aChatComesBackWithItsCascadeAuthorsAndAssets() async throws {
        let fixture = try await Fixture()
        let (zone, file) = (fixture.zone, fixture.scratch.url.appending(path: "photo"))
        try Data("photo".utf8).write(to: file)
        try await zone.save(note("chat", ["title": "Lunch"]))
        let share = try await zone.invite("bo", to: zone.share("chat"), permission: .readWrite)
        try await fixture.store.sharedDatabase(for: "bo").acceptShare(link: share.link)
        let message = try await fixture.store.sharedDatabase(for: "bo").zone(zone.id).save(
            note("hi", parent: "chat", owned(by: "chat").merging(["photo": .asset(Asset(fileURL: file))]) { $1 }))
        let blanking = try await zone.modify(saving: [note("chat", ["title": ""])], savePolicy: .changedKeys).token
        try await zone.delete("chat")
        try await fixture.store.collectAssets()
        try await fixture.store.setRules([
            Rule(name: "no", recordType: "Note", operations: [.create], require: "$user != $owner")
        ])

        let revert = try zone.planRevert(of: .sequence(4))
        #expect(left(by: revert) == ["chat - shareEnded"] && (revert.commitCount, revert.recordCount) == (1, 2))
        let token = try await revert.apply()
        await expectError(.serverRecordChanged) { try await revert.apply() }
        #expect(try zone.currentToken() == token)
        let back = try zone.record(for: "hi")
        #expect(back.fields == message.fields && back.created == message.created && back.modified?.user == "ann")
        try await zone.download(#require(back["photo"]?.asset), to: fixture.scratch.url.appending(path: "copy"))
        #expect(try zone.history().commits.last?.requestID == "revert 4-5 at 5")
        // Having been away does not keep its earlier changes from being undone.
        try await zone.planRevert(of: .token(blanking)).apply()
        #expect(try zone.record(for: "chat")["title"] == "Lunch")
    }

    @Test func whatCannotBeUndoneIsListedAndTheRestIsDone() async throws {
        let fixture = try await Fixture()
        let (zone, beta) = (
            fixture.zone, fixture.store.privateDatabase(for: "ann", device: "beta").zone(named: "Chats")
        )
        try await zone.modify(
            saving: ["edited", "gone", "taken", "secret", "up", "home", "boss"].map { note($0, ["a": 1, "b": 1]) }
                + [
                    note("down", parent: "up"), note("child", parent: "home"), note("part", owned(by: "secret")),
                    note("aide", owned(by: "boss")),
                ])
        let start = try zone.currentToken()
        var loose = note("down")
        loose.parent = nil
        try await beta.modify(
            saving: ["edited", "gone"].map { note($0, ["a": 2, "b": 2]) } + [
                loose, note("new"), note("liked"), note("junk"),
            ],
            deleting: ["taken", "secret", "child", "aide"], savePolicy: .changedKeys)
        try await zone.modify(
            saving: [
                note("edited", ["a": 3]), note("taken"), note("up", parent: "down"), note("reply", parent: "new"),
                note("liked", ["a": 1]),
            ], deleting: ["gone", "home", "boss"], savePolicy: .changedKeys)
        try await zone.erase("secret")

        let revert = try zone.planRevert(since: .token(start), device: "beta")
        let expected = [
            "aide - targetGone", "child - targetGone", "down parent cycle", "edited a changedSince",
            "gone - deletedSince",
            "liked - changedSince", "new - stillNeeded", "part - targetGone", "secret - erased", "taken - nameTaken",
        ]
        #expect(left(by: revert) == expected)
        try await revert.apply()
        #expect(try zone.record(for: "edited").fields == ["a": 3, "b": 1])
        #expect(try zone.records(for: ["junk", "secret", "part", "new"]).records.map(\.id) == ["new"])
        let again = try zone.planRevert(since: .token(start), device: "beta")
        #expect(left(by: again) == expected && again.recordCount == 0)
    }

    @Test(arguments: ["edit", "adopt", "orphan", "namesake", "erase", "compact", "share", "nothing"])
    func aChangeThatMattersFailsItWhole(change: String) async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.modify(saving: [note("a", ["v": 1]), note("boss"), note("b", owned(by: "boss"))])
        try await zone.modify(saving: [note("a", ["v": 2]), note("c")], deleting: ["b"], savePolicy: .changedKeys)
        let revert = try zone.planRevert(since: .sequence(3))
        switch change {
        case "edit": try await zone.update("a", .increment("v"))
        case "adopt": try await zone.save(note("d", owned(by: "c")))
        case "orphan": try await zone.delete("boss")
        case "namesake":
            try await zone.delete("boss")
            try await zone.save(note("boss"))
        case "erase": try await zone.erase("b")
        case "compact": try await fixture.store.compact(before: .distantFuture)
        case "share": try await zone.share("c")
        default:
            try await zone.save(note("d"))
            try await revert.apply()
            return #expect(try zone.records(for: ["b", "c", "d"]).records.map(\.id) == ["b", "d"])
        }
        let token = try zone.currentToken()
        await expectError(
            change == "compact" ? .changeTokenExpired : .serverRecordChanged, mentioning: "Nothing was reverted"
        ) {
            try await revert.apply()
        }
        #expect(try zone.currentToken() == token)
    }

    @Test func aNameGetsItsOldTypeBackWithItsChildren() async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.modify(saving: [note("x", type: "Old"), note("child", parent: "x")])
        try await zone.modify(deleting: ["x", "child"])
        try await zone.modify(saving: [note("x", type: "New"), note("other", parent: "x")])
        try await zone.planRevert(since: .sequence(2)).apply()
        #expect(try await zone.sortedRecords().map { "\($0.id.name) \($0.type)" } == ["child Note", "x Old"])
    }

    @Test func onlyTheOwnerRevertsAndOnlyWhatIsThere() async throws {
        let fixture = try await Fixture()
        try await fixture.zone.save(note("a"))
        let share = try await fixture.zone.invite("bo", to: fixture.zone.share(), permission: .readWrite)
        try await fixture.store.sharedDatabase(for: "bo").acceptShare(link: share.link)
        let guest = fixture.store.sharedDatabase(for: "bo").zone(fixture.zone.id)
        await expectError(.permissionFailure) { try guest.planRevert(since: .sequence(0)) }
        await expectError(.permissionFailure) { try guest.recordPages(seenBy: "bo", at: .sequence(1)) }
        await expectError(.permissionFailure) { try guest.importing(as: "cy") }
        await expectError(.permissionFailure) {
            try fixture.store.publicDatabase(for: "bo").defaultZone.planRevert(since: .sequence(0))
        }
        for event in [0, 2] {
            await expectError(.invalidArguments) { try fixture.zone.planRevert(of: .sequence(event)) }
        }
        try await fixture.store.compact(before: .distantFuture)
        await expectError(.changeTokenExpired, mentioning: "compacted") {
            try fixture.zone.planRevert(of: .sequence(1))
        }
    }

    @Test func nothingComesBackUnderANamesake() async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.modify(saving: [
            note("open"), note("folder"), note("secret", parent: "folder", owned(by: "folder")),
        ])
        let deletion = try await zone.modify(deleting: ["folder"]).token
        try await zone.save(note("folder", parent: "open"))
        let revert = try zone.planRevert(of: .token(deletion))
        #expect(left(by: revert) == ["folder - nameTaken", "secret - targetGone"] && revert.recordCount == 0)
    }

    @Test func aChangeOfTypeThatCannotBeUndoneLeavesNoCycle() async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.modify(saving: [note("r", type: "Old"), note("p", parent: "r"), note("c", parent: "p")])
        var loose = note("p")
        loose.parent = nil
        try await zone.modify(saving: [loose], deleting: ["r"], savePolicy: .changedKeys)
        let end = try await zone.modify(
            saving: [note("r", parent: "p", type: "New"), note("c", ["v": 1])], savePolicy: .changedKeys
        ).token
        try await zone.save(note("d", parent: "r"))
        let revert = try zone.planRevert(since: .sequence(3), until: .token(end))
        #expect(left(by: revert) == ["p parent targetGone", "r - stillNeeded"])
        try await revert.apply()
        #expect(try zone.record(for: "c")["v"] == nil)
    }

    @Test func othersMayGoOnChangingOtherFields() async throws {
        let fixture = try await Fixture()
        let zone = fixture.zone
        try await zone.save(note("a", ["title": "Good", "likes": 0]))
        try await zone.modify(saving: [note("a", ["title": "", "junk": 1])], savePolicy: .changedKeys)
        let revert = try zone.planRevert(of: .sequence(2))
        try await zone.update("a", .increment("likes"))
        #expect(try await revert.differences.all().joined().map { $0.change.record?["likes"] } == [1])
        try await revert.apply()
        #expect(try zone.record(for: "a").fields == ["title": "Good", "likes": 1])
    }

    @Test func onePartOfALargeRevertIsNotTakenForTheWhole() async throws {
        let fixture = try await Fixture { $0.limits.modifyItems = 2 }
        let zone = fixture.zone
        for record in [note("owner")] + notes(3, owned(by: "owner")) { try await zone.save(record) }
        try await zone.delete("owner")
        _ = try? await zone.planRevert(of: .time(.distantFuture)).apply { _ in throw CancellationError() }
        await expectError(.invalidArguments, mentioning: "events 5-8") {
            try zone.planRevert(of: .time(.distantFuture))
        }
        try await zone.planRevert(of: .sequence(5)).apply()
        #expect(try zone.recordCount() == 4)
    }

    @Test func anOwnerThatIsDeletedBetweenTwoPartsStopsTheSecond() async throws {
        let fixture = try await Fixture { $0.limits.modifyItems = 1 }
        let zone = fixture.zone
        for record in [note("owner")] + notes(1, owned(by: "owner")) { try await zone.save(record) }
        try await zone.delete("owner")
        // On the main actor, so that its wait takes no thread from the deletion.
        let revert = Task { @MainActor in
            try await zone.planRevert(since: .sequence(2)).apply { _ in
                let deleted = DispatchSemaphore(value: 0)
                Task.detached {
                    _ = try? await zone.delete("owner")
                    deleted.signal()
                }
                deleted.wait()
            }
        }
        await expectError(.serverRecordChanged, mentioning: "1 of the revert's 2") { try await revert.value }
        #expect(try zone.recordCount() == 0)
    }

    @Test func norUnderAnEarlierRecordThatTakesTheNameBack() async throws {
        let fixture = try await Fixture()
        let (zone, beta) = (
            fixture.zone, fixture.store.privateDatabase(for: "ann", device: "beta").zone(named: "Chats")
        )
        try await zone.save(note("folder"))
        try await beta.delete("folder")
        try await beta.save(note("folder"))
        try await zone.save(note("secret", parent: "folder"))
        try await beta.delete("secret")
        #expect(try left(by: zone.planRevert(since: .sequence(0), device: "beta")) == ["secret - targetGone"])
    }
}
