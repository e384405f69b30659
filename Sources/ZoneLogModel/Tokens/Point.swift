import Foundation

/// A moment in a zone's history. It means the last commit that ended at or before it.
@nonexhaustive public enum Point: Hashable, Sendable {
    case token(ChangeToken)
    /// An event's number. 0 is the start of the log.
    case sequence(Int)
    case time(Date)
}
