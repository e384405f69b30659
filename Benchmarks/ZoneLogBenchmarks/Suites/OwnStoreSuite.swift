#if Benchmarks
import Foundation
import ZoneLog

/// Times a user's own store. Its fields are unknown, so each record's name is read instead.
enum OwnStoreSuite {
    static func run(on directory: URL, settings: Settings, report: Report) async throws {
        let zones = try Store(at: directory, options: Store.Options(createsIfMissing: false)).zones()
        // A server may still be writing, so every run stops at the same place.
        let ends = try zones.map { try $0.currentToken() }
        var (events, records) = (0, 0)
        // Its records may change between runs, so only the count of events is checked, below.
        let times = try await race(
            "your store", runs: settings.runs,
            [
                {
                    events = 0
                    for (zone, end) in zip(zones, ends) {
                        for try await page in zone.historyPages(until: end) {
                            events += page.events.count { !$0.change.id.name.isEmpty }
                        }
                    }
                    return true
                },
                {
                    records = 0
                    for zone in zones {
                        for try await page in zone.changePages() {
                            records += page.changes.count { !$0.id.name.isEmpty }
                        }
                    }
                    return true
                },
            ]
        ).seconds
        guard events > 0 else {
            throw BenchError(description: "The store at \(directory.path) has no events to play back.")
        }
        let starts = try zones.map { try $0.earliestToken() }
        try requireAgreement("the count of events", events, zip(starts, ends).reduce(0) { $0 + $1.1.head - $1.0.head })
        Status.note(
            """
            Zones: \(zones.count). Events: \(events). Records: \(records).
            Playback reads every event. Bootstrap fetches only the live records, as a new device does.
            """)
        report.add("store-playback", Double(events) / times[0], unit: "events/s")
        report.add("store-bootstrap", Double(records) / times[1], unit: "records/s")
        report.add("store-playback-time", times[0], unit: "s")
        report.add("store-bootstrap-time", times[1], unit: "s")
    }
}
#endif
