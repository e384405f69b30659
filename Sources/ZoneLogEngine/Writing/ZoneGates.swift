import ZoneLogState

/// Holds back this process's modifies of a zone while a long one is being decided, so that they cannot outdate it for ever.
final class ZoneGates: Sendable {
    /// For each closed gate, who waits at it.
    private let closed: Locked<[ZoneID: [CheckedContinuation<Void, Never>]]> = Locked([:])

    /// Returns once the gate is open, or has been.
    func pass(_ zone: ZoneID) async {
        guard closed.withLock({ $0[zone] != nil }) else { return }
        await withCheckedContinuation { waiter in
            if closed.withLock({ $0[zone]?.append(waiter) }) == nil { waiter.resume() }
        }
    }

    func close(_ zone: ZoneID) async {
        while closed.withLock({ $0[zone] == nil ? $0.updateValue([], forKey: zone) : [] }) != nil { await pass(zone) }
    }

    func open(_ zone: ZoneID) {
        for waiter in closed.withLock({ $0.removeValue(forKey: zone) }) ?? [] { waiter.resume() }
    }
}
