import ZoneLog

extension Command {
    static let bench: Command = Command(
        name: "bench", operands: ["STORE", "[ZONE]"],
        summary: "Time playback and the other ways of reading a store",
        details: """
            token is the token at now with the newest 50 records, changes a whole fetch, and backfill every record from the
            newest back. playback is every event, and snapshot the records at the middle of the history.
            Each is timed on its second run. Without ZONE, it reads every user's zones. It writes nothing.
            """,
        options: [.json, .user, .database, .maximumSize],
        examples: ["zonelog bench ./store Chats"]
    ) { arguments, output in
        let zones =
            try arguments.optionalZoneID(orStoreIs: "timed") == nil
            ? arguments.openStore().zones() : [arguments.openZone()]
        let timings = try await ReadTiming.ofReading(zones)
        guard output.isJSON else {
            return try output.table(
                timings.map { timing in
                    let rate = Double(timing.eventCount) / max(1e-9, timing.duration / .seconds(1))
                    return [
                        .init(timing.name, .bold), .init(timing.duration.readable, .green),
                        .init(timing.eventCount.counting("event")), .init("\(Int(rate).grouped) a second", .dim),
                    ]
                })
        }
        for timing in timings {
            try output.jsonLine { json in
                json.member("name", timing.name)
                json.member("events", timing.eventCount)
                json.key("seconds")
                json.bare(.double(timing.duration / .seconds(1)))
            }
        }
    }
}
