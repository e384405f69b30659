import Dispatch
import ZoneLogState

/// Runs the host's validator, and sees to it that a call back into the store throws rather than hangs.
final class Validator: Sendable {
    private struct Watch {
        /// Counts each start and each end on the writer thread, so it is odd during a call.
        var turn: Int = 0
        var isTicking: Bool = false
    }

    /// A task that a validator starts has this too.
    private static let running: TaskLocal<ObjectIdentifier?> = TaskLocal(wrappedValue: nil)

    private let patience: DispatchTimeInterval
    private let failWaitingWrites: @Sendable (ZoneLogError) -> Void
    private let watch: Locked<Watch> = Locked(Watch())

    init(patience: DispatchTimeInterval, failWaitingWrites: @escaping @Sendable (ZoneLogError) -> Void) {
        (self.patience, self.failWaitingWrites) = (patience, failWaitingWrites)
    }

    var isCaller: Bool { Self.running.get() == ObjectIdentifier(self) }

    func refuseIfCaller() throws {
        guard isCaller else { return }
        throw ZoneLogError(
            .invalidArguments, "A validator cannot call its store. Read through its Review, and write afterwards.")
    }

    func run(holdingWriter: Bool, _ body: () throws -> Void) rethrows {
        if holdingWriter { advance() }
        defer { if holdingWriter { advance() } }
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
