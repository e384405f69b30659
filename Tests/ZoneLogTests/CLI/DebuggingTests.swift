import Foundation
import Testing

@Suite struct DebuggingTests {
    let tool: Tool

    init() async throws {
        tool = try Tool()
        try await tool.run("demo", "store", "--events", "2000")
    }

    @Test(arguments: ["debugging", "operations", "queries", "sharing"])
    func theManualsCommandsRunAsTyped(page: String) async throws {
        let file = URL(fileURLWithPath: #filePath + "/../../../../docs/\(page).md").standardized
        let blocks = try String(contentsOf: file, encoding: .utf8).components(separatedBy: "```sh\n").dropFirst()
        let script = blocks.map { $0.components(separatedBy: "```")[0] }.joined()
        let outcome = try await tool.shell("set -eo pipefail\n" + script)
        #expect(blocks.count >= 3 && outcome.status == 0, "\(outcome.errors)")
    }

    @Test func aVanishedMessageIsTracedToItsCommit() async throws {
        let last = try await tool.run("log", "store", "Chats", "--record", "offsite-address", "--json").lines().last
        #expect(last?["events"].array.map(\.["record"]["cause"]["recordName"].string) == ["offsite"])
        let check = #"zonelog fetch "$ZONELOG_STORE" "$ZONELOG_ZONE" offsite-address --at "$ZONELOG_POINT""#
        let found = try await tool.shell("zonelog bisect store Chats --json --since 2023-06-01 --run '\(check)'")
            .lines()
        #expect(found.map(\.["syncToken"].string) == [last?["syncToken"].string])
        #expect(
            try await tool.run("bisect", "store", "Chats", "--run", "no-such-command").errors.contains(
                "could not be run"))
        let blame = try await tool.run("blame", "store", "Chats", "offsite-address", "--at", "2023-06-12").output
        #expect(blame.contains(#/text +#\d+ +2023-06-05.*21 Harbour/#))
        #expect(
            try await tool.run("diff", "store", "Chats", "2023-06-13", "2023-06-14", "--types", "Chat", "--json")
                .recordNames() == ["design", "support", "offsite"])
    }

    @Test func followSeesAnotherProcesssCommits() async throws {
        let outcome = try await tool.shell(
            """
            timeout 120 zonelog log store Chats --follow --json --limit 1 --since "$(zonelog token store Chats)" &
            sleep 0.5; echo '\(batch(operation("create", "late")))' | zonelog modify store Chats >&2; wait
            """)
        #expect(try outcome.lines().map { $0["events"].array.map(\.["record"]["recordName"].string) } == [["late"]])
    }

    @Test func explainSaysWhyATokenExpired() async throws {
        let token = try await tool.run("token", "store", "Chats", "--at", "2022-02-01").output.trimmingCharacters(
            in: .newlines)
        #expect(try await tool.run("token", "--explain", token, "--json").lines()[0]["kind"].string == "zone")
        try await tool.run("compact", "store", "--before", "2023-01-01")
        #expect(
            try await tool.run("token", "store", "Chats", "--explain", token, "--json").lines()[0]["status"].string
                == "changeTokenExpired")
    }

    @Test func verifySurvivesAFileThatCrashesLMDB() async throws {
        var bytes = try Data(contentsOf: tool.scratch.dataFile)
        let pageSize = Int(getpagesize())
        let header = Samples.lmdb == "0.9" ? 16 : 24
        // Empties every branch page, which fails one of LMDB's assertions.
        for page in stride(from: 2 * pageSize, to: bytes.count, by: pageSize)
        where bytes[page + header - 6] == 1 && bytes[page + header - 5] == 0 {
            bytes.replaceSubrange(page + header - 4..<page + header - 2, with: [header == 16 ? 16 : 0, 0])
        }
        try bytes.write(to: tool.scratch.dataFile)
        let outcome = try await tool.run("verify", "store")
        #expect(outcome.status == 1)
        #expect(outcome.errors.contains("zonelog: storeDamaged: Reading store crashed"), "\(outcome.errors)")
    }
}
