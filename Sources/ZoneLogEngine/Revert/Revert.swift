import ZoneLogState

/// The undoing of some of a zone's commits. Planning it writes nothing, so look it over and then `apply` it.
///
/// ```swift
/// let revert = try zone.planRevert(since: .time(tuesday), device: "beta")
/// for leftover in revert.leftovers { print(leftover) }
/// try await revert.apply()
/// ```
public struct Revert: Sendable {
    /// Something that the commits did, and that stays done.
    public struct Leftover: Hashable, Sendable, CustomStringConvertible {
        /// Why it stays.
        public struct Reason: Hashable, Sendable, CustomStringConvertible {
            public let description: String
            /// As the end of a sentence.
            package let explanation: String

            /// Another commit has since changed the field, or a record that the commits created.
            public static let changedSince: Reason = Reason("changedSince", "another commit has changed it since")
            /// Another commit has since deleted the record.
            public static let deletedSince: Reason = Reason("deletedSince", "another commit has deleted it since")
            /// Another commit has since created a record with the name.
            public static let nameTaken: Reason = Reason("nameTaken", "another commit has used its name since")
            /// The version to go back to has been erased.
            public static let erased: Reason = Reason("erased", "what it held has been erased, and is lost")
            /// It would link to a record that is gone, and that does not come back.
            public static let targetGone: Reason = Reason("targetGone", "it needs a record that is gone")
            /// The record would be its own ancestor.
            public static let cycle: Reason = Reason("cycle", "it would be its own ancestor")
            /// A record that stays is under it, is owned by it or holds it. Or it is a share's root.
            public static let stillNeeded: Reason = Reason("stillNeeded", "a record or a share that stays needs it")
            /// The record comes back, but the share that ended with it does not.
            public static let shareEnded: Reason = Reason(
                "shareEnded", "its share ended with it and does not come back, so share it again")

            private init(_ name: String, _ explanation: String) {
                (description, self.explanation) = (name, explanation)
            }
        }

        /// The record that is not put back as it was.
        public let recordID: Record.ID
        /// A field's key, or `parent`. Nil for the record as a whole.
        public let field: String?
        /// What is in the way.
        public let reason: Reason

        public var description: String { "\(field.map { "\($0) of " } ?? "")\(recordID): \(reason.explanation)" }
    }

    /// How many commits it undoes.
    public var commitCount: Int { plan.commitCount }
    /// How many records it saves or deletes.
    public var recordCount: Int { plan.batches.reduce(0) { $0 + $1.count } }
    /// In order of name.
    public var leftovers: [Leftover] { plan.leftovers }
    /// The zone's token when it was planned.
    public var token: ChangeToken { plan.token }

    private let zone: Zone
    private let plan: RevertPlan

    fileprivate init(
        in zone: Zone, by filter: HistoryFilter, choosing range: @Sendable (ZoneReader) throws -> Range<Int>
    ) throws {
        _ = try zone.ownAddress(to: "revert its commits")
        try filter.validate()
        self.zone = zone
        plan = try zone.read { try RevertPlan(undoing: range($0), by: filter, in: $0, limits: zone.engine.limits) }
    }

    /// What it would do, with a page for each commit that it would make.
    public var differences: Pages<[RecordDifference]> {
        Pages(from: token.paused(at: 0, floor: 0)) { place in
            let index = place?.position ?? 0
            let page = try differences(inCommit: index)
            return Pages.Step(
                page: page, token: token.paused(at: index + 1, floor: 0), moreComing: index + 1 < plan.batches.count,
                isEmpty: page.isEmpty)
        }
    }

    package func differences(inCommit index: Int, limit: Int = .max) throws -> [RecordDifference] {
        try zone.read { reader in
            try plan.batches.dropFirst(index).prefix(1).joined().prefix(limit).map { try $0.difference(in: reader) }
        }
    }

