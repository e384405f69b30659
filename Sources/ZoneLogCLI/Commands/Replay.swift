import Foundation
import ZoneLog

extension Command {
    private static let speed: Option = Option("--speed", "X", help: "Pace commits by their times, X times as fast")

    static let replay: Command = Command(
        name: "replay", operands: ["FILE", "STORE"],
        summary: "Apply an export to a new store, or to one that has part of it",
        details:
            "FILE may be -. The store then accepts the original's tokens. --until recovers the past, a deleted zone included.",
        options: [.until, speed, .json, .maximumSize],
        examples: ["zonelog export ./store | zonelog replay - ./copy --until 2023-06-13"]
    ) { arguments, output in
        let pace = try arguments.value(of: speed, wanting: "a number above 0, such as 60") { text in
            Double(text).flatMap { $0 > 0 && $0.isFinite ? $0 : nil }
        }
        let options = ReplayOptions(until: try arguments.point(.until), speed: pace)
        let input = try Descriptor.reading(arguments.operands[0])
        var progress = Progress()
        let result = try await arguments.openStore(at: arguments.operands[1], creating: true).replay(options) {
            progress.show("\($0.eventCount.counting("event")) replayed")
        } from: {
            Data(try input.read())
        }
        progress.clear()
        RoundingNote.print(result.rounding, of: options.until, as: Option.until.name)
        try output.report(
            "Replayed \(result.commitCount.counting("commit")) with \(result.eventCount.counting("event"))."
                + (result.skippedCount > 0 ? " The store already had \(result.skippedCount.grouped)." : ""),
            Fact("commits", result.commitCount), Fact("events", result.eventCount),
            Fact("skipped", result.skippedCount))
    }
}
