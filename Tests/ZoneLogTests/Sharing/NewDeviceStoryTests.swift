import Foundation
import Testing
import ZoneLog

@Suite struct NewDeviceStoryTests {
    @Test(.timeLimit(.minutes(5))) func aNewDeviceShowsASharedChatAtOnceAndFetchesItsPhotosLater() async throws {
        let fixture = try await Fixture()
        let (zone, picture) = (fixture.zone, photo(900_000))
        try await zone.modify(saving: [note("chat", type: "Chat")], options: .init(time: day(-1_100)))
        let link = try await zone.invite("bo", to: zone.share("chat"), permission: .readWrite).link
        try await fixture.store.sharedDatabase(for: "bo").acceptShare(link: link)
        for month in 0..<36 {
            let messages = notes(100, prefix: "m\(month)-", parent: "chat", ["text": month < 30 ? "needle" : "recent"])
            try await zone.modify(saving: messages, options: .init(time: day(30 * month - 1_080)))
        }
        try await fixture.store.sharedDatabase(for: "bo", device: "old").zone(zone.id).save(
            note("holiday", parent: "chat", ["photo": fixture.scratch.file(picture)]))
        let newest = Query("Note", where: .equal(.parent, "chat"), sortedBy: [.descending(.creationDate)])
        try await zone.buildIndexes(for: newest)

        // With the older years damaged, reading any of them would throw.
        fixture.store.close()
        try fixture.scratch.damage("needle")
        let store = try fixture.scratch.open()
        let theirs = try #require(store.sharedDatabase(for: "bo", device: "new").zones().first)
        let recent = try theirs.records(matching: newest, desiredKeys: ["text"], limit: 50)
        #expect(
            recent.records.first?.id == "holiday" && recent.records.dropFirst().allSatisfy { $0["text"] == "recent" })
        var live = theirs.watch(since: recent.token).makeAsyncIterator()
        async let _ = store.chats.save(note("hello", parent: "chat"))
        #expect(try await live.next()?.records.map(\.id) == ["hello"])

        var steps: [Double] = []
        let files = try await theirs.downloadAssets(of: theirs.record(for: "holiday"), into: fixture.scratch.url) {
            steps.append($0)
        }
        #expect(try Data(contentsOf: #require(files["photo"]?.first)) == picture)
        #expect(steps.count == 4 && steps.last == 1)
        await expectError(.storeDamaged) { try await theirs.allChanges() }
    }
}
