import Foundation
import ZoneLogModel

extension Zone {
    /// The token of the last commit that ended at or before a point. Finding a time is a binary search.
    public func token(at point: Point) throws -> ChangeToken {
        try read { try $0.token(atCommitEnd: $0.commitEnd(at: point)) }
    }
}

extension ZoneReader {
    /// The last event of the last commit that ended at or before a point, or 0 if none did.
    func commitEnd(at point: Point) throws -> Int {
        switch point {
        case .token(let token):
            try check(token)
            return token.position == token.head ? token.head : try commitEnd(atOrBefore: token.position)
        case .sequence(let sequence):
            guard sequence >= 0 else {
                throw ZoneLogError(.invalidArguments, "The sequence number \(sequence) is negative. The start is 0.")
            }
            return try commitEnd(atOrBefore: min(sequence, state.head))
        case .time(let date):
            guard !date.timeIntervalSince1970.isNaN else {
                throw ZoneLogError(.invalidArguments, "The point's date is not a number.")
            }
            guard let time = Instant(date) else { return date.timeIntervalSince1970 < 0 ? 0 : state.head }
            return try lastEvent(atOrBefore: time)
        }
    }

    private func commitEnd(atOrBefore sequence: Int) throws -> Int {
        guard sequence > 0 else { return 0 }
        let commit = try event(at: sequence).context().commit
        return commit.upperBound == sequence ? sequence : commit.lowerBound - 1
    }

    /// Times never decrease and a commit's events share one, so this is always the end of a commit.
    private func lastEvent(atOrBefore time: Instant) throws -> Int {
        var (low, high) = (0, state.head)
        while low < high {
            let middle = low + (high - low + 1) / 2
            if try event(at: middle).header().time <= time { low = middle } else { high = middle - 1 }
        }
        return low
    }
}
