import ZoneLog
import ZoneLogBytes

/// Lets each client make so many requests a second, and save up ten seconds' worth.
final class RateLimit: Sendable {
    private struct State {
        /// When each client's requests so far will have been paid for.
        var paidUntil: [UserName: ContinuousClock.Instant] = [:]
        var lastSweep: ContinuousClock.Instant = .now
    }

    private static var burst: Duration { .seconds(10) }

    private let cost: Duration
    private let state: Locked<State> = Locked(State())

    init(perSecond: Int) {
        cost = .seconds(1) / perSecond
    }

    func spend(for client: String) throws {
        let now = ContinuousClock.now
        try state.withLock { state in
            if now - state.lastSweep > Self.burst {
                state = State(paidUntil: state.paidUntil.filter { $0.value > now })
            }
            let paid = max(now, state.paidUntil[UserName(client)] ?? now) + cost
            guard paid - now <= Self.burst else {
                throw ZoneLogError(
                    .requestRateLimited, "You have sent too many requests. Wait, and try again.",
                    retryAfter: (paid - now - Self.burst) / .seconds(1)
                ).naming(limit: "rate")
            }
            state.paidUntil[UserName(client)] = paid
        }
    }
}
