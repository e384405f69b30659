import ZoneLogModel
import ZoneLogStorage

/// A commit with everything settled: fields merged, cascades followed, time and IDs chosen.
///
/// Applying it reads no clock and no random source, so every copy of a store that applies it ends the same.
struct PlannedCommit {
    enum Content {
        case records([PlannedEvent], receipt: Receipt?)
        case zone(ZoneEvent)
    }

    let zone: ZoneAddress
    let id: UInt64
    let content: Content
}

struct PlannedEvent {
    let isDeletion: Bool
    let record: StoredRecord
}

extension WriteTransaction {
    /// Writes a commit and every row derived from it.
    func apply(_ commit: PlannedCommit) throws {
        switch commit.content {
        case .records(let events, let receipt): try apply(events, receipt: receipt, of: commit)
        case .zone(let event): try apply(event, of: commit)
        }
    }
}
