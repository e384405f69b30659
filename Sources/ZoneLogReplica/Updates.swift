import ZoneLog
import ZoneLogStorage

extension Replica {
    /// How syncing stands.
    public struct Status: Sendable {
        /// Whether it is talking to the server, other than to wait.
        public let isSyncing: Bool
        /// Whether, since it was opened, it has once sent its edits and fetched each zone's newest records.
        public let hasCaughtUp: Bool
        /// Why the last try failed, or nil if it did not.
        public let error: ZoneLogError?
        /// The edits, and deletions of zones, that the server has yet to confirm.
        public let pendingEditCount: Int
        /// How many `rejectedEdits()` would return. It falls as they are dismissed.
        public let rejectedEditCount: Int
        /// Roughly the share of older records that have been fetched, from 0 to 1.
        public let backfillProgress: Double
    }

    /// What has changed since the last update was taken.
    public struct Update: Sendable {
        /// The zones that appeared or changed, and the records to read again in each. Those that an unsent deletion
        /// takes with it are listed once the server has confirmed it.
        public let changes: [ZoneID: Set<Record.ID>]
        /// Drop what you hold of these first. One that has come back is in `changes` too.
        public let removedZones: Set<ZoneID>
        /// As of when this update was taken. An update may bring nothing else.
        public let status: Status
    }

    /// How syncing stands now.
    public func status() throws -> Status {
        let state = progress.state
        return try store.read { transaction in
            let zones = try transaction.zoneRows()
            let (left, all) = (
                zones.reduce(0) { $0 + ($1.backfill?.position ?? 0) }, zones.reduce(0) { $0 + $1.backfillLength }
            )
            return try Status(
                isSyncing: state.isSyncing, hasCaughtUp: state.hasCaughtUp,
                error: state.error ?? state.troubles.values.first,
                pendingEditCount: transaction.rowCount(of: .outbox) + transaction.rowCount(of: .zoneDeletions),
                rejectedEditCount: transaction.rowCount(of: .rejections),
                backfillProgress: 1 - Double(left) / Double(max(1, all, left)))
        }
    }

    /// An update at once, and then one after each change from now on, until the replica closes or the task is cancelled.
    ///
    /// Changes that come while you are busy are gathered into one update.
    public func updates() -> some AsyncSequence<Update, Never> & Sendable {
        let observer = store.observers.add()
        return AsyncStream { [weak self] in
            guard let touched = await observer.next(), let status = try? self?.status() else { return nil }
            return Update(changes: touched.changes, removedZones: touched.removedZones, status: status)
        }
    }
}

/// What a write changed, as the app sees it.
struct Touched: Sendable {
    fileprivate var changes: [ZoneID: Set<Record.ID>] = [:]
    fileprivate var removedZones: Set<ZoneID> = []

    mutating func add(_ id: Record.ID?, in zone: ZoneID) {
        changes[zone, default: []].formUnion(id.map { [$0] } ?? [])
    }

    mutating func remove(_ zone: ZoneID) {
        changes[zone] = nil
        removedZones.insert(zone)
    }
}

final class Observers: Sendable {
    final class Observer: Sendable {
        fileprivate let state: Locked<(pending: Touched?, hasEnded: Bool, alarm: Alarm)> = Locked(
            (Touched(), false, Alarm()))

        func next() async -> Touched? {
            while !Task.isCancelled {
                let (pending, hasEnded, alarm) = state.withLock { state in
                    state.alarm = Alarm()
                    return (state.pending.take(), state.hasEnded, state.alarm)
                }
                if pending != nil || hasEnded { return pending }
                await alarm.wait()
            }
            return nil
        }
    }

    private struct Held {
        weak var observer: Observer?
    }

    private let all: Locked<[Held]> = Locked([])

    func add() -> Observer {
        let observer = Observer()
        all.withLock { $0 = $0.filter { $0.observer != nil } + [Held(observer: observer)] }
        return observer
    }

    func note(_ touched: Touched = Touched()) {
        tell { state in
            var pending = state.pending.take() ?? Touched()
            for zone in touched.removedZones { pending.remove(zone) }
            for (zone, ids) in touched.changes { pending.changes[zone, default: []].formUnion(ids) }
            state.pending = pending
        }
    }

    func end() {
        tell { $0.hasEnded = true }
    }

    private func tell(_ change: (inout (pending: Touched?, hasEnded: Bool, alarm: Alarm)) -> Void) {
        for observer in all.withLock({ $0.compactMap(\.observer) }) {
            observer.state.withLock { state in
                change(&state)
                return state.alarm
            }.ring()
        }
    }
}
