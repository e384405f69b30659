/// Spaces commits out by their times.
struct Pace: Sendable {
    private let speed: Double
    /// The last commit that was waited for, and when it was due.
    private var last: (time: Instant, due: ContinuousClock.Instant)?

    /// Nil without a speed.
    init?(speed: Double?) throws {
        guard let speed else { return nil }
        guard speed > 0 && speed.isFinite else {
            throw ZoneLogError(.invalidArguments, "The speed must be a number above 0.")
        }
        self.speed = speed
    }

    mutating func wait(for time: Instant) async throws {
        let seconds = Double(max(0, time.microseconds - (last?.time ?? time).microseconds)) / 1e6 / speed
        let due = (last?.due ?? .now) + .seconds(min(seconds, 1e9))
        last = (time, due)
        try await Task.sleep(until: due)
    }
}
