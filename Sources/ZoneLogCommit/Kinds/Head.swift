/// A record's latest event.
package struct Head {
    package let sequence: Int
    package let isDeletion: Bool
    /// See `Lineage.marker`.
    package let marker: Int?

    package init(sequence: Int, isDeletion: Bool, marker: Int?) {
        (self.sequence, self.isDeletion, self.marker) = (sequence, isDeletion, marker)
    }

    /// Where a scan of the feed first meets the record.
    package var firstFeedPosition: Int { marker ?? sequence }
}

/// A head or none, in half the room.
package struct PackedHead: Sendable {
    private let sequence: Int
    private let marker: Int

    package init(_ head: Head?) {
        (sequence, marker) = (head.map { $0.isDeletion ? -$0.sequence : $0.sequence } ?? 0, head?.marker ?? 0)
    }

    package var head: Head? {
        sequence == 0
            ? nil : Head(sequence: abs(sequence), isDeletion: sequence < 0, marker: marker == 0 ? nil : marker)
    }
}
