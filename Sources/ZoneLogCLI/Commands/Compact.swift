import ZoneLog

extension Command {
    private static let beforePoint: Option = Option(
        "--before", "POINT", help: "Keep only what is needed from this point on")

    static let compact: Command = Command(
        name: "compact", operands: ["STORE", "[ZONE]"],
        summary: "Drop the history up to a point, for good",
        details: """
            No answer at or after the point changes. Devices with earlier tokens have to fetch again from the start.
            Without ZONE it does every user's zones, and takes a date or time. It is safe to stop and run again.
            """,
        options: [beforePoint] + Option.common,
        examples: ["zonelog compact ./store --before 2023-01-01"]
    ) { arguments, output in
        guard let point = try arguments.point(beforePoint) else {
            throw arguments.error("compact needs --before POINT.")
        }
        try arguments.requireZoneIfUserIsGiven(orStoreIs: "compacted")
        var progress = Progress()
        func show(_ count: Int) { progress.show("\(count.counting("event")) dropped") }
        let result: CompactionResult
        if arguments.operand(1) != nil {
            let zone = try arguments.openZone()
            // A number past the end is refused here, and not rounded.
            if case .sequence(let sequence) = point, case .insideCommit? = try? zone.rounding(of: sequence) {
                RoundingNote.print(for: point, as: beforePoint.name, in: zone)
            }
            result = try await zone.compact(before: point, progress: show)
        } else if case .time(let time) = point {
            result = try await arguments.openStore().compact(before: time, progress: show)
        } else {
            throw arguments.error("A token or a sequence number is a point in one zone. Name the ZONE, or give a time.")
        }
        progress.clear()
        try output.report(
            "Dropped \(result.eventCount.counting("event"))"
                + (result.deletedZoneCount > 0
                    ? " and the logs of \(result.deletedZoneCount.counting("deleted zone"))." : "."),
            Fact("events", result.eventCount), Fact("deletedZones", result.deletedZoneCount))
    }
}
