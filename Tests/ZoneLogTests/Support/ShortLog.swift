import ZoneLog
import ZoneLogBytes
import ZoneLogCommit

/// Stops a store's writes after so many groups, as a kill would.
final class ShortLog: CommitLog {
    let left = Locked(Int.max)

    func begin(at place: LogPlace, missed apply: (CommitGroup) throws -> Void) {}
    func append(_ group: CommitGroup) throws {
        guard left.withLock({ exchange(&$0, with: $0 - 1) }) > 0 else {
            throw ZoneLogError(.networkFailure, "Killed.")
        }
    }
    func commit() -> LogPlace.Mark? { nil }
    func abort() {}
}
