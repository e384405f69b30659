import ZoneLogState

/// Rules and a validator to try against a store's history, before they can refuse anyone.
public struct Rehearsal: Sendable {
    /// One change in the past that would have been refused.
    public struct Refusal: Sendable {
        /// Its owner is nil in the public database.
        public let zoneID: ZoneID
        /// The number of the change's event.
        public let sequence: Int
        /// Who made it, from which device, and when.
        public let stamp: Stamp
        /// The record that was saved or deleted.
        public let recordID: Record.ID
        /// The first rule that refuses it. Nil if the validator does.
        public let rule: String?
        /// What its author would have been told.
        public let message: String
    }

    /// What a rehearsal went through and found.
    public struct Result: Sendable {
        /// The commits that were judged.
        public internal(set) var commitCount: Int = 0
        /// Their saves and deletions, without those of cascades, which no rule judges.
        public internal(set) var changeCount: Int = 0
        /// The changes that could not be judged, since what they held has been erased.
        public internal(set) var erasedCount: Int = 0
        /// By name, the refusals of each rule, even one that has none.
        public internal(set) var refusalsByRule: [String: Int] = [:]
        /// The validator's refusals.
        public internal(set) var refusalsByValidator: Int = 0
    }

    /// They stand in for the store's own.
    public var rules: [Rule]
    /// As `Store.Options.validator`. It is given the changes that the rules pass.
    public var validator: (@Sendable (inout Review) throws -> Void)?
    /// Only this zone. If nil, every zone that has not been deleted.
    public var zoneID: ZoneID?
    /// By user, their roles in the public database, which the log does not keep.
    public var roles: [String: Set<String>] = [:]
    /// The names that the public database's operator has written under, which the log does not tell from users'.
    public var operators: Set<String> = ["_operator"]

    /// With neither rules nor a validator, it finds nothing.
    public init(
        rules: [Rule] = [], zoneID: ZoneID? = nil, validator: (@Sendable (inout Review) throws -> Void)? = nil
    ) {
        (self.rules, self.zoneID, self.validator) = (rules, zoneID, validator)
    }
}

extension Store {
    /// Judges each past commit against the state that it met, and writes nothing. A refusal does not change what later commits meet.
    ///
    /// It blocks, and reads the log from where it was last compacted, in memory that does not grow with it.
    /// - Parameter report: Is given each refusal, in the order of the log, outside any transaction.
    /// - Throws: Whatever the validator throws.
    @discardableResult
    public func rehearse(_ rehearsal: Rehearsal, report: (Rehearsal.Refusal) throws -> Void = { _ in }) throws
        -> Rehearsal.Result
    {
        try rehearsal.rules.validate()
        var place = try engine.read { tables in
            if let zone = rehearsal.zoneID { _ = try tables.reader(of: ZoneAddress(zone)) }
            return (
                walk: try JournalWalk(of: rehearsal.zoneID, in: tables),
                judge: PastJudge(rehearsal, users: engine.users)
            )
        }
        while !place.walk.isDone {
            try Task.checkCancellation()
            let refusals = try engine.read(advancing: &place) { place, tables in
                var walk = place.walk
                try walk.advance(in: tables) { try place.judge.take($0) }
                place.walk = walk
                return place.judge.takeRefusals()
            }
            try refusals.forEach(report)
        }
        return place.judge.result
    }
}