    /// Writes it as a new commit, whose `requestID` says which events it undid. Rules and the validator do not judge it.
    ///
    /// One that is past `Limits.modifyItems` or `modifyBytes` takes several commits, each of which leaves every link whole.
    /// If it is stopped between two, plan the same revert again and apply that.
    /// - Parameter didCommit: Is called after each commit.
    /// - Returns: The zone's token afterwards.
    /// - Throws: `serverRecordChanged` if the zone has changed since the plan in a way that matters to it, and
    ///   `serviceUnavailable` while any user is being erased.
    @discardableResult
    nonisolated(nonsending) public func apply(didCommit: (ModifyResult) throws -> Void = { _ in }) async throws
        -> ChangeToken
    {
        if plan.batches.count > 1 { try zone.read(plan.requireAllCurrent) }
        var token = token
        for (index, batch) in plan.batches.enumerated() {
            let result: ModifyResult
            do { result = try await commit(batch, numbered: index + 1) } catch var error as ZoneLogError {
                // The items are the plan's, and not the caller's.
                error.itemErrors = []
                error.message +=
                    index == 0
                    ? " Nothing was reverted." : " \(index) of the revert's \(plan.batches.count) commits were made."
                throw error
            }
            token = result.token
            try didCommit(result)
        }
        return token
    }

    private func commit(_ batch: [RevertStep], numbered number: Int) async throws -> ModifyResult {
        let changes = try zone.read { reader in
            try plan.requireCurrent(batch, in: reader)
            return try batch.map { try $0.modification(in: reader) }
        }
        let part = plan.batches.count > 1 ? ", part \(number) of \(plan.batches.count)" : ""
        var request = try ModifyRequest(
            changes,
            options: ModifyOptions(requestID: "revert \(plan.undone) at \(token.head)\(part)"), zone: zone.address(),
            isJudged: false, author: zone.author, engine: zone.engine)
        for change in changes { request.creations[change.id] = change.record?.created }
        request.precondition = { [plan] reader, events in
            try plan.requireCurrent(batch, in: reader)
            // Something has gained an owner that is to go.
            if let cause = events.lazy.filter(\.isDeletion).compactMap({ Deletion($0.record).cause }).first {
                throw ZoneLogError.overtakenRevert(of: cause)
            }
        }
        return try await zone.engine.perform(request)
    }
}

extension Zone {
    /// Plans to undo the commits after one point and up to another. It costs the events between them, and the later versions
    /// of the records that it undoes. Only the zone's owner can, or in the public database the operator.
    /// - Parameters:
    ///   - end: Now, if nil.
    ///   - user: Only this user's commits.
    ///   - device: Only those from a device of this name.
    /// - Throws: `changeTokenExpired`, naming the earliest point left, if `start` has been compacted away.
    public func planRevert(since start: Point, until end: Point? = nil, user: String? = nil, device: String? = nil)
        throws -> Revert
    {
        try Revert(in: self, by: HistoryFilter(user: user, device: device)) {
            try $0.sequences(since: start, until: end)
        }
    }

    /// The same for the commit that ends at a point. A sequence number may be that of any of its events.
    /// - Throws: `invalidArguments` for one part of a revert that took several commits.
    public func planRevert(of commit: Point, user: String? = nil, device: String? = nil) throws -> Revert {
        try Revert(in: self, by: HistoryFilter(user: user, device: device)) { zone in
            var event = try zone.commitEnd(at: commit)
            if case .sequence(let named) = commit { event = named }
            guard event > 0, event <= zone.state.head else {
                throw ZoneLogError(
                    .invalidArguments, "No commit is at that point. The zone \(id) has \(zone.state.head) events.")
            }
            guard event > zone.state.horizon.sequence else {
                throw ZoneLogError(
                    .changeTokenExpired,
                    "The commits up to event \(zone.state.horizon.sequence) have been compacted, and what they replaced is lost. Only later ones can be reverted.",
                    expiry: .compacted)
            }
            let events = try zone.event(at: event).context().commit
            // After a revert of the latest commit has been stopped, the latest is that revert's own first part.
            if let request = try zone.event(at: events.upperBound).context().requestID,
                let (_, undone) = request.wholeMatch(of: /revert (.+) at \d+, part \d+ of \d+/)?.output
            {
                throw ZoneLogError(
                    .invalidArguments,
                    "That commit is one part of a revert of the events \(Names.escaped(String(undone))). To finish that, name those. To undo it, give the points before and after its parts."
                )
            }
            return Range(events)
        }
    }
}
