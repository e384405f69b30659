import Foundation

extension ZoneReader {
    /// The events between two points, which default to the ends of the history that is left.
    package func sequences(since start: Point?, until end: Point?) throws -> Range<Int> {
        let first = try start.map(commitEnd) ?? state.horizon.sequence
        let last = try end.map(commitEnd) ?? state.head
        guard first <= last else {
            throw ZoneLogError(
                .invalidArguments, "The start, event \(first), is after the end, event \(last). Swap them.")
        }
        return first + 1..<last + 1
    }

    /// The last event of the last commit that ended at or before a point, or 0 if none did.
    package func commitEnd(at point: Point) throws -> Int {
        switch point {
        case .token(let token):
            try check(token)
            return token.position == token.head ? token.head : try commitEnd(atOrBefore: token.position)
        case .sequence(let sequence):
            guard sequence >= 0 else { throw ZoneLogError.negativeSequence(sequence) }
            return try commitEnd(atOrBefore: min(sequence, state.head))
        case .time(let date):
            let time = try Instant(ofPoint: date)
            guard time >= state.horizon.time else { throw ZoneLogError.compacted(address, state) }
            return try lastEvent(atOrBefore: time)
        }
    }

    private func commitEnd(atOrBefore sequence: Int) throws -> Int {
        guard sequence >= state.horizon.sequence else { throw ZoneLogError.compacted(address, state) }
        guard sequence > state.horizon.sequence else { return sequence }
        let commit = try event(at: sequence).context().commit
        return commit.upperBound == sequence ? sequence : commit.lowerBound - 1
    }

    /// Times never decrease and a commit's events share one, so this is always the end of a commit.
    private func lastEvent(atOrBefore time: Instant) throws -> Int {
        try (state.horizon.sequence + 1..<state.head + 1).partitionPoint {
            guard let event = try retainedEvent(from: $0) else { throw missing($0) }
            return try event.header().time > time
        } - 1
    }
}

extension Instant {
    /// A date outside the calendar is before every commit, or after.
    package init(ofPoint date: Date) throws {
        guard !date.timeIntervalSince1970.isNaN else {
            throw ZoneLogError(.invalidArguments, "The point's date is not a number.")
        }
        self = Instant(date) ?? Instant(microseconds: date.timeIntervalSince1970 < 0 ? .min : .max)
    }
}

extension ZoneLogError {
    package static func negativeSequence(_ sequence: Int) -> ZoneLogError {
        ZoneLogError(.invalidArguments, "The sequence number \(sequence) is negative. The start is 0.")
    }
}
