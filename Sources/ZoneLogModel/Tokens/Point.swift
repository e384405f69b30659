import Foundation

/// A moment in a zone's history. It means the last commit that ended at or before it.
@nonexhaustive public enum Point: Hashable, Sendable {
    /// Reading at it throws if it is from another zone, or has expired.
    case token(ChangeToken)
    /// An event's number. 0 is the start of the log.
    case sequence(Int)
    /// Compared with commits' times, to the microsecond. One in the future means the latest commit.
    case time(Date)
}
