import ZoneLogModel

/// One save or deletion in a zone's log.
public struct Event: Sendable {
    /// Events are numbered 1, 2, 3… within their zone, without gaps.
    public let sequence: Int
    /// The whole record as it was saved, or the deletion.
    public let change: RecordChange
}

/// A run of events from one page of history. Its indexes start at 0.
public struct Events: RandomAccessCollection, Sendable {
    let page: HistoryPage.Contents
    let range: Range<Int>

    public var startIndex: Int { 0 }
    public var endIndex: Int { range.count }

    public subscript(index: Int) -> Event {
        let entry = page.events.entries[range][range.lowerBound + index]
        return Event(sequence: entry.sequence, change: page.events.change(entry))
    }
}

/// The events that one modify wrote.
public struct Commit: Sendable {
    /// Saves, parents first, and then deletions, children first.
    public let events: Events
    public let requestID: String?
    let id: UInt64
    let lastSequence: Int

    /// Who made the commit, from which device, and when.
    public var stamp: Stamp {
        let copied = events.page.events
        return copied.record(copied.entries[events.range.lowerBound]).header.modified
    }

    /// The zone's token just after this commit.
    public var token: ChangeToken {
        let zone = events.page.zoneToken
        return ChangeToken(.zone, scope: zone.scope, incarnation: zone.incarnation, head: lastSequence, commitID: id)
    }
}

/// One page of a zone's log. It holds whole commits.
public struct HistoryPage: Sendable {
    /// What a page's commits and events share.
    final class Contents: Sendable {
        let events: CopiedEvents
        let zoneToken: ChangeToken

        init(events: CopiedEvents, zoneToken: ChangeToken) {
            self.events = events
            self.zoneToken = zoneToken
        }
    }

    public let commits: [Commit]
    /// The events of all those commits.
    public let events: Events
    /// Resumes after this page.
    public let token: ChangeToken
    public let moreComing: Bool
}
