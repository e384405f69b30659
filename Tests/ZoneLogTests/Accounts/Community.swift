import Foundation
import Testing
import ZoneLog
import ZoneLogHTTP

/// A store in which one user has left every kind of trace. All that is theirs has "Zelda" or "zelda" in it.
struct Community {
    static let user = "zelda@example.com"

    let fixture: Fixture
    var store: Store { fixture.store }
    /// Ann's, shared with Zelda and Bo.
    var chats: Zone { fixture.zone }
    var bosChats: Zone { store.sharedDatabase(for: "bo").zone(chats.id) }
    var board: Zone { store.publicDatabase(for: "bo").defaultZone }
    static let byCreator = Query("Note", where: .equal("creatorUserRecordID", Record.ID(user)))

    init(_ configure: (inout Store.Options) -> Void = { _ in }) async throws {
        fixture = try await Fixture(configure)
        let (own, shared) = (
            store.privateDatabase(for: Self.user, device: "Zelda's phone"),
            store.sharedDatabase(for: Self.user, device: "Zelda's pad")
        )
        let secret: [String: Value] = ["text": "Zelda's secret"]

        try await own.createZone(named: "Zelda's diary").save(note("old", secret))
        try await own.deleteZone(named: "Zelda's diary")
        let diary = try await own.createZone(named: "Zelda's diary")
        let scan = try await diary.upload(chunks(Data("Zelda's scan".utf8)))
        _ = try await diary.upload(chunks(Data("Zelda's draft".utf8)))
        try await diary.modify(
            saving: [note("Zelda's page", ["file": .asset(scan)]), note("gone", secret)],
            options: ModifyOptions(requestID: "Zelda 1"))
        try await diary.erase("gone")
        try await store.sharedDatabase(for: "bo").acceptShare(
            link: diary.setLinkPermission(.readWrite, of: diary.share("Zelda's page")).link)
        try await store.sharedDatabase(for: "bo").save(.zone(id: "diary", diary.id))
        try await own.defaultZone.save(note("memo", secret))
        for _ in 0..<2 {
            try await own.save(.zone(id: "Zelda's bell", diary.id))
            try await own.deleteSubscription(withID: "Zelda's bell")
        }
        try await shared.save(.database(id: "Zelda's bell"))
        _ = try await Credentials(of: store).makeToken(.user, for: Self.user)

        try await chats.modify(saving: [
            note("chat"), note("side"), note("later"), note("anns", parent: "chat", ["text": "Ann's"]),
        ])
        let (chat, side) = (
            try await chats.setLinkPermission(.readWrite, of: chats.share("chat")),
            try await chats.setLinkPermission(.readWrite, of: chats.share("side"))
        )
        try await chats.invite(Self.user, to: chats.share("later"), permission: .readOnly)
        for share in [chat, side] { try await shared.acceptShare(link: share.link) }
        try await store.sharedDatabase(for: "bo").acceptShare(link: chat.link)
        try await shared.leaveShare(link: side.link)
        let hers = shared.zone(chats.id)
        let picture = try await hers.upload(chunks(Data("Zelda's picture".utf8)))
        try await hers.modify(
            saving: [
                note("a-thread", parent: "chat", secret),
                note("b-reply", parent: "a-thread", ["file": .asset(picture)]), note("topic", parent: "chat", secret),
                note("typo", parent: "chat", secret),
            ],
            options: ModifyOptions(requestID: "Zelda 2"))
        try await hers.modify(
            [.delete("typo"), .save(note("anns"))], options: ModifyOptions(isAtomic: false, requestID: "Zelda 3"))
        try await hers.update("anns", .increment("likes"))
        try await bosChats.update("a-thread", .increment("likes"))
        try await bosChats.save(note("bos", parent: "topic", ["text": "Bo's"]))

        let ended = try await fixture.database.createZone(named: "Ended")
        try await shared.acceptShare(link: ended.setLinkPermission(.readWrite, of: ended.share()).link)
        try await shared.zone(ended.id).save(note("last", secret))
        try await fixture.database.deleteZone(named: "Ended")

        let inPublic = store.publicDatabase(for: Self.user, device: "Zelda's phone").defaultZone
        try await inPublic.save(note(Self.user, type: "Users", secret), savePolicy: .changedKeys)
        try await inPublic.modify(saving: [
            note("post", secret), note("avatar", parent: Record.ID(Self.user), owned(by: Record.ID(Self.user))),
        ])
        try await board.save(note("bos"))
        try await board.buildIndexes(for: Self.byCreator)
    }

    /// A contribution that is kept keeps its fields, and this one's name the user.
    func dropReferenceToUser() async throws {
        try await store.publicDatabaseAsOperator().defaultZone.erase("avatar")
    }
}

extension Store {
    /// Every byte of a new backup's files.
    func backedUpBytes() throws -> Data {
        let copy = try Scratch()
        try backUp(to: copy.storeURL)
        let paths = try FileManager.default.subpathsOfDirectory(atPath: copy.storeURL.path)
        return paths.compactMap { try? Data(contentsOf: copy.storeURL.appending(path: $0)) }.reduce(Data(), +)
    }
}

extension Data {
    func has(_ text: String) -> Bool { range(of: Data(text.utf8)) != nil }
}
