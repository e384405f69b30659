import Foundation

extension ReplicaReport {
    /// A record that a device does not have as the server had it at the device's token.
    public struct Difference: Sendable {
        /// At least one side has it.
        public let recordID: Record.ID
        /// Without the device's unsent edits. Nil if it lacks the record.
        public let onDevice: Record?
        /// Nil if there was none, or none that the user could see.
        public let onServer: Record?
    }

    /// Reads the replica in a directory, in any format. It may also be the replica's SQLite file alone.
    /// - Throws: `storeNotFound` or `incompatibleStore` if it is neither.
    public init(at directory: URL) throws {
        try self.init(at: directory, migration: FirstFormat.read)
    }

    /// Holds one zone against a store's at the device's token. In a zone that is not whole, a record that the device lacks does not
    /// count, and one that differs may only be waiting for the rest of a fetch.
    /// - Throws: `changeTokenExpired` if the store does not have that point, and `zoneNotFound` if it lacks the zone.
    public func differences(in zone: ZoneState, from store: Store) async throws -> [Difference] {
        guard let token = zone.token else { return [] }
        var (found, seen): ([Difference], Set<Record.ID>) = ([], [])
        let point = Point.token(token.paused(at: token.head, floor: 0))
        for try await page in try store.ownersZone(zone.id).recordPages(seenBy: user, at: point) {
            for theirs in page {
                seen.insert(theirs.id)
                guard case let ours = try record(theirs.id, in: zone.id), ours != theirs, ours != nil || zone.isWhole
                else {
                    continue
                }
                found.append(Difference(recordID: theirs.id, onDevice: ours, onServer: theirs))
            }
        }
        try forEachRecord(in: zone.id) {
            if !seen.contains($0.id) { found.append(Difference(recordID: $0.id, onDevice: $0, onServer: nil)) }
        }
        return found.sorted { $0.recordID < $1.recordID }
    }
}
