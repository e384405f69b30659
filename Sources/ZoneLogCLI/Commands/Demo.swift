import Foundation
import ZoneLog

extension Command {
    private static let events: Option = Option(
        "--events", "N", help: "About how many events to write (default: 300000)")

    static let demo: Command = Command(
        name: "demo", operands: ["[STORE]"],
        summary: "Build years of chat history, and time a new device's three ways in",
        details: """
            Without STORE, it uses a new temporary directory, and leaves it for you to explore.
            If the store already has a zone called Chats, that zone is timed as it is.
            """,
        options: [events, .maximumSize],
        examples: ["zonelog demo ./store"]
    ) { arguments, output in
        let eventCount = try arguments.count(events) ?? 300_000
        let maximum = ChatHistory.dayCount * (Limits().modifyItems - 100)
        guard eventCount <= maximum else { throw arguments.error("--events takes at most \(maximum).") }
        guard try arguments.operand(0) != nil || arguments.cluster() == nil else {
            throw arguments.error(
                "This would add the demo's history to a cluster. If you mean that, name a node's directory.")
        }
        let temporary =
            FileManager.default.temporaryDirectory.path + "/zonelog-demo-" + UUID().uuidString.prefix(8).lowercased()
        let path = arguments.operand(0) ?? temporary
        let demo = Demo(
            store: try arguments.openStore(at: path, creating: true), user: arguments.userName, output: output)
        try await demo.build(eventCount: eventCount)
        try await demo.timeWaysIn()
        try demo.suggestCommands(store: path)
    }
}

private struct Demo {
    let store: Store
    let user: String
    let output: Output

    private static let zoneName: String = "Chats"
    private static let guest: String = "bo"

    private var zone: Zone { store.privateDatabase(for: user).zone(named: Self.zoneName) }

    func build(eventCount: Int) async throws {
        if try store.privateDatabase(for: user).zones().contains(where: { $0.id == zone.id }) {
            return try output.line("The store already has a zone called \(Self.zoneName), so nothing is written.")
        }
        try output.line("Writing three years of chat, a commit a day, each synced to disk…")
        try output.flush()
        var history = ChatHistory(eventCount: eventCount)
        var progress = Progress()
        var (days, commits, written) = (0, 0, 0)
        let start = ContinuousClock.now
        while let day = history.nextDay() {
            for commit in day {
                let zone = store.privateDatabase(for: user, device: commit.device).zone(named: Self.zoneName)
                written = try await zone.modify(
                    commit.modifications, options: ModifyOptions(time: commit.time, createsZone: true)
                ).token.head
            }
            (days, commits) = (days + 1, commits + day.count)
            let done = days * 30 / ChatHistory.dayCount
            progress.show(
                String(repeating: "█", count: done) + String(repeating: "░", count: 30 - done)
                    + " \(written.counting("event"))")
        }
        progress.clear()
        let share = try await zone.invite(Self.guest, to: zone.share("design"), permission: .readWrite)
        try await store.sharedDatabase(for: Self.guest).acceptShare(link: share.link)
        try output.line(
            "Wrote \(written.counting("event")) in \(commits.counting("commit")), in \((.now - start).readable), and shared the design chat with \(Self.guest)."
        )
    }

    func timeWaysIn() async throws {
        let zone = zone
        let ways = [
            try await row("Token at now") {
                let newest = try zone.backfill(before: zone.currentToken(), limit: 50).records
                return "a live token, and the newest \(newest.count.counting("record")) to show at once"
            },
            try await row("Changes") {
                var count = 0
                for try await page in zone.changePages() { count += page.changes.count }
                return "\(count.counting("change")): each live record in its latest state, parents first"
            },
            try await row("Full playback") {
                var (saves, deletions) = (0, 0)
                for try await page in zone.historyPages() {
                    for event in page.events { if event.change.record == nil { deletions += 1 } else { saves += 1 } }
                }
                return "every event: \(saves.counting("save")) and \(deletions.counting("deletion"))"
            },
        ]
        try output.line("\nA new device has three ways in, each timed on its second run:\n")
        try output.table(ways, indent: 2)
        try output.line("\nThe first takes the same time however long the history is.")
    }

    private func row(_ name: String, _ work: () async throws -> String) async rethrows -> [Columns.Cell] {
        // A process's first read also loads the write buffer's index, which a running server has done long before.
        _ = try await work()
        let start = ContinuousClock.now
        let outcome = try await work()
        let time = (.now - start).readable
        return [
            .init(name, .bold), .init(String(repeating: " ", count: max(0, 8 - time.count)) + time, .green),
            .init(outcome),
        ]
    }

    func suggestCommands(store path: String) throws {
        let (tool, store) = ((CommandLine.arguments.first ?? "zonelog").shellQuoted, path.shellQuoted)
        try output.line("\nTry next:\n")
        for command in [
            "backfill \(store) Chats --limit 10", "changes \(store) Chats --types Chat",
            "query \(store) Chats Message \"reactions > 8\" --sort reactions:desc --limit 5",
            "fetch \(store) Chats general",
            "log \(store) Chats --record offsite-address", "show \(store) Chats --at 2023-06-12 --types Chat",
            "backfill \(store) Chats --limit 5 --user bo --database shared --owner local", "token \(store) Chats",
        ] {
            try output.line("  \(tool) \(command)")
        }
    }
}
