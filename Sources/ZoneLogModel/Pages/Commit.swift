/// One save or deletion in a zone's log.
public struct Event: Sendable {
    /// Events are numbered 1, 2, 3… within their zone, without gaps.
    public let sequence: Int
    /// Whether this is a save whose fields have since been erased.
    public let isErased: Bool
    @usableFromInline let isDeletion: Bool
    @usableFromInline let stored: StoredRecord

    /// The whole record as it was saved, or the deletion.
    @inlinable public var change: RecordChange { isDeletion ? .deleted(Deletion(stored)) : .saved(Record(stored)) }

    @inlinable init(_ entry: CopiedEvents.Entry, in page: CopiedEvents) {
        (sequence, isErased, isDeletion) = (entry.sequence, entry.isErased, entry.isDeletion)
        stored = page.record(entry)
    }
}

/// A run of events from one page of history. Its indexes start at 0.
public struct Events: RandomAccessCollection, Sendable {
    @usableFromInline let page: CopiedEvents
    @usableFromInline let range: Range<Int>

    @inlinable public var startIndex: Int { 0 }
    @inlinable public var endIndex: Int { range.count }

    @inlinable public subscript(index: Int) -> Event {
        precondition(index >= 0 && index < range.count, "Index out of range")
        return Event(page.entries[range.lowerBound + index], in: page)
    }
}

/// The events that one modify wrote.
public struct Commit: Sendable {
    let page: HistoryPage.Contents
    let span: HistoryPage.Span

    /// Saves, parents first, and then deletions, children first.
    public var events: Events { Events(page: page.events, range: span.range) }
    /// The modify's `ModifyOptions.requestID`, or nil if it had none.
    public var requestID: String? { span.requestID }

    /// Who made the commit, from which device, and when.
    public var stamp: Stamp { page.events.record(page.events.entries[span.range.lowerBound]).header.modified }

    /// The zone's token just after this commit.
    public var token: ChangeToken {
        let zone = page.zoneToken
        return ChangeToken(
            .zone, scope: zone.scope, incarnation: zone.incarnation, head: span.lastSequence, commitID: span.id)
    }
}

/// The commits of one page of history.
public struct Commits: RandomAccessCollection, Sendable {
    let page: HistoryPage.Contents

    public var startIndex: Int { 0 }
    public var endIndex: Int { page.commits.count }
    public subscript(index: Int) -> Commit { Commit(page: page, span: page.commits[index]) }
}

/// One page of a zone's log. It holds whole commits.
public struct HistoryPage: Sendable {
    /// Where a commit's events are in the page.
    package struct Span: Sendable {
        let range: Range<Int>
        let id: UInt64
        package let lastSequence: Int
        let requestID: String?

        package init(range: Range<Int>, id: UInt64, lastSequence: Int, requestID: String?) {
            (self.range, self.id, self.lastSequence, self.requestID) = (range, id, lastSequence, requestID)
        }
    }

    final class Contents: Sendable {
        let events: CopiedEvents
        let commits: [Span]
        let zoneToken: ChangeToken

        init(events: CopiedEvents, commits: [Span], zoneToken: ChangeToken) {
            self.events = events
            self.commits = commits
            self.zoneToken = zoneToken
        }
    }

    let contents: Contents
    /// Resumes after this page.
    public let token: ChangeToken
    /// Whether it stopped short of the end that was asked for. With `recordTypes`, the rest may be empty.
    public let moreComing: Bool

    package init(events: CopiedEvents, commits: [Span], token: ChangeToken, moreComing: Bool) {
        contents = Contents(events: events, commits: commits, zoneToken: token)
        (self.token, self.moreComing) = (token, moreComing)
    }

    /// Oldest first. Each is made when it is asked for, and keeps the whole page in memory.
    public var commits: Commits { Commits(page: contents) }
    /// The events of all those commits.
    public var events: Events { Events(page: contents.events, range: contents.events.entries.indices) }
}
