import Foundation
import Testing
import ZoneLog
import ZoneLogWeb
import ZoneLogWire

@Suite struct SharedPageTests {
    static let long = Value.string(String(repeating: "x", count: 3_000))

    @Test func thoseWhoReadTheSameBytesShareOneEncoding() async throws {
        let (fixture, pages) = (try await Fixture(), SharedPages(keptFor: .seconds(3_600)))
        try await fixture.zone.save(note("a", ["text": Self.long, "more": Self.long]))
        var encodings = 0
        func text(keys: [String]? = nil, exact: Bool = false) throws -> Data {
            let changes = try fixture.zone.changes(desiredKeys: keys).changes
            var json = JSONWriter(writesExactDates: exact)
            try pages.write(changes, of: fixture.zone.id, to: &json) { json in
                encodings += 1
                json.array(changes) { $0.change($1) }
            }
            return json.data
        }
        #expect(try Set([text(), text(), text()]).count == 1 && encodings == 1)
        #expect(try Set([text(), text(exact: true), text(keys: ["text"]), text(keys: ["more"])]).count == 4)
        #expect(encodings == 4)
    }

    @Test(arguments: [false, true]) func eachWaiterGetsThePageAndOnlyItsOwnURLs(hasAsset: Bool) async throws {
        try await Site.run { site in
            let share = try await site.zone.setLinkPermission(.readOnly, of: site.zone.share())
            try await site.fixture.store.sharedDatabase(for: "bo").acceptShare(link: share.link)
            @Sendable func wait(as user: String, in database: String) async throws -> JSON {
                let now = try await site.json("changes/token", Site.annsChats, in: database, as: user)["syncToken"]
                let members = #"\#(Site.annsChats),"syncToken":"\#(now.string ?? "")","wait":200"#
                return try await site.json("records/changes", members, in: database, as: user)["records"].first
            }
            async let anns = wait(as: "ann", in: "private")
            async let bos = wait(as: "bo", in: "shared")
            try await site.untilMetrics(have: "zonelog_waiting_requests 2")
            let file = site.fixture.scratch.url.appendingPathComponent("file")
            try Data("hello".utf8).write(to: file)
            try await site.zone.save(
                note("a", ["text": Self.long, "file": hasAsset ? .asset(Asset(fileURL: file)) : 1]))
            let records = try await [anns, bos]
            #expect(records.map { $0["fields"]["text"]["value"].string } == [Self.long.string, Self.long.string])
            #expect((records[0].text == records[1].text) == !hasAsset)
        }
    }
}
