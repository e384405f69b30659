import ZoneLogModel

extension Replica {
    /// An edit to a record that has changed on the server since the app read it.
    public struct Conflict: Sendable {
        /// The record's zone, which may be one that is shared with the user.
        public let zoneID: ZoneID
        /// The version that the app edited, or nil if it created a record whose name was taken.
        public let base: Record?
        /// What the app saved.
        public let local: Record
        /// What the server has now.
        public let server: Record
        /// The server's record, with each field that the app set. This is what is sent unless you return another.
        public let merged: Record
    }

    /// A save or deletion that the server could not apply. It no longer shows in the replica's records.
    public struct RejectedEdit: Sendable, Identifiable {
        /// Rises in the order that edits were made.
        public let id: Int
        /// The zone that it was for, which may since have been deleted.
        public let zoneID: ZoneID
        /// Set for a deletion too. Several rejected edits may have the same.
        public let recordID: Record.ID
        /// What the app saved, or nil for a deletion. To create it anew, set its `changeTag` to nil and save it.
        public let record: Record?
        /// Only its code, message, rule and record ID are kept, so it has no `serverRecord`.
        public let error: ZoneLogError
    }
}

extension Replica.RejectedEdit {
    init(in zone: ZoneID, _ edit: Edit, _ error: ZoneLogError) {
        self.init(
            id: edit.number, zoneID: zone, recordID: edit.id, record: edit.kind == .deletion ? nil : edit.local,
            error: error)
    }
}
