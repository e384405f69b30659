import Foundation
import Testing
import ZoneLog

struct RefusalTests {
    @Test func aServersRefusalsAreListedWithoutContentsAndNobodyFloodsAnothers() async throws {
        try await Site.run(store: { $0.keepsRefusals = true }) { site in
            let (store, tool) = (site.fixture.store, try Tool(in: site.fixture.scratch))
            try await store.setRules([
                Rule(name: "titled", recordType: "Note", operations: [.create], require: "$new.title != nil")
            ])
            let token = try site.zone.currentToken()
            _ = try await site.modify(
                operation("create", "fine", fields: #""title":{"value":"x"}"#),
                operation("create", "bad", fields: #""text":{"value":"secret"}"#))
            _ = try await site.post("records/modify", #""operations":7"#)
            let flooder = store.privateDatabase(for: "bo", device: "bot").defaultZone
            for number in 0..<30 {
                try await flooder.modify(
                    saving: notes(50, prefix: "\(number)-"), options: ModifyOptions(isAtomic: false))
            }
            _ = try? await flooder.save(note(String(repeating: "x", count: 100_000)))

            let hers = try await tool.run("refusals", "store", "--by-user", "ann", "--json").lines()
            #expect(
                hers.map { [$0["recordName"].string, $0["code"].string, $0["rule"].string] } == [
                    ["bad", "permissionFailure", "titled"], [nil, "invalidArguments", nil],
                ])
            #expect(
                try store.refusals(by: "bo").count == 100 && store.refusals().count == 102
                    && site.zone.currentToken() == token)
            #expect(try store.refusals().last?.stamp.device == "bot")
            let files = try await tool.shell("cat store/refusals/* | wc -c; cat store/refusals/* | grep -c secret")
                .output.split(separator: "\n")
            #expect(try #require(Int(files[0])) < 20_000 && files[1] == "0")

            try await tool.shell("for file in store/refusals/*; do echo damage >> $file; done")
            _ = try? await site.zone.save(note("later"))
            #expect(try store.refusals(by: "ann").map(\.recordID) == ["bad", nil, "later"])
            #expect(try store.refusals(by: "ann").first?.code == .permissionFailure)
            _ = try? await store.eraseUser("nobody")
            #expect(try store.refusals().count == 103)
            try await store.eraseUser("ann")
            #expect(try store.refusals().isEmpty)
        }
    }
}
