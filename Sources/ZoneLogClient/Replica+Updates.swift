import ZoneLogModel

extension Replica {
    /// How syncing stands.
    public struct Status: Sendable {
        /// Whether it is talking to the server, other than to wait.
        public let isSyncing: Bool
        /// Whether, since it was opened, it has once sent its edits and fetched each zone's newest records.
        public let hasCaughtUp: Bool
        /// Why the last try failed, or why an edit is being held back. Nil if all is well.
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
                zones.reduce(0) { $0 + $1.eventsLeft }, zones.reduce(0) { $0 + $1.backfillLength }
            )
            let counts = try transaction.editCounts()
            return Status(
                isSyncing: !state.working.isEmpty, hasCaughtUp: state.hasCaughtUp,
                error: state.error ?? state.trouble,
                pendingEditCount: counts.pending, rejectedEditCount: counts.rejected,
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
