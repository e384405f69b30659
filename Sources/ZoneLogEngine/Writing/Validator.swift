import Dispatch
import ZoneLogState

/// Runs the host's validator, and sees to it that a call back into the store throws rather than hangs.
final class Validator: Sendable {
    /// What others wait for while it runs.
    enum Holding {
        case nothing, writer
        case gate(ZoneID)
    }

    private struct Watch {
        /// Counts each start and each end on the writer thread, so it is odd during a call.
        var turn: Int = 0
        var isTicking: Bool = false
    }

    /// A task that a validator starts has this too.
    private static let running: TaskLocal<ObjectIdentifier?> = TaskLocal(wrappedValue: nil)

    private let patience: DispatchTimeInterval
    private let gates: ZoneGates
    private let failWaitingWrites: @Sendable (ZoneLogError) -> Void
    private let watch: Locked<Watch> = Locked(Watch())

    init(
        patience: DispatchTimeInterval, gates: ZoneGates, failWaitingWrites: @escaping @Sendable (ZoneLogError) -> Void
    ) {
        (self.patience, self.gates, self.failWaitingWrites) = (patience, gates, failWaitingWrites)
    }

    var isCaller: Bool { Self.running.get() == ObjectIdentifier(self) }

    func refuseIfCaller() throws {
        guard isCaller else { return }
        throw ZoneLogError(
            .invalidArguments, "A validator cannot call its store. Read through its Review, and write afterwards.")
    }

    func run(holding: Holding, _ body: () throws -> Void) rethrows {
        var release: DispatchWorkItem?
        switch holding {
        case .nothing: break
        case .writer: advance()
        case .gate(let zone):
            let opening = DispatchWorkItem { [gates] in gates.open(zone) }
            DispatchQueue.global().asyncAfter(deadline: .now() + patience, execute: opening)
            release = opening
        }
        defer { if case .writer = holding { advance() } else { release?.cancel() } }
        try Self.running.withValue(ObjectIdentifier(self), operation: body)
    }

    private func advance() {
        watch.withLock { watch in
            watch.turn += 1
            if !exchange(&watch.isTicking, with: true) { check(after: watch.turn) }
        }
    }

    /// A write from a detached task looks like anyone's. So if one call lasts, all that wait behind it are turned away.
    private func check(after turn: Int) {
        DispatchQueue.global().asyncAfter(deadline: .now() + patience) { [self] in
            let isStuck = watch.withLock { watch in
                watch.isTicking = watch.turn % 2 == 1
                if watch.isTicking { check(after: watch.turn) }
                return watch.isTicking && watch.turn == turn
            }
            guard isStuck else { return }
            failWaitingWrites(
                ZoneLogError(
                    .serviceUnavailable, "The store's validator is holding up every write. It must not wait for one."))
        }
    }
}
