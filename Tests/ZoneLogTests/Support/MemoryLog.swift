import Testing
import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// A log outside any store, which holds each group only as its bytes. Its writers take turns.
final class MemoryLog: CommitLog {
    /// The number of the group before its first.
    private let start: Int
    let groups = Locked<[ByteString]>([])
    let failsToCommit = Locked(false)
    private let pending = Locked<[ByteString]>([])

    init(after start: Int = 0) {
        self.start = start
    }

    var last: Int { start + groups.withLock { $0.count } }

    func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) throws {
        for bytes in groups.withLock({ $0.dropFirst(place.group - start) }) { try apply(CommitGroup(bytes)) }
    }

    func append(_ group: CommitGroup) {
        pending.withLock { $0.append(group.encoded) }
    }

    func commit() throws -> LogPlace.Mark? {
        defer { abort() }
        if failsToCommit.withLock({ $0 }) { throw ZoneLogError(.networkFailure, "The log is away.") }
        groups.withLock { $0 += pending.withLock { $0 } }
        return nil
    }

    func abort() {
        pending.withLock { $0 = [] }
    }
}

extension CommitGroup {
    init(_ bytes: ByteString) throws {
        self = try bytes.withView {
            var reader = ByteReader($0)
            return try CommitGroup(from: &reader)
        }
    }
}
