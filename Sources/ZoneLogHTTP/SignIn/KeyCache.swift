import ZoneLog
import ZoneLogBytes

/// The provider's keys as last loaded. A load that fails leaves them in use, for however long the outage lasts.
final class KeyCache: Sendable {
    private struct State {
        var set: KeySet
        var loading: Task<Void, Never>?
        /// When the loads that tokens have caused will have been paid for.
        var paidUntil: ContinuousClock.Instant = .now
        var isFailing: Bool = false
    }

    /// Anyone can send an unknown key ID, so those cause one load in this time, with three saved up.
    private static var costOfLoad: Duration { .seconds(10) }

    private let source: KeySource
    private let report: @Sendable (String) -> Void
    private let state: Locked<State>

    init(of source: KeySource, report: @escaping @Sendable (String) -> Void) async throws {
        (self.source, self.report) = (source, report)
        state = Locked(State(set: try await source.load()))
    }

    func hasKey(withFingerprint fingerprint: String) -> Bool {
        state.withLock { $0.set.keys.contains { $0.fingerprint == fingerprint } }
    }

    func key(for token: JWT) async -> KeySet.Key? {
        if let key = state.withLock({ $0.set.key(for: token) }) { return key }
        await reload(isRationed: true)
        return state.withLock { $0.set.key(for: token) }
    }

    /// Joins a load that is under way.
    func reload(isRationed: Bool) async {
        let loading: Task<Void, Never>? = state.withLock { state in
            guard state.loading == nil else { return state.loading }
            if isRationed {
                let now = ContinuousClock.now
                let paid = max(now, state.paidUntil) + Self.costOfLoad
                guard paid - now <= Self.costOfLoad * 3 else { return nil }
                state.paidUntil = paid
            }
            state.loading = Task { await load() }
            return state.loading
        }
        await loading?.value
    }

    private func load() async {
        var (set, problem): (KeySet?, String?) = (nil, nil)
        do { set = try await source.load() } catch { problem = (error as? ZoneLogError)?.message ?? "\(error)" }
        let wasFailing = state.withLock { state in
            (state.set, state.loading) = (set ?? state.set, nil)
            return exchange(&state.isFailing, with: problem != nil)
        }
        guard wasFailing != (problem != nil) else { return }
        report(problem.map { $0 + " The keys from before stay in use." } ?? "The key set can be loaded again.")
    }
}
