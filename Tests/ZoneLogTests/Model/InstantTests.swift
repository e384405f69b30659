import Testing
import ZoneLog

@Suite struct InstantTests {
    @Test(arguments: [
        ("2024-02-29", "2024-02-29T00:00:00Z"), ("2024-03-01 09:30", "2024-03-01T09:30:00Z"),
        ("2024-03-01T00:30:00+01:00", "2024-02-29T23:30:00Z"),
        ("2024-03-01T00:00:00,5-0530", "2024-03-01T05:30:00.500Z"),
        ("1969-12-31T23:59:59.9999999Z", "1969-12-31T23:59:59.999999Z"), ("0001-01-01", "0001-01-01T00:00:00Z"),
    ])
    func readsISO8601(text: String, expected: String) {
        #expect(Instant(iso8601: text)?.description == expected)
    }

    @Test(arguments: [
        "", "2023-02-29", "2024-13-01", "2024-1-1", "2024-03-01T24:00", "2024-03-01T09", "2024-03-01T09:00Zx",
        "2024-03-01T09:00:00.",
    ])
    func refusesWhatIsNotATime(text: String) {
        #expect(Instant(iso8601: text) == nil)
    }

    /// A replica moves the times that a server sends, and nothing has bounded those.
    @Test(arguments: [Int64.max, .min])
    func aTimeThatNoClockGivesStaysWhereItIs(microseconds: Int64) {
        let instant = Instant(microseconds: microseconds)
        #expect(instant.moved(bySteps: 1) == instant && instant.moved(bySteps: -1) == instant)
    }
}
