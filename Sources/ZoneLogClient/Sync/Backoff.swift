import ZoneLogModel

/// A delay that doubles from a quarter of a second to a minute.
struct Backoff {
    private var seconds: Double = 0.25

    /// Devices that failed together should not all try again together.
    mutating func next(after error: any Error) -> Duration {
        defer { seconds = min(60, 2 * seconds) }
        return .seconds(max(min(3_600, (error as? ZoneLogError)?.retryAfter ?? 0), seconds * .random(in: 0.5...1)))
    }
}
