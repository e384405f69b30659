import Foundation
import Testing
import ZoneLog

struct WebSharingTests {
    func share(_ type: String, _ members: String) -> String {
        #"{"operationType":"\#(type)","record":{"recordType":"cloudkit.share","recordName":"sh",\#(members)}}"#
    }

    @Test func aShareIsMadeAcceptedChangedAndLeft() async throws {
        try await Site.run({ $0.web.findUser = { $0 == "bo@example.org" ? "bo" : nil } }) { site in
            let invitation =
                #""participants":[{"type":"PRIVATE_USER","permission":"READ_ONLY","userIdentity":{"lookupInfo":{"emailAddress":"bo@example.org"}}}]"#
            let made = try await site.modify(
                share(
                    "create",
                    #""forRecord":{"recordName":"root"},"fields":{"cloudkit.title":{"value":"Trip"}},\#(invitation)"#),
                operation("create", "root"), operation("create", "private"))[0]
            #expect(made["participants"].strings("acceptanceStatus") == ["ACCEPTED", "INVITED"])
            let link = #""shortGUIDs":[{"value":\#(made["shortGUID"].text),"shouldFetchRootRecord":true}]"#

            let resolved = try await site.json("records/resolve", link, in: "public", as: "bo")["results"].first
            #expect(
                resolved["share"]["fields"]["cloudkit.title"]["value"].string == "Trip"
                    && resolved["rootRecord"].value == nil)
            let accepted = try await site.json("records/accept", link, in: "public", as: "bo")["results"].first
            #expect(
                accepted["rootRecord"]["recordName"].string == "root" && accepted["databaseScope"].string == "SHARED")
            #expect(
                try await site.json("records/changes", Site.annsChats, in: "shared", as: "bo").recordNames == ["root"])

            func asBo(_ operation: String) async throws -> JSON {
                try await site.json(
                    "records/modify", #"\#(Site.annsChats),"operations":[\#(operation)]"#, in: "shared", as: "bo")[
                        "records"
                    ].first
            }
            let edit = operation("forceUpdate", "root", fields: #""n":{"value":1}"#)
            let promotion =
                #""participants":[{"permission":"READ_WRITE","userIdentity":{"lookupInfo":{"userRecordName":"bo"}}}]"#
            #expect(try await asBo(edit)["serverErrorCode"].string == "ACCESS_DENIED")
            #expect(try await asBo(share("forceUpdate", promotion))["serverErrorCode"].string == "ACCESS_DENIED")
            let stale = try await site.modify(
                share("update", #""recordChangeTag":\#(made["recordChangeTag"].text),\#(promotion)"#))
            #expect(stale[0]["serverErrorCode"].string == "CONFLICT")
            let current = try await site.json("records/lookup", Site.chats + #","records":[{"recordName":"sh"}]"#)[
                "records"
            ].first
            try await site.modify(
                share("update", #""recordChangeTag":\#(current["recordChangeTag"].text),\#(promotion)"#))
            #expect(try await asBo(edit)["modified"]["userRecordName"].string == "bo")

            let copy = try Scratch()
            try await copy.open().replay(site.fixture.store.exported())
            #expect(try copy.open().chats.shares() == site.zone.shares())
            #expect(try !site.fixture.store.exported(ExportOptions(redacts: true)).contains("Trip"))

            let deletion = #"{"operationType":"forceDelete","record":{"recordName":"sh"}}"#
            #expect(try await asBo(deletion)["deleted"].bool == true)
            #expect(try site.zone.shares().map(\.participants) == [[]])
            try await site.modify(deletion)
            #expect(try site.zone.shares().isEmpty)
        }
    }

    @Test func aShareIsNotMadeIfItsBatchFails() async throws {
        try await Site.run { site in
            try await site.zone.save(note("root"))
            let items = try await site.modify(
                operation("create", "root"), share("create", #""forRecord":{"recordName":"root"}"#))
            #expect(items.map { $0["serverErrorCode"].string } == ["CONFLICT", "ATOMIC_ERROR"])
            #expect(try site.zone.shares().isEmpty)
            try await site.modify(
                #"{"operationType":"create","record":{"recordType":"cloudkit.share","recordName":"cloudkit.zoneshare","publicPermission":"READ_WRITE"}}"#
            )
            #expect(try site.zone.shares().map(\.linkPermission) == [.readWrite])
        }
    }

    @Test func onlyOneOfSeveralCreationsWinsAndSharesPage() async throws {
        try await Site.run { site in
            try await site.zone.modify(saving: notes(2))
            let creation = share("create", #""forRecord":{"recordName":"n0"}"#)
            let codes = try await withThrowingTaskGroup { group in
                for _ in 0..<8 { group.addTask { try await site.modify(creation)[0]["serverErrorCode"].string } }
                return try await group.reduce(into: []) { $0.append($1) }
            }
            #expect(codes.count { $0 == nil } == 1)
            #expect(
                try await site.modify(share("update", #""publicPermission":"READ_ONLY""#))[0]["serverErrorCode"].string
                    == "CONFLICT")
            try await site.zone.share("n1")
            let query = Site.chats + #","resultsLimit":1,"query":{"recordType":"cloudkit.share"}"#
            let first = try await site.json("records/query", query)
            let second = try await site.json(
                "records/query", query + #","continuationMarker":"# + first["continuationMarker"].text)
            #expect(Set(first.recordNames + second.recordNames).count == 2 && second["continuationMarker"].value == nil)
        }
    }
}
